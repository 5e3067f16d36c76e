package value

import (
	"encoding/gob"
	"math"
	"math/big"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type tree struct {
	Name     string
	Weights  map[string][]float64
	When     time.Time
	Big      *big.Int
	Extra    any
	Children []*tree
}

type secretive struct {
	Shown  int
	hidden int
}

// A stamped gets time.Time's encoding, which knows nothing of Name.
type stamped struct {
	time.Time
	Name string
}

type selfMade struct {
	time.Time
	name string
}

func (s selfMade) GobEncode() ([]byte, error) { return []byte(s.name), nil }

func (s *selfMade) GobDecode(b []byte) error {
	s.name = string(b)
	return nil
}

func roundTrip[T any](t *testing.T, v T) T {
	t.Helper()
	encoded, err := Encode(v)
	require.NoError(t, err)
	got, err := Decode[T](encoded)
	require.NoError(t, err)
	assert.Equal(t, v, got)
	return got
}

func aTree() tree {
	when := time.Date(2020, 1, 2, 3, 4, 5, 6, time.UTC)
	return tree{"top", map[string][]float64{"a": {1}}, when, big.NewInt(-5), "anything", []*tree{{Name: "leaf", Extra: 3}}}
}

func TestValuesSurviveARoundTrip(t *testing.T) {
	roundTrip(t, aTree())
	roundTrip(t, "")
	roundTrip(t, []byte("bytes"))
	roundTrip(t, struct{}{})
	roundTrip(t, map[int]bool{})
	roundTrip(t, selfMade{name: "x"})
	roundTrip(t, struct{ time.Time }{aTree().When})
	roundTrip(t, *big.NewInt(7))
	roundTrip[any](t, 4.5)
}

func TestNilAndZeroStayApart(t *testing.T) {
	roundTrip[*int](t, nil)
	roundTrip[any](t, nil)
	roundTrip[map[int]int](t, nil)
	roundTrip[[]int](t, nil)
	roundTrip(t, new(0))
	roundTrip(t, new(""))
	roundTrip(t, &tree{})
	assert.True(t, math.Signbit(roundTrip(t, math.Copysign(0, -1))))
}

func refusal[T any](v T) error {
	_, err := Encode(v)
	return err
}

func TestWhatGobWouldLoseIsRefused(t *testing.T) {
	gob.Register(secretive{})
	ring := &tree{}
	ring.Children = []*tree{ring}
	for text, err := range map[string]error{
		"unexported field hidden":      refusal(secretive{1, 2}),
		"unexported field In.hidden":   refusal(struct{ In map[int][]*secretive }{}),
		"a value.secretive cannot be":  refusal(tree{Children: []*tree{{Extra: secretive{}}}}),
		"the chan int in its field C":  refusal(struct{ C chan int }{}),
		"the func()":                   refusal(func() {}),
		"drop its field Name":          refusal([]stamped{}),
		"cycle":                        refusal(ring),
		"not registered for interface": refusal[any](struct{ A int }{}),
		"nil":                          refusal([]*int{nil}),
	} {
		require.ErrorContains(t, err, text)
	}
}

func TestDecodeRefusesATypeThatCannotHoldTheValue(t *testing.T) {
	encoded, err := Encode(struct{ A, B int }{1, 300})
	require.NoError(t, err)
	_, err = Decode[struct{ A int }](encoded)
	require.ErrorContains(t, err, "has a field B")
	_, err = Decode[struct{ A, B int8 }](encoded)
	require.ErrorContains(t, err, "does not fit")
	wider, err := Decode[struct{ C, B, A int64 }](encoded)
	require.NoError(t, err)
	assert.Equal(t, struct{ C, B, A int64 }{0, 300, 1}, wider)

	for _, v := range []*string{nil, new("")} {
		encoded, err = Encode(v)
		require.NoError(t, err)
		_, err = Decode[int](encoded)
		require.ErrorContains(t, err, "does not fit")
	}
}

func FuzzWhatDecodesCanBeEncodedAgain(f *testing.F) {
	encoded, err := Encode(aTree())
	require.NoError(f, err)
	f.Add(encoded)
	f.Add(encoded[:len(encoded)/2])
	f.Add([]byte("no header"))
	f.Add(EncodeFailure(assert.AnError))
	f.Fuzz(func(t *testing.T, b []byte) {
		if v, err := Decode[tree](b); err == nil {
			require.NoError(t, refusal(tree{Name: v.Name, Weights: v.Weights, Children: v.Children}))
		}
	})
}
