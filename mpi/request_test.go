package mpi_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestRequestStaysPendingUntilItsMessageAndThenKeepsItsResult(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			harness.AwaitSignal(ctx, t, c, 1)
			status, err := mpi.Isend(c, []int{1, 2}, 1, 9).Wait(ctx)
			require.NoError(t, err)
			assert.Zero(t, status)
			return
		}
		buf := make([]int, 3)
		r := mpi.Irecv(c, buf, mpi.AnySource, mpi.AnyTag)
		require.ErrorIs(t, harness.ErrorOf(r.Wait(harness.Shortly(ctx, t))), context.DeadlineExceeded)
		_, done, err := r.Test()
		require.NoError(t, err)
		require.False(t, done)
		harness.Signal(ctx, t, c, 0)
		<-r.Done()
		assert.False(t, r.Cancel())
		for range 2 {
			status, err := r.Wait(harness.Cancelled(ctx))
			require.NoError(t, err)
			assert.Equal(t, mpi.Status{Source: 0, Tag: 9, Count: 2}, status)
			tested, done, err := r.Test()
			require.NoError(t, err)
			assert.True(t, done)
			assert.Equal(t, status, tested)
		}
		assert.Equal(t, []int{1, 2, 0}, buf)
	})
}

func TestCancelWithdrawsOnlyAnUnmatchedReceive(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, c, 0)
			assert.Len(t, harness.Receive[byte](ctx, t, c, 0, 0), harness.Long)
			harness.Send(ctx, t, c, 0, 0, 5)
			require.NoError(t, c.Barrier(ctx))
			return
		}
		r, sending, barrier := mpi.Irecv(c, []int{0}, 1, 0), mpi.Isend(c, make([]byte, harness.Long), 1, 0), c.Ibarrier()
		assert.True(t, r.Cancel())
		assert.False(t, r.Cancel() || sending.Cancel() || barrier.Cancel())
		require.ErrorIs(t, harness.ErrorOf(r.Wait(ctx)), context.Canceled)
		harness.Signal(ctx, t, c, 1)
		require.NoError(t, mpi.WaitAll(ctx, sending, barrier))
		assert.Equal(t, []int{5}, harness.Receive[int](ctx, t, c, 1, 0))
	})
}

func TestWaitAllJoinsErrorsAndOnlyItsContextEndsItEarly(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.NoError(t, mpi.WaitAll(ctx))
		withdrawn, last := mpi.Irecv(c, []int{0}, 0, 3), []int{0}
		withdrawn.Cancel()
		requests := []*mpi.Request{nil, withdrawn, mpi.Isend(c, last, 5, 0), mpi.Irecv[int](c, nil, 0, 1), mpi.Irecv(c, last, 0, 2)}
		harness.Send(ctx, t, c, 0, 1, 1)
		require.ErrorIs(t, mpi.WaitAll(harness.Shortly(ctx, t), requests...), context.DeadlineExceeded)

		context.AfterFunc(harness.Shortly(ctx, t), func() { assert.NoError(t, mpi.Send(ctx, c, []int{8}, 0, 2)) })
		err := mpi.WaitAll(ctx, requests...)
		for _, kind := range []error{context.Canceled, mpi.ErrArgument, mpi.ErrTruncated} {
			require.ErrorIs(t, err, kind)
		}
		assert.Equal(t, []int{8}, last)
	})
}

func TestWaitAnyTakesEachRequestOnce(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		order := []int{2, 0, 3}
		if c.Rank() == 0 {
			for _, tag := range order {
				harness.AwaitSignal(ctx, t, c, 1)
				harness.Send[int](ctx, t, c, 1, tag)
			}
			return
		}
		requests := make([]*mpi.Request, 4)
		for _, tag := range order {
			requests[tag] = mpi.Irecv[int](c, nil, 0, tag)
		}
		require.ErrorIs(t, harness.LastError(mpi.WaitAny(harness.Shortly(ctx, t), requests)), context.DeadlineExceeded)
		for _, tag := range order {
			harness.Signal(ctx, t, c, 0)
			index, status, err := mpi.WaitAny(ctx, requests)
			require.NoError(t, err)
			assert.Equal(t, [2]int{tag, tag}, [2]int{index, status.Tag})
			assert.Nil(t, requests[tag])
		}
		index, _, err := mpi.WaitAny(ctx, requests)
		require.NoError(t, err)
		assert.Equal(t, mpi.Undefined, index)
	})
}
