package match

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A letter is a message, a receive or a probe.
type letter struct {
	message     Message[letter]
	receive     Receive[letter]
	source, tag int32
	isProbe     bool
}

func (l *letter) key() Key { return KeyOf(l.source, l.tag) }

func (l *letter) takes(m *letter) bool {
	return (l.source == Any || l.source == m.source) && (l.tag == Any || l.tag == m.tag)
}

// A run does the same to the queues and to a model, which searches two lists as the MPI standard describes it.
type run struct {
	t          *testing.T
	random     *rand.Rand
	values     int32 // of a source or a tag
	posted     Posted[letter]
	unexpected Unexpected[letter]

	receives, messages []*letter
	matched            uint64
}

func (r *run) draw(least int32) *letter {
	l := &letter{source: least + r.random.Int32N(r.values-least), tag: least + r.random.Int32N(r.values-least)}
	l.message.Init(l)
	l.receive.Init(l)
	return l
}

// take removes and returns the first that is wanted, or returns nil.
func take(from *[]*letter, wanted func(*letter) bool) *letter {
	i := slices.IndexFunc(*from, wanted)
	if i < 0 {
		return nil
	}
	found := (*from)[i]
	*from = slices.Delete(*from, i, i+1)
	return found
}

func (r *run) arrive() {
	m := r.draw(0)
	got := r.posted.Next(m.key())
	if got != nil && r.random.IntN(2) == 0 {
		r.posted.TakeNext()
	} else {
		got = r.posted.Take(m.key())
	}
	require.Same(r.t, take(&r.receives, func(l *letter) bool { return !l.isProbe && l.takes(m) }), got)
	if got != nil {
		r.matched++
		return
	}
	r.messages = append(r.messages, m)
	r.unexpected.Add(&m.message, m.key())
	for ; ; r.matched++ {
		probe := r.posted.TakeProbe(m.key())
		require.Same(r.t, take(&r.receives, func(l *letter) bool { return l.isProbe && l.takes(m) }), probe)
		if probe == nil {
			return
		}
	}
}

func (r *run) post() {
	l := r.draw(Any)
	l.isProbe = r.random.IntN(5) == 0
	var want *letter
	if i := slices.IndexFunc(r.messages, l.takes); i >= 0 {
		want = r.messages[i]
	}
	require.Same(r.t, want, r.unexpected.First(l.key()))
	switch {
	case want == nil && l.isProbe:
		r.receives = append(r.receives, l)
		r.posted.AddProbe(&l.receive, l.key())
	case want == nil:
		r.receives = append(r.receives, l)
		r.posted.Add(&l.receive, l.key())
	case !l.isProbe:
		r.unexpected.Remove(&take(&r.messages, l.takes).message)
	}
}

func (r *run) withdraw() {
	if n := len(r.receives) + len(r.messages); n == 0 {
		return
	} else if i := r.random.IntN(n); i < len(r.receives) {
		r.posted.Withdraw(&r.receives[i].receive)
		r.receives = slices.Delete(r.receives, i, i+1)
	} else {
		i -= len(r.receives)
		r.unexpected.Remove(&r.messages[i].message)
		r.messages = slices.Delete(r.messages, i, i+1)
	}
}

func TestQueuesMatchLikeTwoPlainLists(t *testing.T) {
	for seed := range uint64(60) {
		r := &run{t: t, random: rand.New(rand.NewPCG(seed, 0)), values: []int32{1, 3, 12}[seed%3]}
		for step := range 400 {
			// The lead passes from side to side, so that each queue grows long and empties again.
			switch draw, arrivals := r.random.IntN(10), []int{2, 7}[step/50%2]; {
			case draw < arrivals:
				r.arrive()
			case draw < 9:
				r.post()
			default:
				r.withdraw()
			}
			if !slices.Equal(r.receives, r.posted.Waiting()) || r.posted.Empty() != (len(r.receives) == 0) ||
				!slices.Equal(r.messages, slices.Collect(r.unexpected.All)) || r.unexpected.Empty() != (len(r.messages) == 0) ||
				r.matched != r.posted.Matched() {
				t.Fatalf("seed %d, step %d: the queues differ from the model", seed, step)
			}
		}
	}
}

func TestKeyKeepsBothHalvesAndIsValidOnlyWithoutANegativeOne(t *testing.T) {
	halves := []int32{-1 << 31, -2, Any, 0, 1, 1<<31 - 1}
	for _, source := range halves {
		for _, tag := range halves {
			k := KeyOf(source, tag)
			assert.Equal(t, [2]int32{source, tag}, [2]int32{k.Source(), k.Tag()})
			assert.Equal(t, source >= 0 && tag >= 0, k.Valid())
		}
	}
}
