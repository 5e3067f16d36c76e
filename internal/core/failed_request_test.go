package core_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestFinalizeWarnsOfErrorsThatNoCallHasReturned(t *testing.T) {
	const one = "mpi: rank 0: Finalize: warning: 1 request failed, and no call returned its error: "
	for name, c := range map[string]struct {
		start func(ctx context.Context, c *mpi.Comm) *mpi.Request
		want  string
	}{
		"bad rank": {
			func(_ context.Context, c *mpi.Comm) *mpi.Request { return mpi.Isend(c, []int{1}, 99, 0) },
			"Isend to 99, tag 0: there is no rank 99; the communicator has ranks 0 to 0",
		},
		"bad tag": {
			func(_ context.Context, c *mpi.Comm) *mpi.Request { return mpi.Irecv[int](c, nil, 0, -7) },
			"Irecv from 0, tag -7: tags are 0 to 2147483647",
		},
		"truncated": {
			func(ctx context.Context, c *mpi.Comm) *mpi.Request {
				defer func() { _ = mpi.Send(ctx, c, []int{1, 2}, 0, 3) }()
				return mpi.Irecv(c, []int{0}, 0, 3)
			},
			"Irecv from 0, tag 3: got 2 int, but the buffer holds 1; use RecvAlloc or Probe",
		},
		"wrong type": {
			func(ctx context.Context, c *mpi.Comm) *mpi.Request {
				defer func() { _ = mpi.Send(ctx, c, []int{1}, 0, 3) }()
				return mpi.Irecv(c, []float32{0}, 0, 3)
			},
			"Irecv from 0, tag 3: rank 0 sent 1 int, but the buffer is of float32; use the same type, or []byte",
		},
		"bad collective": {
			func(_ context.Context, c *mpi.Comm) *mpi.Request { return mpi.Ibcast(c, []int{0}, 5) },
			"Bcast with root 5: there is no rank 5; the communicator has ranks 0 to 0",
		},
	} {
		t.Run(name, func(t *testing.T) {
			for _, collect := range []func(context.Context, *mpi.Request) error{
				nil,
				func(ctx context.Context, r *mpi.Request) error { return harness.ErrorOf(r.Wait(ctx)) },
				func(_ context.Context, r *mpi.Request) error { <-r.Done(); return harness.LastError(r.Test()) },
				func(ctx context.Context, r *mpi.Request) error { return mpi.WaitAll(ctx, r, r) },
				func(ctx context.Context, r *mpi.Request) error {
					return harness.LastError(mpi.WaitAny(ctx, []*mpi.Request{r}))
				},
			} {
				var warnings lines
				harness.Run(t, 1, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
					if r := c.start(ctx, world); collect != nil {
						require.ErrorContains(t, collect(ctx, r), c.want)
					}
				}, harness.WithWarnings(&warnings))
				if collect == nil {
					assert.Equal(t, []string{one + c.want}, warnings.list)
				} else {
					assert.Empty(t, warnings.list)
				}
			}
		})
	}
}

func TestFinalizeCountsMoreFailedRequestsThanItLists(t *testing.T) {
	var warnings lines
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for i := range 1000 {
			if r := mpi.Isend[int](c, nil, 1+i, 0); i%2 == 1 {
				require.Error(t, mpi.WaitAll(ctx, r, r))
			}
		}
	}, harness.WithWarnings(&warnings))
	require.Len(t, warnings.list, 1)
	assert.Contains(t, warnings.list[0], "500 requests failed, and no call returned their errors, such as Isend to 1, tag 0")
}

func TestFinalizeWarnsOfAMismatchThatOnlyARequestHeard(t *testing.T) {
	var warnings lines
	harness.Run(t, 2, func(_ context.Context, _ *testing.T, c *mpi.Comm) {
		<-mpi.Iallreduce(c, make([]int, 1+c.Rank()), make([]int, 1+c.Rank()), mpi.Sum).Done()
	}, harness.WithWarnings(&warnings))
	assert.Contains(t, strings.Join(warnings.list, "\n"), "no call returned its error: Allreduce: ranks disagree")
}

func TestFailedRequestIsLoggedWhenAWaitKeepsRetrying(t *testing.T) {
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	require.NoError(t, err)
	defer log.Close()
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	os.Stderr = log
	timesLogged := func(rank int) int {
		text, _ := os.ReadFile(log.Name())
		return strings.Count(string(text), fmt.Sprintf(`a failed request" rank=%d request="Isend to 99, tag 0"`, rank))
	}
	var warnings lines
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		pending, failed := mpi.Irecv[int](c, nil, c.Rank(), 0), mpi.Isend[int](c, nil, 99, 0)
		defer pending.Cancel()
		waitAll := func(requests ...*mpi.Request) {
			brief, cancel := context.WithTimeout(ctx, time.Microsecond)
			defer cancel()
			require.ErrorIs(t, mpi.WaitAll(brief, requests...), context.DeadlineExceeded)
		}
		if c.Rank() == 3 { // it is told once, and moves on
			waitAll(pending, failed, failed)
		}
		harness.Until(ctx, t, func() bool {
			switch c.Rank() {
			case 0:
				waitAll(pending, failed)
			case 1:
				waitAll(pending)
			default:
				_, _, _ = pending.Test()
			}
			return timesLogged(0) > 0 && timesLogged(1) > 0 && timesLogged(2) > 0
		})
	}, harness.WithWarnings(&warnings))
	assert.Equal(t, []int{1, 1, 1, 0}, []int{timesLogged(0), timesLogged(1), timesLogged(2), timesLogged(3)})
	assert.Len(t, warnings.list, 2, "no call has returned the errors of ranks 1 and 2")
}

func TestWaitAllThatItsContextEndsReturnsTheErrorsThatItHas(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		err := mpi.WaitAll(harness.Shortly(ctx, t), mpi.Irecv[int](c, nil, 0, -1), mpi.Isend[int](c, nil, 0, -1))
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorIs(t, err, mpi.ErrArgument)
	})
}

func TestOneDeathIsSaidOnceAndIsNoFaultOfTheProgram(t *testing.T) {
	var warnings lines
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, c, 0)
			mpitest.Kill(c)
		}
		requests := make([]*mpi.Request, 100)
		for tag := range requests {
			requests[tag] = mpi.Irecv[int](c, nil, 1, tag)
		}
		harness.Signal(ctx, t, c, 1)
		err := mpi.WaitAll(ctx, requests...)
		require.ErrorIs(t, err, mpi.ErrRankFailed)
		assert.Equal(t, "mpi: rank 0: Irecv from 1, tag 0: world rank 1 has died (which failed 100 requests)", err.Error())
		require.ErrorContains(t, harness.ErrorOf(requests[99].Wait(ctx)), "tag 99")
		mpi.Isend[int](c, nil, 1, 0)
	}, harness.WithWarnings(&warnings))
	assert.Empty(t, warnings.list)
}
