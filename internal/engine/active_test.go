package engine

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
)

func (s *side) sendActive(id int64, payload []byte) {
	s.t.Helper()
	require.NoError(s.t, s.ch.SendActive(s.ctx, s.peer, 0, id, payload))
}

func TestActiveMessagesWaitForTheirHandlerAndRunOneAtATimeInOrder(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		sendAll := func() {
			for i, size := range edgeSizes {
				require.NoError(t, a.ch.SendActive(a.ctx, a.peer, int32(i), -5, content(i, size)))
			}
		}
		sendAll()
		catchUp(a, b)
		handled := 0
		b.ch.Handle(-5, func(m ActiveMessage) {
			i := handled % len(edgeSizes)
			runtime.Gosched()
			handled++
			assert.Same(t, b.peer, m.From)
			assert.EqualValues(t, i, m.Source)
			assert.True(t, bytes.Equal(content(i, edgeSizes[i]), m.Payload))
		})
		sendAll()
		require.NoError(t, a.ch.FlushActive(a.ctx))
		assert.Equal(t, 2*len(edgeSizes), handled)
		assert.Zero(t, b.held())
	})
}

func TestBriefHandlerRunsOnACallerThatPollsAndAlsoWithoutOne(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		var handled atomic.Int32
		var onCaller atomic.Bool
		b.ch.HandleBriefly(1, func(m ActiveMessage) {
			onCaller.Store(bytes.Contains(debug.Stack(), []byte("Iprobe")))
			assert.Equal(t, []byte{byte(handled.Add(1))}, m.Payload)
		})
		sent := int32(0)
		for ; sent < 40; sent++ {
			a.sendActive(1, []byte{byte(sent + 1)})
		}
		require.NoError(t, a.ch.FlushActive(a.ctx))
		require.Equal(t, sent, handled.Load())
		for !onCaller.Load() { // the background may come first
			sent++
			for a.sendActive(1, []byte{byte(sent)}); handled.Load() < sent; {
				_, _, err := b.ch.Iprobe(b.peer, Envelope{})
				require.NoError(t, cmp.Or(err, b.ctx.Err()))
			}
		}
	})
}

func TestBlockedHandlerHoldsUpOnlyItsOwnIDAndFlushActive(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		gate, other := make(chan struct{}), make(chan struct{})
		b.ch.Handle(1, func(ActiveMessage) { <-gate })
		b.ch.Handle(2, func(ActiveMessage) { close(other) })
		a.sendActive(1, nil)
		a.sendActive(2, nil)
		flushed := start(func() error { return a.ch.FlushActive(a.ctx) })
		await(b, other)
		require.NoError(t, a.peer.Flush(a.ctx))
		catchUp(a, b)
		require.Empty(t, flushed)
		close(gate)
		require.NoError(t, await(a, flushed))
	})
}

func TestFlushActiveOutlastsAWithdrawnMessage(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	gate := make(chan struct{})
	b.ch.Handle(1, func(ActiveMessage) { <-gate })
	a.sendActive(1, nil)
	flood(a, b)
	ctx, cancel := context.WithCancel(a.ctx)
	sent := start(func() error { return a.ch.SendActive(ctx, a.peer, 0, 1, content(0, long)) })
	lastWaiting := func() *inbound {
		return b.ch.queueFor(1).waiting.FindLast(func(m *inbound) bool { return m.size == long })
	}
	b.until("the ready-to-send waits", func() bool { return lastWaiting() != nil })
	flushed := start(func() error { return a.ch.FlushActive(a.ctx) })
	b.until("the flush rides on it", func() bool { return len(lastWaiting().flushes) == 1 })
	cancel()
	require.ErrorIs(t, await(a, sent), context.Canceled)
	catchUp(a, b)
	assert.Len(t, locked(a, func() map[uint64]flushRequest { return a.peer.flushes }), 1, "the first message has not been handled")
	close(gate)
	require.NoError(t, await(a, flushed))
}

func TestHandlerMayReplaceItselfAndLeaveByGoexit(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		var second atomic.Int32
		b.ch.Handle(1, func(ActiveMessage) {
			b.ch.Handle(1, func(ActiveMessage) { second.Add(1) })
			runtime.Goexit()
		})
		for range 3 {
			a.sendActive(1, nil)
		}
		require.NoError(t, a.ch.FlushActive(a.ctx))
		assert.EqualValues(t, 2, second.Load())
	})
}

func TestFlushActiveReportsAPeerThatFailed(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		a.sendActive(1, nil)
		flushed := start(func() error { return a.ch.FlushActive(a.ctx) })
		catchUp(a, b)
		require.NoError(t, b.Close())
		require.ErrorIs(t, await(a, flushed), ErrReset)
		require.NoError(t, a.ch.FlushActive(a.ctx), "one failure is reported once")
	})
}

func TestHandlerGetsNothingThatFollowsAMessageLostWithItsSender(t *testing.T) {
	for name, lose := range map[string]func(a, b *side){
		"it ends":    func(_, b *side) { b.peer.Abort(ErrReset) },
		"it revokes": func(a, _ *side) { a.ch.Revoke() },
	} {
		t.Run(name, func(t *testing.T) {
			a, b := join(t, enginetest.Nearest())
			a.sendActive(1, []byte("before"))
			catchUp(a, b)
			// With the budget spent, the long message stays with its sender, while the short ones have credit.
			locked(b, func() bool { b.budget.Hold(flow.Limit); return true })
			a.ch.IsendActive(a.peer, 0, 1, content(0, long))
			a.sendActive(1, []byte("after"))
			a.sendActive(2, []byte("for another handler"))
			catchUp(a, b)
			lose(a, b)
			b.until("the long message is lost", func() bool { return len(b.peer.rendezvousIn) == 0 })

			var got []string
			for id := range int64(3) {
				b.ch.Handle(id, func(m ActiveMessage) { got = append(got, string(m.Payload)) })
				b.until("the handler is done", func() bool { return b.handlers.running == 0 })
			}
			assert.Equal(t, []string{"before", "for another handler"}, got)
			assert.Equal(t, flow.Limit, b.held())
		})
	}
}

func TestReceiveFailsInPlaceOfAMessageThatItsSenderRevoked(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	a.isend(1, content(0, long))
	a.send(1, []byte("after"))
	catchUp(a, b)
	a.ch.Revoke()
	b.until("the long message is lost", func() bool { return len(b.peer.rendezvousIn) == 0 })
	require.ErrorIs(t, b.result(b.irecv(1, long)), ErrRevoked)
	b.expect(1, []byte("after"))
}
