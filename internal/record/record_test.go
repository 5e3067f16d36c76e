package record

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/report"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestCallsAreNamedAsInTheAPI(t *testing.T) {
	for function, want := range map[string]string{
		"Recv[...]": "Recv", "(*Comm).Barrier": "Barrier", "(*Comm).Barrier-fm": "Barrier", "(*Request).Wait": "Wait",
		"(*Window[...]).Put": "Window.Put", "Main": "", "(*Comm).derive": "", "(*tape).Begin": "", "WaitAny.func1": "",
	} {
		assert.Equal(t, want, callName(apiPackage+function), function)
	}
	assert.Empty(t, callName("example.org/mpi.Recv"))
}

func TestATraceIsBoundedAndTheProfileStillWhole(t *testing.T) {
	const extra = 100
	r := New(1, 0, 1<<20, true)
	for range leastCalls + extra {
		span := r.Begin()
		span.Sent(0, 2, 7, 1000)
		span.End()
	}
	got := r.Recording()
	assert.Len(t, got.Calls, leastCalls)
	assert.Len(t, got.Sends, leastCalls)
	assert.EqualValues(t, extra, got.Dropped)
	assert.EqualValues(t, leastCalls+extra, got.Sites[0].Calls)
	assert.EqualValues(t, leastCalls+extra, got.Sizes[10])
	assert.Equal(t, map[report.Pair]int64{{From: 1, To: 2}: 1000 * (leastCalls + extra)}, got.Traffic)
}

func TestOverlappingCallsCountAsWaitingOnce(t *testing.T) {
	r := New(0, 0, 1, true)
	outer := r.Begin()
	r.Begin().End()
	outer.End()
	got := r.Recording()
	assert.Equal(t, got.Calls[1].End-got.Calls[1].Start, got.Waiting)
}
