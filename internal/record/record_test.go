package record

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/report"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestCallsAreNamedAsInTheAPI(t *testing.T) {
	for function, want := range map[string]string{
		"Recv[...]": "Recv", "(*Comm).Barrier": "Barrier", "(*Comm).Barrier-fm": "Barrier", "(*Request).Wait": "Wait",
		"(*Window[...]).Put": "Window.Put", "Main": "", "(*Comm).derive": "", "(*collective).run": "", "WaitAny.func1": "",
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

func TestACallThatIsMadeOfOthersCountsOnce(t *testing.T) {
	r := New(0, 0, 1, true)
	whole := r.Begin()
	for range 2 {
		part := whole.Part()
		part.Moved(10)
		part.End()
	}
	whole.End()
	got := r.Recording()
	assert.Len(t, got.Calls, 1)
	assert.EqualValues(t, 1, got.Sites[0].Calls)
	assert.EqualValues(t, 20, got.Sites[0].Bytes)
}

func TestARequestLivesUntilACallSeesItDone(t *testing.T) {
	r := New(0, 0, 2, true)
	var started [3]*Request // waited for, only finished, and pending
	for i := range started {
		span := r.Begin()
		started[i] = span.Request()
		span.End()
	}
	started[0].Finish(&Message{From: 1, Tag: 5}, nil)
	started[1].Finish(&Message{From: 1, Tag: 6}, nil)
	wait := r.Begin()
	wait.Saw(started[0])
	wait.End()

	got := r.Recording()
	requests := got.Calls[4:]
	require.Len(t, requests, 3)
	assert.Equal(t, got.Calls[0].Start, requests[0].Start)
	assert.Equal(t, []time.Duration{got.Calls[3].End, requests[1].Done, got.Elapsed}, []time.Duration{requests[0].End, requests[1].End, requests[2].End})
	assert.Zero(t, requests[2].Done)
	assert.Equal(t, []report.MessageEnd{
		{Posted: requests[0].Start, Arrived: requests[0].Done, Call: 3, Peer: 1, Tag: 5},
		{Posted: requests[1].Start, Arrived: requests[1].Done, Call: 5, Peer: 1, Tag: 6},
	}, got.Receives)
	assert.Len(t, r.Recording().Calls, 7, "a second recording is the same")
}

func TestTheSendOfAFailedRequestIsDoubtful(t *testing.T) {
	r := New(0, 0, 2, true)
	for _, err := range []error{nil, context.Canceled, nil} {
		span := r.Begin()
		span.Sent(0, 1, 7, 8)
		span.Request().Finish(nil, err)
		span.End()
	}
	sends := r.Recording().Sends
	assert.Equal(t, []bool{false, true, false}, []bool{sends[0].Doubtful, sends[1].Doubtful, sends[2].Doubtful})
}

func TestOverlappingCallsCountAsWaitingOnce(t *testing.T) {
	r := New(0, 0, 1, true)
	outer := r.Begin()
	r.Begin().End()
	outer.End()
	got := r.Recording()
	assert.Equal(t, got.Calls[1].End-got.Calls[1].Start, got.Waiting)
}

func TestAGoroutineComputesOnlyIfItIsTheProgramsAndOutsideCalls(t *testing.T) {
	const worker = module + "internal/engine.(*Worker).run"
	for want, stacks := range map[state][][]string{
		internal: {{}, {"runtime.gopark", "runtime.runFinalizers"}, {"syscall.Syscall6", worker, "sync.(*WaitGroup).Go.func1"}},
		inCall:   {{"runtime.gopark", worker, apiPackage + "Recv[...]", "main.listen"}, {"main.op", worker, apiPackage + "Allreduce[...]", "main.main"}},
		blocked: {
			{"runtime.gopark", "sync.(*WaitGroup).Wait", "main.run", apiPackage + "Main", "main.main", "runtime.main"},
			{"runtime.gopark", "time.Sleep", "main.heartbeat"},
			{"syscall.Syscall", "os.(*File).Read", "main.input"},
			{"runtime.notetsleepg", "os/signal.signal_recv", "os/signal.loop"},
		},
		busy: {
			{"runtime.asyncPreempt", "app/solver.Step", "sync.(*WaitGroup).Go.func1"},
			{"runtime.cgocall", "main.gemm"},
			{"syscall.Syscall", "os.(*File).Read", "main.main", "runtime.main"},
			{"main.handle", apiPackage + "(*Comm).Handle.func1", worker},
		},
	} {
		for _, stack := range stacks {
			assert.Equal(t, want, stateOf(stack), stack)
		}
	}
}
