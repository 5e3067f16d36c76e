package engine

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
)

// stopped runs f while s can do nothing, like a process that has had SIGSTOP.
func (s *side) stopped(f func()) {
	s.driver.Lock()
	defer s.driver.Unlock()
	f()
}

func (s *side) briefly() context.Context {
	ctx, cancel := context.WithTimeout(s.ctx, 2*time.Millisecond)
	s.t.Cleanup(cancel)
	return ctx
}

// kept adds up the payloads of the sends that have not left.
func (s *side) kept() (bytes int) {
	return locked(s, func() int {
		for out := range s.peer.sends.All {
			bytes += len(out.payload)
		}
		return bytes
	})
}

func TestCancelledSendsToAStoppedPeerHoldBoundedMemory(t *testing.T) {
	const size, sends = 8 << 20, 20
	payload := content(1, size)
	for name, send := range map[string]func(ctx context.Context, s *side) error{
		"Send":       func(ctx context.Context, s *side) error { return s.ch.Send(ctx, s.peer, tag(1), payload) },
		"Ssend":      func(ctx context.Context, s *side) error { return s.ch.Ssend(ctx, s.peer, tag(1), payload) },
		"SendActive": func(ctx context.Context, s *side) error { return s.ch.SendActive(ctx, s.peer, 0, 1, payload) },
		"Sendrecv": func(ctx context.Context, s *side) error {
			_, err, _ := s.ch.Sendrecv(ctx, s.peer, tag(1), payload, s.peer, tag(1), nil)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := join(t, enginetest.Nearest())
			catchUp(a, b)
			b.stopped(func() {
				var together sync.WaitGroup
				for range sends {
					together.Go(func() { assert.ErrorIs(t, send(a.briefly(), a), context.DeadlineExceeded) })
				}
				together.Wait()
				for range sends {
					require.ErrorIs(t, send(a.briefly(), a), context.DeadlineExceeded)
				}
				assert.LessOrEqual(t, a.kept(), maxCancelledCopies)
				assert.Zero(t, locked(a, func() int { return len(a.peer.flushes) }))
			})
			require.NoError(t, a.peer.Flush(a.ctx))
			assert.Zero(t, locked(a, func() int { return a.cancelledCopies }))
		})
	}
}

func TestCancelledSendsThatAStoppedPeerGoesOnToReceiveAreWholeAndInOrder(t *testing.T) {
	const size, sends = 8 << 20, 6
	a, b := join(t, enginetest.Nearest())
	catchUp(a, b)
	buffers, receives := make([][]byte, sends+1), make([]*Request, sends+1)
	for i := range receives {
		buffers[i] = make([]byte, size)
		receives[i] = b.ch.Irecv(b.peer, tag(1), buffers[i])
	}
	b.stopped(func() {
		for i := range sends {
			payload := slices.Clone(content(i, size))
			require.ErrorIs(t, a.ch.Send(a.briefly(), a.peer, tag(1), payload), context.DeadlineExceeded)
			clear(payload)
		}
	})
	a.send(1, content(sends, size))
	for i, next := 0, 0; next <= sends; i++ {
		b.finish(receives[i])
		for next <= sends && !slices.Equal(buffers[i], content(next, size)) {
			next++
		}
		require.LessOrEqual(t, next, sends, "message %d is damaged or out of order", i)
		next++
	}
}

func TestSendBeyondTheReserveIsCancelledWithoutACopyOrElseArrivesWhole(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	locked(a, func() bool { a.cancelledCopies = maxCancelledCopies; return true })
	for _, probed := range []bool{false, true} {
		ctx, cancel := context.WithCancel(a.ctx)
		payload := slices.Clone(content(1, long))
		done := start(func() error { return a.ch.Send(ctx, a.peer, tag(1), payload) })
		b.until("the ready-to-send has come", func() bool { return len(b.peer.rendezvousIn) == 1 })
		if probed { // so the peer does not let go of it
			_, err := b.ch.Probe(b.ctx, b.peer, tag(1))
			require.NoError(t, err)
		}
		cancel()
		require.ErrorIs(t, await(a, done), context.Canceled)
		clear(payload)
		if probed {
			b.expect(1, content(1, long))
		}
		require.NoError(t, a.peer.Flush(a.ctx))
		assert.Equal(t, maxCancelledCopies, locked(a, func() int { return a.cancelledCopies }))
	}
}

func TestCancelledFlushesToAStoppedPeerLeaveNothingBehind(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	b.ch.Handle(1, func(ActiveMessage) {})
	require.NoError(t, a.ch.SendActive(a.ctx, a.peer, 0, 1, nil))
	ended, cancel := context.WithCancel(a.ctx)
	cancel()
	b.stopped(func() {
		for range 2000 { // more than a transport takes
			require.ErrorIs(t, a.ch.FlushActive(ended), context.Canceled)
			require.ErrorIs(t, a.peer.Flush(ended), context.Canceled)
		}
		assert.True(t, locked(a, func() bool {
			return len(a.peer.flushes) == 0 && enginetest.Field(a.peer.lanes.Current(wireup.Messages), "queue").IsZero()
		}))
	})
	require.NoError(t, a.ch.FlushActive(a.ctx))
	assert.EqualValues(t, 1, locked(b, func() uint64 { return b.handlers.handled }))
}

func TestSendsOfOneBufferThatAreCancelledTogetherShareACopy(t *testing.T) {
	const size, sends = 8 << 20, 20
	a, b := join(t, enginetest.Nearest())
	ctx, cancel := context.WithCancel(a.ctx)
	var together sync.WaitGroup
	for range sends {
		together.Go(func() { assert.ErrorIs(t, a.ch.Send(ctx, a.peer, tag(1), content(1, size)), context.Canceled) })
	}
	b.until("all are under way", func() bool { return len(b.peer.rendezvousIn) == sends })
	b.stopped(func() {
		cancel()
		together.Wait()
		copies := map[*byte]bool{}
		a.stopped(func() {
			for out := range a.peer.sends.All {
				copies[&out.payload[0]] = true
			}
		})
		assert.Len(t, copies, 1)
		assert.False(t, copies[&content(1, size)[0]])
	})
	require.NoError(t, a.peer.Flush(a.ctx))
	assert.Empty(t, locked(a, func() map[*byte]*outbound { return a.pools.copies }))
}
