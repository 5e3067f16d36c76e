package mpitest

import (
	"context"
	"os"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/report"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

type reportCatcher struct {
	text   string
	caught context.CancelFunc
}

func (c *reportCatcher) Write(text []byte) (int, error) {
	if c.text == "" {
		c.text = string(text)
	}
	c.caught()
	return len(text), nil
}

// stallOf returns the report for ranks that run f, whose context ends once there is one.
func stallOf(t *testing.T, ranks int, f func(ctx context.Context, world *mpi.Comm)) string {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	catcher := &reportCatcher{caught: cancel}
	stallTime, stallOutput = 100*time.Millisecond, catcher
	defer func() { stallTime, stallOutput = report.DefaultStall, os.Stderr }()
	Run(t, ranks, func(_ context.Context, world *mpi.Comm) error {
		f(ctx, world)
		return nil
	})
	return catcher.text
}

// The stack of a test in this package looks like the harness's own, so these reports have no site. The launcher's tests check that.

func TestStallNamesTheCycleAndTheNearMiss(t *testing.T) {
	text := stallOf(t, 2, func(ctx context.Context, world *mpi.Comm) {
		peer := 1 - world.Rank()
		require.NoError(t, mpi.Send(ctx, world, []float64{1, 2}, peer, 8))
		_, _ = mpi.Recv(ctx, world, []float64{0}, peer, 7)
		_, _ = mpi.Recv(context.WithoutCancel(ctx), world, []float64{0, 0}, peer, 8)
	})
	assert.Contains(t, text, "rank 0: Recv from rank 1, tag 7")
	assert.Contains(t, text, "deadlock cycle: rank 0 -> rank 1 -> rank 0")
	assert.Contains(t, text, "near miss: rank 1 holds 2 float64 from rank 0 with tag 8, but waits for tag 7")
}

func TestStallInTheDeepestCallsStillFindsTheSite(t *testing.T) {
	for _, callsBefore := range []int{0, 15} { // the 16th also maps the shared segment
		text := stallOf(t, 3, func(ctx context.Context, world *mpi.Comm) {
			for range callsBefore {
				require.NoError(t, world.Barrier(ctx))
			}
			if world.Rank() == 1 {
				_, _ = mpi.Recv(ctx, world, []int{0}, 0, 9)
				return
			}
			// This puts a frame on the stack that is not the harness's.
			assert.NotPanics(t, func() { _, _ = mpi.NewWindow[int](ctx, world, 1) })
		})
		assert.Regexp(t, `0.*: NewWindow.*assertions\.go`, text)
	}
}

func TestStallNamesAnAllreduceHalfAndItsSite(t *testing.T) {
	text := stallOf(t, 3, func(ctx context.Context, world *mpi.Comm) {
		switch x := make([]mpi.Float16, 9000); world.Rank() {
		case 0:
			assert.NotPanics(t, func() { _ = mpi.AllreduceHalf(ctx, world, x, x) })
		case 1:
			_, _ = mpi.IallreduceHalf(world, x, x).Wait(ctx)
		default:
			_, _ = world.Probe(ctx, 0, 0)
		}
	})
	assert.Regexp(t, `rank 0: AllreduceHalf of 9000 mpi.Float16, waiting for rank 2.*assertions\.go`, text)
	assert.Contains(t, text, "rank 1: Wait for AllreduceHalf of 9000 mpi.Float16")
}

func TestStallNamesQuiesceAndAPostThatIsHeldBack(t *testing.T) {
	type value [256 << 10]byte
	calls := map[string]func(ctx context.Context, world *mpi.Comm, m *mpi.Mailbox[value]){
		"rank 0: Quiesce":         func(ctx context.Context, world *mpi.Comm, _ *mpi.Mailbox[value]) { _ = world.Quiesce(ctx) },
		"rank 0: Mailbox.Quiesce": func(ctx context.Context, _ *mpi.Comm, m *mpi.Mailbox[value]) { _ = m.Quiesce(ctx) },
		"rank 0: Mailbox.Free": func(ctx context.Context, _ *mpi.Comm, m *mpi.Mailbox[value]) {
			_, _ = m.Post(ctx, value{}, 1), m.Free(ctx)
		},
	}
	if testsize.Full { // it spends a whole budget
		calls["rank 0: Mailbox.Post to rank 1"] = func(ctx context.Context, _ *mpi.Comm, m *mpi.Mailbox[value]) {
			for m.Post(ctx, value{}, 1) == nil {
				continue
			}
		}
	}
	for want, call := range calls {
		text := stallOf(t, 2, func(ctx context.Context, world *mpi.Comm) {
			m, err := mpi.NewMailbox(ctx, world, func(*mpi.Mailbox[value], int, []value) { <-ctx.Done() })
			require.NoError(t, err)
			if world.Rank() == 0 {
				call(ctx, world, m)
			} else {
				_, _ = mpi.Recv(ctx, world, []int{0}, 0, 9)
			}
		})
		assert.Contains(t, text, want)
		assert.NotContains(t, text, "Isend")
	}
}

func TestStallNamesTheCallThatMadeARequest(t *testing.T) {
	text := stallOf(t, 5, func(ctx context.Context, world *mpi.Comm) {
		line, err := world.Cart(ctx, []int{5}, nil)
		require.NoError(t, err)
		halo, err := mpi.NewHalo[int](ctx, line, []int{3}, 1)
		require.NoError(t, err)
		var r *mpi.Request
		switch array := make([]int, 3); world.Rank() {
		case 0:
			r = halo.Start(array)
		case 1:
			r = mpi.Issend(world, array, 0, 1)
		case 2:
			r = mpi.IrecvBlock(world, array, mpi.Pick(2, 0), 0, 2)
		case 3:
			_, _ = mpi.RecvBlock(ctx, world, array, mpi.Pick(2, 0), 0, 3)
		default:
			r = mpi.IsendBlock(world, make([]int, 1<<17), mpi.Array(1<<17), 0, 4)
		}
		_, _ = r.Wait(ctx)
	})
	for _, line := range []string{
		"rank 0: Wait for Halo.Start from rank 1, on communicator", "rank 1: Wait for Issend to rank 0, tag 1",
		"rank 2: Wait for IrecvBlock from rank 0, tag 2", "rank 3: RecvBlock from rank 0, tag 3", "rank 4: Wait for IsendBlock to rank 0, tag 4",
	} {
		assert.Contains(t, text, line)
	}
}

// retries are ways to wait for rank 1 that give up soon, with what the report calls them.
var retries = []struct {
	line string
	try  func(ctx context.Context, world *mpi.Comm, pending *mpi.Request, w *mpi.Window[int])
}{
	{"Recv from rank 1, tag 1", func(ctx context.Context, c *mpi.Comm, _ *mpi.Request, _ *mpi.Window[int]) {
		_, _ = mpi.Recv(ctx, c, []int{0}, 1, 1)
	}},
	{"Probe from any rank, tag 2", func(ctx context.Context, c *mpi.Comm, _ *mpi.Request, _ *mpi.Window[int]) {
		_, _ = c.Probe(ctx, mpi.AnySource, 2)
	}},
	{"Iprobe from rank 1, tag 3", func(_ context.Context, c *mpi.Comm, _ *mpi.Request, _ *mpi.Window[int]) { _, _, _ = c.Iprobe(1, 3) }},
	{"Test for Irecv from rank 1, tag 4", func(_ context.Context, _ *mpi.Comm, r *mpi.Request, _ *mpi.Window[int]) { _, _, _ = r.Test() }},
	{"Wait for Irecv from rank 1, tag 4", func(ctx context.Context, _ *mpi.Comm, r *mpi.Request, _ *mpi.Window[int]) { _, _ = r.Wait(ctx) }},
	{"Cancel for Irecv from rank 1, tag 5", func(_ context.Context, c *mpi.Comm, _ *mpi.Request, _ *mpi.Window[int]) {
		mpi.Irecv(c, []int{0}, 1, 5).Cancel()
	}},
	{"Ssend to rank 1, tag 6", func(ctx context.Context, c *mpi.Comm, _ *mpi.Request, _ *mpi.Window[int]) {
		_ = mpi.Ssend(ctx, c, []int{0}, 1, 6)
	}},
	{"Window.Lock, waiting for rank 1", func(ctx context.Context, _ *mpi.Comm, _ *mpi.Request, w *mpi.Window[int]) { _ = w.Lock(ctx, 1) }},
	{"Window.RLock, waiting for rank 1", func(ctx context.Context, _ *mpi.Comm, _ *mpi.Request, w *mpi.Window[int]) { _ = w.RLock(ctx, 1) }},
}

func TestRankThatSleepsBetweenTriesIsStalled(t *testing.T) {
	for _, retry := range retries {
		text := stallOf(t, 2, func(ctx context.Context, world *mpi.Comm) {
			w, err := mpi.NewWindow[int](ctx, world, 1)
			require.NoError(t, err)
			if world.Rank() == 1 {
				require.NoError(t, w.Lock(ctx, 1))
			}
			require.NoError(t, world.Barrier(ctx))
			if world.Rank() == 1 {
				_, _ = mpi.Recv(ctx, world, []int{0}, 0, 9)
				return
			}
			pending := mpi.Irecv(world, []int{0}, 1, 4)
			defer pending.Cancel()
			for ; ctx.Err() == nil; time.Sleep(70 * time.Millisecond) {
				brief, cancel := context.WithTimeout(ctx, 3*time.Millisecond)
				retry.try(brief, world, pending, w)
				cancel()
			}
		})
		assert.Regexp(t, "rank 0: "+retry.line+`.* \(retrying for `, text)
		assert.Equal(t, 1, strings.Count(text, "rank 0: "+retry.line), text)
	}
}

func TestBriskPollingIsNotTakenForComputing(t *testing.T) {
	text := stallOf(t, 4, func(ctx context.Context, world *mpi.Comm) {
		for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
			_, _, _ = world.Iprobe(mpi.AnySource, 0)
		}
	})
	assert.Contains(t, text, "ranks 0-3: Iprobe from any rank, tag 0")
}

func TestRankThatPollsBetweenStepsOfItsWorkIsNotStalled(t *testing.T) {
	const steps = 12
	for name, step := range map[string]func(context.Context, *mpi.Comm, *mpi.Window[int]) error{
		"sending": func(ctx context.Context, c *mpi.Comm, _ *mpi.Window[int]) error {
			return mpi.Send(ctx, c, []int{0}, 1, 0)
		},
		"taking what came long ago": func(ctx context.Context, c *mpi.Comm, _ *mpi.Window[int]) error {
			_, err := mpi.Recv(ctx, c, []int{0}, 1, 0)
			return err
		},
		"writing to a window": func(ctx context.Context, _ *mpi.Comm, w *mpi.Window[int]) error { return w.Put(ctx, []int{1}, 1, 0) },
		"computing": func(context.Context, *mpi.Comm, *mpi.Window[int]) error {
			for began := cpuTime(); cpuTime()-began < 20*time.Millisecond; { //nolint:revive // this is the work
			}
			return nil
		},
	} {
		assert.Empty(t, stallOf(t, 2, func(ctx context.Context, world *mpi.Comm) {
			w, err := mpi.NewWindow[int](ctx, world, 1)
			require.NoError(t, err)
			for range steps {
				if world.Rank() == 1 {
					assert.NoError(t, mpi.Send(ctx, world, []int{0}, 0, 0))
					continue
				}
				_, _, _ = world.Iprobe(1, 1)
				assert.NoError(t, step(ctx, world, w))
				time.Sleep(20 * time.Millisecond)
			}
			assert.NoError(t, world.Barrier(ctx))
		}), name)
	}
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func TestStallNamesEveryKindOfWait(t *testing.T) {
	t.Setenv("GORUN_TRANSPORTS", "tcp") // where waiting for a lock costs the most
	text := stallOf(t, 8, func(ctx context.Context, world *mpi.Comm) {
		w, err := mpi.NewWindow[int](ctx, world, 1)
		require.NoError(t, err)
		other, err := world.Dup(ctx)
		require.NoError(t, err)
		if world.Rank() == 0 {
			require.NoError(t, w.Lock(ctx, 0))
		}
		require.NoError(t, world.Barrier(ctx))
		switch buf := []int{0}; world.Rank() {
		case 0:
			_ = mpi.Ssend(ctx, world, buf, 1, 3)
		case 1:
			_, _ = world.Probe(ctx, mpi.AnySource, 4)
		case 2:
			r := mpi.Irecv(world, buf, 0, mpi.AnyTag)
			_ = mpi.WaitAll(ctx, r)
			r.Cancel()
		case 3:
			r := mpi.Irecv(world, buf, 0, 5)
			select {
			case <-r.Done():
			case <-ctx.Done():
			}
			r.Cancel()
		case 4:
			_ = w.Lock(ctx, 0)
		case 5:
			_ = mpi.Bcast(ctx, other, buf, 4)
		case 6:
			_, _ = mpi.Ibcast(other, buf, 4).Wait(ctx)
		}
	})
	for _, line := range []string{
		"rank 0: Ssend to rank 1, tag 3",
		"rank 1: Probe from any rank, tag 4",
		"rank 2: WaitAll for Irecv from rank 0, any tag",
		"rank 3: Done for Irecv from rank 0, tag 5",
		"rank 4: Window.Lock, waiting for rank 0",
		"rank 5: Bcast of 1 int with root 4, waiting for rank 4, on communicator",
		"rank 6: Wait for Bcast of 1 int with root 4, waiting for rank 4, on communicator",
		"rank 7: Finalize",
	} {
		assert.Contains(t, text, line)
	}
}

func TestStallNamesTheCallsAmongNeighbours(t *testing.T) {
	text := stallOf(t, 5, func(ctx context.Context, world *mpi.Comm) {
		g, err := world.Graph(ctx, [][]int{nil, nil, nil, nil, {1, 2}}[world.Rank()])
		require.NoError(t, err)
		switch recv := [][]int{{0}}; world.Rank() {
		case 0:
			_, _ = mpi.Exchange(ctx, world, map[int][]int{4: {1}})
		case 1:
			_ = mpi.NeighborAlltoallv(ctx, g, nil, recv)
		case 2:
			_, _ = mpi.IneighborAlltoallv(g, nil, recv).Wait(ctx)
		case 3:
			_, _ = world.Subset(ctx, []int{3, 4})
		case 4:
			_, _ = world.Probe(ctx, 0, 0)
		}
	})
	for _, line := range []string{
		"rank 0: Exchange of int, waiting for rank 4",
		"rank 1: NeighborAlltoallv of int, waiting for rank 4, on communicator",
		"rank 2: Wait for NeighborAlltoallv of int, waiting for rank 4, on communicator",
		"rank 3: Subset, waiting for rank 4",
	} {
		assert.Contains(t, text, line)
	}
}

func TestStallNamesACallOnAFileAndItsSite(t *testing.T) {
	path := t.TempDir() + "/a.npy"
	text := stallOf(t, 2, func(ctx context.Context, world *mpi.Comm) {
		other, err := world.Dup(ctx)
		require.NoError(t, err)
		if x, b := []int{0}, mpi.Array(1); world.Rank() == 0 {
			assert.NotPanics(t, func() { _ = mpi.SaveArray(ctx, world, path, x, b, b) })
		} else {
			assert.NotPanics(t, func() { _ = mpi.LoadArray(ctx, other, path, x, b, b) })
		}
	})
	assert.Regexp(t, `rank 0: SaveArray, waiting for rank 1.*assertions\.go`, text)
	assert.Regexp(t, `rank 1: LoadArray, waiting for rank 0.*assertions\.go`, text)
}
