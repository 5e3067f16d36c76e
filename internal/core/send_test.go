package core_test

import (
	"bytes"
	"context"
	"math"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestMessagesOfEverySizeArriveWhole(t *testing.T) {
	sizes := []int{0, 1, 23, 24, 25, 1 << 10, 8<<10 + 1, 16 << 10, 64<<10 + 1, harness.Long, 4<<20 + 3}
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, peer := range []int{1 - c.Rank(), c.Rank()} {
			for tag, size := range sizes {
				got := make([]byte, size+1)
				status, err := mpi.Sendrecv(ctx, c, harness.RandomBytes(c.Rank(), size), peer, tag, got, peer, tag)
				require.NoError(t, err)
				require.Equal(t, mpi.Status{Source: peer, Tag: tag, Count: size}, status)
				require.True(t, bytes.Equal(append(harness.RandomBytes(peer, size), 0), got), "%d bytes from %d", size, peer)
			}
		}
	})
}

func TestShortSendsNeedNoReceive(t *testing.T) {
	const count, size = 512, 16 << 10 // more than a sender's first credit
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		message, peer := make([]int64, size/8), 1-c.Rank()
		for i := range int64(count) {
			message[0] = i
			harness.Send(ctx, t, c, peer, 0, message...)
		}
		harness.Send(ctx, t, c, c.Rank(), math.MaxInt32, message...)
		require.NoError(t, c.Barrier(ctx))
		for i := range int64(count) {
			require.Equal(t, i, harness.Receive[int64](ctx, t, c, peer, 0)[0])
		}
		require.Len(t, harness.Receive[int64](ctx, t, c, c.Rank(), math.MaxInt32), size/8)
	})
}

func TestSsendReturnsOnlyOnceMatched(t *testing.T) {
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		var receiving atomic.Bool
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			if c.Rank() == 0 {
				require.NoError(t, mpi.Ssend(ctx, c, []int{7}, 1, 0))
				assert.True(t, receiving.Load())
				return
			}
			require.NoError(t, harness.ErrorOf(c.Probe(ctx, 0, 0)))
			<-harness.Shortly(ctx, t).Done()
			receiving.Store(true)
			assert.Equal(t, []int{7}, harness.Receive[int](ctx, t, c, 0, 0))
		}, s.Options...)
	})
}

func TestPostedOperationsCompleteWhileTheirRankSleeps(t *testing.T) {
	const size = 4 << 20
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		done := make(chan struct{})
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			message, got, sum := harness.RandomBytes(1, size), make([]byte, size), []int{1}
			if c.Rank() == 0 {
				requests := []*mpi.Request{mpi.Irecv(c, got, 1, 0), mpi.Isend(c, message, 1, 0), mpi.Iallreduce(c, sum, sum, mpi.Sum)}
				select {
				case <-done:
				case <-ctx.Done():
				}
				require.NoError(t, mpi.WaitAll(ctx, requests...))
			} else {
				<-harness.Shortly(ctx, t).Done()
				harness.Send(ctx, t, c, 0, 0, message...)
				require.NoError(t, harness.ErrorOf(mpi.Recv(ctx, c, got, 0, 0)))
				require.NoError(t, mpi.Allreduce(ctx, c, sum, sum, mpi.Sum))
				close(done)
			}
			assert.True(t, bytes.Equal(message, got))
			assert.Equal(t, []int{2}, sum)
		}, s.Options...)
	})
}

func TestShortReceiveIsTruncatedAndTheCommGoesOn(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, length := range []int{12, harness.Long / 8} {
			if c.Rank() == 0 {
				message := make([]float64, length)
				message[7] = 1.5
				harness.Send(ctx, t, c, 1, 7, message...)
				harness.Send(ctx, t, c, 1, 7, 2.5)
				continue
			}
			buf := make([]float64, 9)
			buf[8] = -1
			status, err := mpi.Recv(ctx, c, buf[:8], 0, 7)
			require.ErrorIs(t, err, mpi.ErrTruncated)
			if length == 12 {
				require.EqualError(t, err, "mpi: rank 1: Recv from 0, tag 7: got 12 float64, but the buffer holds 8; use RecvAlloc or Probe")
			}
			assert.Equal(t, mpi.Status{Source: 0, Tag: 7, Count: 8}, status)
			assert.Equal(t, []float64{1.5, -1}, buf[7:])
			assert.Equal(t, []float64{2.5}, harness.Receive[float64](ctx, t, c, 0, 7))
		}
	})
}

// receiveAs sends some S from rank 0, and returns on rank 1 the error of receiving them as R.
func receiveAs[S, R any](ctx context.Context, t *testing.T, c *mpi.Comm, count int) error {
	if c.Rank() == 0 {
		harness.Send(ctx, t, c, 1, 0, make([]S, count)...)
		harness.Send(ctx, t, c, 1, 0, "next"[0])
		return nil
	}
	_, err := mpi.Recv(ctx, c, make([]R, 8*count), 0, 0)
	require.Equal(t, []byte("n"), harness.Receive[byte](ctx, t, c, 0, 0), "the message is consumed either way")
	return err
}

func TestTypesAreComparedByLayout(t *testing.T) {
	type celsius float64
	type point struct{ X, Y float32 }
	type size struct{ w, h float32 } //nolint:unused // only its layout counts
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.NoError(t, receiveAs[celsius, float64](ctx, t, c, 3))
		require.NoError(t, receiveAs[point, size](ctx, t, c, 3))
		require.NoError(t, receiveAs[point, byte](ctx, t, c, 3))
		require.NoError(t, receiveAs[struct{}, struct{}](ctx, t, c, 3))
		for i, err := range []error{
			receiveAs[int, int64](ctx, t, c, 3),
			receiveAs[int, int64](ctx, t, c, 0),
			receiveAs[int, int64](ctx, t, c, harness.Long/8),
			receiveAs[[3]int, int](ctx, t, c, 3),
			receiveAs[point, [2]float32](ctx, t, c, 3),
			receiveAs[byte, int8](ctx, t, c, 3),
		} {
			if c.Rank() == 1 {
				require.ErrorIs(t, err, mpi.ErrType, "case %d", i)
			}
		}
	})
}

func TestCountsAreInTheReceiversElementsButAProbesInTheSenders(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			harness.AwaitSignal(ctx, t, c, 1)
			harness.Send[int32](ctx, t, c, 1, 5, 1, 2, 3)
			harness.Send(ctx, t, c, 1, 6, make([]struct{}, 1<<40)...)
			harness.Send[int32](ctx, t, c, 1, 7)
			return
		}
		_, found, err := c.Iprobe(mpi.AnySource, mpi.AnyTag)
		require.NoError(t, err)
		require.False(t, found)
		harness.Signal(ctx, t, c, 0)

		status, err := c.Probe(ctx, mpi.AnySource, mpi.AnyTag)
		require.NoError(t, err)
		assert.Equal(t, mpi.Status{Source: 0, Tag: 5, Count: 3}, status)
		again, found, err := c.Iprobe(0, 5)
		require.NoError(t, err)
		assert.True(t, found)
		assert.Equal(t, status, again)
		raw, status, err := mpi.RecvAlloc[byte](ctx, c, 0, 5)
		require.NoError(t, err)
		assert.Equal(t, 12, status.Count)
		assert.Equal(t, elem.Bytes([]int32{1, 2, 3}), raw)
		nothings := len(harness.Receive[struct{}](ctx, t, c, 0, 6))
		assert.Equal(t, 1<<40, nothings)
		assert.Empty(t, harness.Receive[int32](ctx, t, c, 0, 7))
	})
}

func TestProcNullIsDoneAtOnce(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		buf, nothing := []int{1}, mpi.Status{Source: mpi.ProcNull, Tag: mpi.AnyTag}
		isNothing := func(status mpi.Status, err error) {
			t.Helper()
			require.NoError(t, err)
			assert.Equal(t, nothing, status)
		}
		require.NoError(t, mpi.Send(ctx, c, buf, mpi.ProcNull, 0))
		require.NoError(t, mpi.Ssend(ctx, c, buf, mpi.ProcNull, 0))
		require.NoError(t, mpi.SendValue(ctx, c, "x", mpi.ProcNull, 0))
		require.NoError(t, c.SendActive(ctx, nil, mpi.ProcNull, 0))
		require.NoError(t, harness.ErrorOf(mpi.Isend(c, buf, mpi.ProcNull, 0).Wait(ctx)))
		require.NoError(t, harness.LastError(mpi.RecvValue[string](ctx, c, mpi.ProcNull, 0)))
		isNothing(mpi.Recv(ctx, c, buf, mpi.ProcNull, 0))
		isNothing(mpi.Irecv(c, buf, mpi.ProcNull, 0).Wait(ctx))
		isNothing(c.Probe(ctx, mpi.ProcNull, 0))
		isNothing(mpi.Sendrecv(ctx, c, []int{2}, 0, 0, buf, mpi.ProcNull, 0))
		assert.Equal(t, []int{1}, buf)
		require.NoError(t, harness.ErrorOf(mpi.Sendrecv(ctx, c, []int{3}, mpi.ProcNull, 0, buf, 0, 0)))
		assert.Equal(t, []int{2}, buf)
	})
}

func TestCancelledReceiveConsumesNothing(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			harness.AwaitSignal(ctx, t, c, 1)
			harness.Send(ctx, t, c, 1, 0, 42)
			return
		}
		buf := []int{0}
		require.ErrorIs(t, harness.ErrorOf(mpi.Recv(harness.Shortly(ctx, t), c, buf, 0, 0)), context.DeadlineExceeded)
		require.ErrorIs(t, harness.ErrorOf(c.Probe(harness.Shortly(ctx, t), mpi.AnySource, 0)), context.DeadlineExceeded)
		harness.Signal(ctx, t, c, 0)
		require.NoError(t, harness.ErrorOf(c.Probe(ctx, 0, 0)))
		require.ErrorIs(t, harness.ErrorOf(mpi.Recv(harness.Cancelled(ctx), c, buf, 0, 0)), context.Canceled)
		assert.Equal(t, []int{42}, harness.Receive[int](ctx, t, c, 0, 0))
		assert.Equal(t, []int{0}, buf)
	})
}

// endsOnceSeen is a context that ends just after a call has found it alive.
type endsOnceSeen struct {
	context.Context
	cancel context.CancelFunc
}

func (c endsOnceSeen) Err() error {
	defer c.cancel()
	return c.Context.Err()
}

func TestMatchedReceiveOutlastsItsContext(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			harness.Send(ctx, t, c, 1, 0, harness.RandomBytes(1, harness.Long)...)
			return
		}
		require.NoError(t, harness.ErrorOf(c.Probe(ctx, 0, 0)))
		brief, cancel := context.WithCancel(ctx)
		defer cancel()
		buf := make([]byte, harness.Long)
		require.NoError(t, harness.ErrorOf(mpi.Recv(endsOnceSeen{brief, cancel}, c, buf, 0, 0)))
		require.Error(t, brief.Err())
		require.True(t, bytes.Equal(harness.RandomBytes(1, harness.Long), buf))
	})
}

func TestCancelledSendArrivesWholeAndInOrderOrNever(t *testing.T) {
	const last = 4
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			for tag := range last {
				buf, sendIt := harness.RandomBytes(tag, harness.Long), mpi.Send[byte]
				if tag%2 == 1 {
					sendIt = mpi.Ssend[byte]
				}
				require.ErrorIs(t, sendIt(harness.Shortly(ctx, t), c, buf, 1, tag), context.DeadlineExceeded)
				clear(buf)
			}
			harness.Send(ctx, t, c, 1, last, harness.RandomBytes(last, 10)...)
			return
		}
		// One that has been probed must arrive.
		first, err := c.Probe(ctx, 0, mpi.AnyTag)
		require.NoError(t, err)
		require.NoError(t, harness.ErrorOf(c.Probe(ctx, 0, last)))
		for previous := -1; previous != last; {
			got, status, err := mpi.RecvAlloc[byte](ctx, c, 0, mpi.AnyTag)
			require.NoError(t, err)
			require.True(t, status.Tag > previous && (previous >= 0 || status == first))
			require.True(t, bytes.Equal(harness.RandomBytes(status.Tag, len(got)), got) && (len(got) == harness.Long || status.Tag == last))
			previous = status.Tag
		}
	})
}
