package history

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
)

type kind uint8

const (
	barrier kind = iota
	bcast
	dup = 19
)

func (k kind) String() string { return map[kind]string{barrier: "Barrier", bcast: "Bcast"}[k] }

func historyOf(calls ...Signature[kind]) (h History[kind]) {
	for i := range calls {
		h.Add(&calls[i], uint64(i))
	}
	return h
}

var (
	aBarrier = Signature[kind]{Kind: barrier, Root: None}
	aBcast   = Signature[kind]{Kind: bcast, Root: 1, Type: elem.Byte, Count: 3}
)

func TestHistoryStaysShortButKeepsWhatAPeerMayAskFor(t *testing.T) {
	var h History[kind]
	for current := range uint64(5000) {
		h.Add(&aBarrier, current)
		_, found := h.Find(max(current, remembered) - remembered + 1)
		require.True(t, found, "at call %d", current)
	}
	assert.LessOrEqual(t, cap(h), 5*remembered)
	assert.Len(t, h.UpTo(5000), remembered)
}

func TestEveryPartOfACallAndTheirOrderChangeTheHash(t *testing.T) {
	seen := map[uint64]bool{}
	for i := range 4 * 4 * 4 * 4 * 4 {
		s := Signature[kind]{kind(i & 3), i>>2&3 - 1, elem.Type(i >> 4 & 3), i>>6&3 - 1, uint64(i >> 8)}
		other := Signature[kind]{Kind: dup}
		for _, h := range []History[kind]{historyOf(s), historyOf(s, other), historyOf(other, s)} {
			hash := h[len(h)-1].Hash
			require.False(t, seen[hash] || hash == 0, "%+v", h)
			seen[hash] = true
		}
	}
}

func TestDifferencesNameTheFirstCallThatDiffers(t *testing.T) {
	mine := historyOf(aBarrier, aBcast, aBarrier)
	assert.Empty(t, Differences(0, mine, 1, mine, elem.Type.String, true))
	assert.Empty(t, Differences(0, mine, 1, mine[:1], elem.Type.String, false), "a slower rank may yet make the call")
	assert.Equal(t, "as collective 2, rank 0 called Bcast of 3 byte with root 1, but rank 1 called Finalize", Differences(0, mine, 1, mine[:1], elem.Type.String, true))
	theirs := historyOf(aBarrier, aBarrier, aBarrier)
	assert.Equal(t, "as collective 2, rank 0 called Bcast of 3 byte with root 1, but rank 1 called Barrier", Differences(0, mine, 1, theirs, elem.Type.String, false))
	assert.Equal(t, "ranks 0 and 1 disagreed on a collective before number 3, Barrier", Differences(0, mine, 1, theirs[2:], elem.Type.String, false))
}

func FuzzRecordsCanBeCompared(f *testing.F) {
	f.Add(Reply[kind]{historyOf(aBarrier, aBcast), true}.Encode())
	f.Add(Reply[kind]{History: History[kind]{{Position{Number: 2}, Signature[kind]{Kind: 200, Type: 1 << 40}}, {Position: Position{Number: 1 << 63}}}}.Encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		theirs := DecodeReply[kind](b)
		if theirs == nil {
			return
		}
		require.Equal(t, theirs, DecodeReply[kind](theirs.Encode()))
		if detail := Differences(0, historyOf(aBarrier, aBarrier), 1, theirs.History, elem.Type.String, true); detail != "" {
			require.Contains(t, detail, "Barrier")
		}
	})
}

func FuzzQuerySurvivesARoundTrip(f *testing.F) {
	f.Add(Query{2, 3}.Encode())
	f.Add(Query{2, 1 << 63}.Encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if e, ok := DecodeQuery(b); ok {
			require.Equal(t, b, e.Encode())
			require.LessOrEqual(t, uint64(len(historyOf(aBarrier, aBcast).UpTo(e.Number))), e.Number)
		}
	})
}

func TestThinnedHistoryStillShowsARankFarBehindWhereTheyDiffer(t *testing.T) {
	const thinned = bcast
	other := Signature[kind]{Kind: dup, Root: None}
	ahead := historyOf(aBarrier, aBcast, other)
	for current := uint64(3); current < 5000; current++ {
		ahead.Add(&aBcast, current)
		ahead.Thin(thinned, current)
	}
	assert.Len(t, ahead, 4)
	differences := func(calls ...Signature[kind]) string {
		return Differences(0, historyOf(calls...), 1, ahead.Recall(uint64(len(calls)), thinned), elem.Type.String, true)
	}
	assert.Empty(t, differences(aBarrier, aBcast))
	assert.Empty(t, differences(aBarrier, aBcast, other))
	assert.Empty(t, differences(aBarrier, aBcast, other, aBcast))
	assert.Equal(t, "as collective 2, rank 0 called Barrier, but rank 1 called Bcast", differences(aBarrier, aBarrier))
	assert.Contains(t, differences(aBarrier, aBcast, aBarrier), "as collective 3, rank 0 called Barrier")
}
