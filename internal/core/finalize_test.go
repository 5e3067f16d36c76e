package core_test

import (
	"bytes"
	"context"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestInitWithoutALauncherGivesAWorldOfOne(t *testing.T) {
	ctx := t.Context()
	world, err := mpi.Init(ctx, mpi.Option{})
	require.NoError(t, err)
	assert.Equal(t, []int{0, 1}, []int{world.Rank(), world.Size()})
	require.ErrorIs(t, harness.Dup(ctx, t, world).Finalize(ctx), mpi.ErrArgument)
	require.NoError(t, world.Finalize(ctx))
	require.ErrorIs(t, world.Finalize(ctx), mpi.ErrFinalized)
}

func TestInitFailsWithItsContextOrAnUnknownTransport(t *testing.T) {
	lonely := bootstrap.InProcess(2, nil)[0]
	require.ErrorIs(t, harness.ErrorOf(mpi.Init(bootstrap.WithJob(harness.Shortly(t.Context(), t), lonely))), context.DeadlineExceeded)
	require.ErrorContains(t, harness.ErrorOf(mpi.Init(t.Context(), mpi.WithTransports("pigeon"))), `no transport "pigeon"`)
}

func TestFinalizeDeliversAllThatWasSent(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			mpi.Isend(c, harness.RandomBytes(0, 10), 1, 0)
			mpi.Isend(c, harness.RandomBytes(1, harness.Long), 1, 0)
			return
		}
		require.ErrorIs(t, c.Barrier(ctx), mpi.ErrFinalized)
		assert.Equal(t, harness.RandomBytes(0, 10), harness.Receive[byte](ctx, t, c, 0, 0))
		assert.True(t, bytes.Equal(harness.RandomBytes(1, harness.Long), harness.Receive[byte](ctx, t, c, 0, 0)))
	})
}

func TestWaitingForARankThatHasEnteredFinalizeFails(t *testing.T) {
	t.Parallel()
	harness.RunEverywhere(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			harness.AllAre(t, map[string]error{
				"Recv": harness.ErrorOf(mpi.Recv[int](ctx, c, nil, 1, 0)), "Probe": harness.ErrorOf(c.Probe(ctx, 2, 0)),
				"Ssend": mpi.Ssend[int](ctx, c, nil, 1, 0), "long Send": mpi.Send(ctx, c, make([]byte, harness.Long), 2, 0),
				"Bcast": mpi.Bcast(ctx, c, []int{0}, 1),
			}, mpi.ErrFinalized)
			assert.Empty(t, c.Failed())
		}
	})
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			require.ErrorIs(t, harness.ErrorOf(mpi.Recv[int](ctx, c, nil, mpi.AnySource, 0)), mpi.ErrFinalized)
		}
	})
}

func TestFinalizeEndsWithItsContextAndTheOthersGoOn(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			require.ErrorIs(t, c.Finalize(harness.Shortly(ctx, t)), context.DeadlineExceeded)
		} else {
			harness.AwaitDeaths(ctx, t, c, 0)
		}
	})
}

type lines struct {
	mu   sync.Mutex
	list []string
}

func (l *lines) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.list = append(l.list, strings.TrimSuffix(string(p), "\n"))
	slices.Sort(l.list)
	return len(p), nil
}

func TestFinalizeWarnsOfLeftoversAndOfNothingElse(t *testing.T) {
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		var warnings lines
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			switch c.Rank() {
			case 0:
				harness.Send(ctx, t, c, 1, 4, 1.5, 2.5)
				mpi.Isend(c, make([]byte, harness.Long), 1, 5)
				harness.Send(ctx, t, c, 2, 6, 1)
				mpi.Isend(c, make([]byte, harness.Long), 2, 7)
			case 1:
				require.ErrorIs(t, harness.ErrorOf(c.Probe(ctx, 0, 0)), mpi.ErrFinalized)
				mpi.Irecv[int](c, nil, mpi.AnySource, 9)
			default: // all of this ends well
				mpi.Irecv(c, []int{0}, 0, 6)
				mpi.Irecv(c, make([]byte, harness.Long), 0, 7)
				mpi.Irecv[int](c, nil, 2, 8).Cancel()
			}
		}, append(s.Options, harness.WithWarnings(&warnings))...)
		assert.Equal(t, []string{
			"mpi: rank 0: Finalize: warning: 1 request never finished: an Isend to 1, tag 5",
			"mpi: rank 1: Finalize: warning: 1 request never finished: an Irecv from any source, tag 9",
			"mpi: rank 1: Finalize: warning: 2 messages were never received, such as 2 float64 from 0, tag 4",
		}, warnings.list)
	})
}
