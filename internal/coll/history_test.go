package coll

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
)

func historyOf(calls ...Signature) (h history) {
	for i := range calls {
		h.add(&calls[i], uint64(i))
	}
	return h
}

var (
	aBarrier = Signature{Kind: Barrier, Root: None}
	aBcast   = Signature{Kind: Bcast, Root: 1, Type: elem.Byte, Count: 3}
)

func TestHistoryStaysShortButKeepsWhatAPeerMayAskFor(t *testing.T) {
	var h history
	for current := range uint64(5000) {
		h.add(&aBarrier, current)
		_, found := h.find(max(current, remembered) - remembered + 1)
		require.True(t, found, "at call %d", current)
	}
	assert.LessOrEqual(t, cap(h), 5*remembered)
	assert.Len(t, h.upTo(5000), remembered)
}

func TestEveryPartOfACallAndTheirOrderChangeTheHash(t *testing.T) {
	seen := map[uint64]bool{}
	for i := range 4 * 4 * 4 * 4 * 4 {
		s := Signature{Kind(i & 3), i>>2&3 - 1, elem.Type(i >> 4 & 3), i>>6&3 - 1, uint64(i >> 8)}
		other := Signature{Kind: Dup}
		for _, h := range []history{historyOf(s), historyOf(s, other), historyOf(other, s)} {
			hash := h[len(h)-1].hash
			require.False(t, seen[hash] || hash == 0, "%+v", h)
			seen[hash] = true
		}
	}
}

func TestDifferencesNameTheFirstCallThatDiffers(t *testing.T) {
	mine := historyOf(aBarrier, aBcast, aBarrier)
	assert.Empty(t, differences(0, mine, 1, mine, elem.Type.String, true))
	assert.Empty(t, differences(0, mine, 1, mine[:1], elem.Type.String, false), "a slower rank may yet make the call")
	assert.Equal(t, "as collective 2, rank 0 called Bcast of 3 byte with root 1, but rank 1 called Finalize", differences(0, mine, 1, mine[:1], elem.Type.String, true))
	theirs := historyOf(aBarrier, aBarrier, aBarrier)
	assert.Equal(t, "as collective 2, rank 0 called Bcast of 3 byte with root 1, but rank 1 called Barrier", differences(0, mine, 1, theirs, elem.Type.String, false))
	assert.Equal(t, "ranks 0 and 1 disagreed on a collective before number 3, Barrier", differences(0, mine, 1, theirs[2:], elem.Type.String, false))
}

func FuzzRecordsCanBeCompared(f *testing.F) {
	f.Add(appendRecords(nil, historyOf(aBarrier, aBcast)))
	f.Add(appendRecords(nil, []record{{turn: turn{number: 2}, Signature: Signature{Kind: 200, Type: 1 << 40}}, {turn: turn{number: 1 << 63}}}))
	f.Fuzz(func(t *testing.T, b []byte) {
		theirs := decodeRecords(b)
		require.Equal(t, theirs, decodeRecords(appendRecords(nil, theirs)))
		if detail := differences(0, historyOf(aBarrier, aBarrier), 1, theirs, elem.Type.String, true); detail != "" {
			require.Contains(t, detail, "Barrier")
		}
	})
}

func FuzzFaultNoticeSurvivesARoundTrip(f *testing.F) {
	f.Add(faultNotice{9, Fault{Cause: Failed, Rank: 3, Detail: "rank 3 has died", from: 7}}.encode())
	f.Add(faultNotice{9, Fault{Cause: Closed}}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if n, ok := decodeFaultNotice(b); ok {
			require.Equal(t, b, n.encode())
			require.Less(t, n.fault.Cause, Closed)
		}
	})
}

func FuzzEnquirySurvivesARoundTrip(f *testing.F) {
	f.Add(enquiry{1, 2, 3}.encode())
	f.Add(enquiry{1, 2, 1 << 63}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if e, ok := decodeEnquiry(b); ok {
			require.Equal(t, b, e.encode())
			require.LessOrEqual(t, uint64(len(historyOf(aBarrier, aBcast).upTo(e.number))), e.number)
		}
	})
}
