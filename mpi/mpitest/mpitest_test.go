package mpitest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

// A recorder is a test that may fail without failing this one.
type recorder struct {
	testing.TB
	failures []string
}

func (r *recorder) Errorf(format string, values ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, values...))
}

func TestRunGivesEachRankItsPlaceAndJobsDoNotMeet(t *testing.T) {
	for ranks := 1; ranks <= 4; ranks++ {
		t.Run(fmt.Sprint(ranks), func(t *testing.T) {
			t.Parallel()
			var seen atomic.Int32
			mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
				seen.Add(1 << world.Rank())
				assert.Equal(t, ranks, world.Size())
				return world.Barrier(ctx)
			})
			assert.EqualValues(t, 1<<ranks-1, seen.Load())
		})
	}
}

func TestFirstFailureAloneFailsTheTestAndEndsTheOtherRanks(t *testing.T) {
	for want, fail := range map[string]func(*mpi.Comm) error{
		"rank 2 failed: out of cheese":   func(*mpi.Comm) error { return errors.New("out of cheese") },
		"rank 2 failed: Send to 9":       func(c *mpi.Comm) error { return mpi.Send[int](t.Context(), c, nil, 9, 0) },
		"rank 2 aborted with status 7":   func(c *mpi.Comm) error { c.Abort(7); return nil },
		"rank 2 panicked: out of cheese": func(*mpi.Comm) error { panic("out of cheese") },
		"rank 2 left by runtime.Goexit":  func(*mpi.Comm) error { runtime.Goexit(); return nil },
	} {
		r := &recorder{TB: t}
		mpitest.Run(r, 4, func(ctx context.Context, world *mpi.Comm) error {
			switch world.Rank() {
			case 0:
				return world.Barrier(context.WithoutCancel(ctx))
			case 1:
				_, err := world.Probe(context.WithoutCancel(ctx), 3, 0)
				return err
			case 2:
				return fail(world)
			default:
				<-ctx.Done()
				return ctx.Err()
			}
		})
		require.Len(t, r.failures, 1, want)
		assert.Contains(t, r.failures[0], want)
	}
}

func TestRunReportsAJobThatCannotStart(t *testing.T) {
	r := &recorder{TB: t}
	mpitest.Run(r, 0, nil)
	mpitest.Run(r, 2, nil, mpi.WithTransports("pigeon"))
	require.Len(t, r.failures, 2)
	assert.Contains(t, r.failures[0], "1 rank or more")
	assert.Contains(t, r.failures[1], "pigeon")
}

func TestKillEndsOneRankFromAnyGoroutineAndFailsNoTest(t *testing.T) {
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		switch world.Rank() {
		case 0:
			mpitest.Kill(world)
			t.Error("Kill returned")
		case 1:
			go mpitest.Kill(world)
			<-ctx.Done()
			return ctx.Err()
		}
		_, err := world.Agree(ctx, true)
		assert.Equal(t, []int{0, 1}, world.Failed())
		return err
	})
}
