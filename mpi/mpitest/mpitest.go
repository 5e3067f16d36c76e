// Package mpitest runs MPI programs inside a Go test: each rank is a goroutine, so
// plain "go test" will do, with -race and -cover and no launcher.
//
//	func TestSum(t *testing.T) {
//		mpitest.Run(t, 4, func(ctx context.Context, world *mpi.Comm) error {
//			...
//		})
//	}
//
// [Strict] also fails the test on a deadlock, or on a message or a request that is left over.
package mpitest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/mpi"
)

// Run runs f as n ranks, between [mpi.Init] and [mpi.Comm.Finalize], and returns when
// all have ended. The first error, panic or Abort fails the test, cancels the context
// and ends every call of the other ranks. If all ranks wait for 10 seconds with
// nothing in flight, it logs who waits for whom, and goes on waiting.
func Run(t testing.TB, n int, f func(ctx context.Context, world *mpi.Comm) error, opts ...mpi.Option) {
	t.Helper()
	r := &run{stallTime: stallTime, onStall: func(text string) { logStall(t, text) }}
	r.execute(t, n, f, opts)
}

func (r *run) execute(t testing.TB, n int, f func(context.Context, *mpi.Comm) error, opts []mpi.Option) {
	t.Helper()
	if n < 1 {
		t.Errorf("mpitest: a job needs 1 rank or more, not %d", n)
		return
	}
	r.failure = make(chan error, 1)
	var running sync.WaitGroup
	start := func(job bootstrap.Job) {
		rank := r.add(job)
		running.Go(func() { r.runRank(rank, f, opts) })
	}
	job, first := bootstrap.NewInProcessJob(n, r.onAbort, math.MaxInt, start)
	for _, job := range first {
		start(job)
	}
	ended := make(chan struct{})
	go func() {
		running.Wait()
		close(ended)
	}()

	var watching sync.WaitGroup
	returning := make(chan struct{})
	watching.Go(func() { r.watch(returning) })
	defer func() {
		for _, rank := range r.all() {
			rank.cancel()
		}
	}()
	defer watching.Wait()
	defer close(returning)

	var failure error
	select {
	case failure = <-r.failure:
	case <-ended:
		if len(r.failure) == 0 {
			return
		}
		failure = <-r.failure
	}
	t.Errorf("mpitest: %v", failure)
	job.StopReplacing()
	for _, rank := range r.all() {
		rank.kill()
	}
	select {
	case <-ended:
	case <-time.After(killTimeout):
		t.Errorf("mpitest: some ranks are still running %v after that; they wait for something other than package mpi", killTimeout)
	}
}

const killTimeout = 10 * time.Second

// killed is the status with which Kill aborts: Abort is the one way from a communicator to its job.
const killed = math.MinInt

// Kill makes the calling rank die, as under gorun -survive: the others go on, and the
// calls that need it give [mpi.ErrRankFailed]. It does not return, and does not fail the test.
// If the others call [mpi.Comm.Repair], the test's function runs again in its place, as under gorun -respawn.
//
// Any goroutine may call it, such as a timer's. The rank's context then ends, and the
// calls of its other goroutines fail, which does not fail the test either.
func Kill(world *mpi.Comm) { world.Abort(killed) }

type run struct {
	stallTime time.Duration
	onStall   func(text string)
	warnings  io.Writer // or nil, for standard error

	failure chan error // holds the first

	mu    sync.Mutex
	ranks []*rank // by id; guarded by mu
}

func (r *run) add(job bootstrap.Job) *rank {
	// Not the test's own context, which has ended by the time its clean-ups run.
	ctx, cancel := context.WithCancel(context.Background())
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ranks = append(r.ranks, &rank{Job: job, ctx: ctx, cancel: cancel, warnings: r.warnings})
	return r.ranks[len(r.ranks)-1]
}

func (r *run) all() []*rank {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ranks
}

func (r *run) fail(rank *rank, err error) {
	if !rank.isDead() {
		r.end(fmt.Errorf("rank %d %w", rank.Self().Rank, err))
	}
}

// end fails the test and ends every rank, unless an earlier failure has.
func (r *run) end(failure error) {
	select {
	case r.failure <- failure:
	default:
	}
}

func (r *run) onAbort(id, status int, reason string) {
	rank := r.all()[id]
	if reason != "" {
		r.fail(rank, fmt.Errorf("was ended, because %s", reason))
	} else if status != killed {
		r.fail(rank, fmt.Errorf("aborted with status %d", status))
	}
	rank.kill()
}

func (r *run) runRank(rank *rank, f func(context.Context, *mpi.Comm) error, opts []mpi.Option) {
	outcome := errors.New("left by runtime.Goexit, as t.FailNow does")
	defer func() {
		if cause := recover(); cause != nil {
			outcome = fmt.Errorf("panicked: %v\n%s", cause, debug.Stack())
		}
		if outcome != nil {
			r.fail(rank, outcome)
			rank.kill()
		}
	}()
	ctx := rank.ctx
	world, err := mpi.Init(bootstrap.WithJob(ctx, rank), opts...)
	if err == nil {
		err = f(ctx, world)
	}
	if err == nil && !rank.hasLeft() {
		err = world.Finalize(ctx)
	}
	if outcome = nil; err != nil {
		outcome = errors.New("failed: " + bootstrap.WithoutRank(rank.Self().Rank, err.Error()))
	}
}
