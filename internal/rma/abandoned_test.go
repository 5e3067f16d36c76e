package rma

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
)

// stalledMemory is remote memory whose owner takes requests, but serves none until resume is called.
func stalledMemory(t *testing.T, size, claimedSize int) (a *side, r *RemoteMemory, resume func()) {
	a, owner := join(t, "tcp")
	memory, err := owner.Register(make([]byte, size))
	require.NoError(t, err)
	key := memory.key
	key.size = claimedSize
	r, err = a.Unpack(a.ctx, a.peer, key.pack())
	require.NoError(t, err)
	memory.service.serving.Lock()
	resume = sync.OnceFunc(memory.service.serving.Unlock)
	t.Cleanup(resume)
	return a, r, resume
}

func briefly(ctx context.Context, call func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	return call(ctx)
}

func TestAccessesThatTimeOutOnAStalledOwnerDoNotPileUp(t *testing.T) {
	a, r, resume := stalledMemory(t, 8, 8)
	receives := func() int {
		waiting := enginetest.Field(a.channel, "posted").Addr().MethodByName("Waiting")
		return enginetest.Locked(a.Driver(), func() int { return waiting.Call(nil)[0].Len() })
	}
	for range 10 * maxAbandoned {
		require.ErrorIs(t, briefly(a.ctx, func(ctx context.Context) error {
			_, err := r.FetchAdd(ctx, Int64, 1, 0)
			return err
		}), context.DeadlineExceeded)
	}
	abandoned := receives()
	assert.LessOrEqual(t, abandoned, maxAbandoned)

	resume()
	served, err := r.FetchAdd(a.ctx, Int64, 0, 0)
	require.NoError(t, err)
	assert.EqualValues(t, abandoned, served)
	assert.Zero(t, receives())
}

func TestPutsThatTimeOutOnAStalledOwnerDoNotPileUp(t *testing.T) {
	a, r, resume := stalledMemory(t, accessPiece, accessPiece)
	put := func(ctx context.Context) error { return r.Put(ctx, enginetest.Content(1, accessPiece), 0) }
	for range 3 * maxUnconfirmed / accessPiece {
		if err := briefly(a.ctx, put); err != nil {
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
	}
	assert.LessOrEqual(t, int(r.transfers.(*emulation).posted.Load()), maxUnconfirmed+flow.Cost(accessPiece))

	resume()
	require.NoError(t, put(a.ctx))
	require.NoError(t, r.Flush(a.ctx))
}

func TestFlushAfterOneThatTimedOutReportsItsError(t *testing.T) {
	a, r, resume := stalledMemory(t, 8, 16)
	require.NoError(t, r.Put(a.ctx, []byte{1}, 8))
	for range 3 {
		require.ErrorIs(t, briefly(a.ctx, r.Flush), context.DeadlineExceeded)
	}
	resume()
	require.ErrorIs(t, r.Flush(a.ctx), ErrOutOfBounds)
	require.NoError(t, r.Flush(a.ctx))
}
