package engine

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
)

func TestDrainEndsTheWaitsOfPeersButNotControlTraffic(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		controlA, controlB := channels(a, b, 2, Control)
		early, inVain := a.isend(1, content(0, long)), a.irecv(2, 0)
		catchUp(a, b)
		b.send(3, content(0, 8))
		b.Drain()
		require.ErrorIs(t, a.result(early), ErrRefused)
		require.ErrorIs(t, a.result(a.isend(1, content(0, long))), ErrRefused)
		require.ErrorIs(t, a.result(inVain), ErrDrained)
		a.expect(3, content(0, 8))
		a.send(4, content(0, 8))
		a.finish(controlB.Isend(b.peer, tag(1), nil), controlA.Irecv(a.peer, tag(1), nil))
		require.NoError(t, a.peer.Flush(a.ctx))
		assert.Zero(t, b.held())
	})
}

func TestDrainedWorkersHandlersMayStillSend(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		unmetered, _ := channels(a, b, 2, Unmetered)
		b.ch.Handle(1, func(m ActiveMessage) {
			defer b.ch.Handle(1, nil)
			assert.NoError(t, b.ch.Send(b.ctx, m.From, tag(1), m.Payload))
		})
		b.Drain()
		require.ErrorIs(t, a.result(unmetered.Irecv(a.peer, tag(1), nil)), ErrDrained)
		a.sendActive(1, content(0, long))
		a.expect(1, content(0, long))
		require.ErrorIs(t, a.result(a.irecv(1, 0)), ErrDrained, "with its last handler gone, it sends no more")
	})
}

func TestRendezvousThatNoHandlerTakesIsRefusedInTheEnd(t *testing.T) {
	t.Parallel()
	a, b := join(t, enginetest.Nearest())
	b.ch.Handle(1, func(ActiveMessage) {})
	b.Drain()
	require.ErrorIs(t, a.result(a.isend(1, content(0, long))), ErrRefused)
}

func TestSettleFindsTheEndOfAChainOfHandlers(t *testing.T) {
	const hops = 50
	onEverySetup(t, func(t *testing.T, a, b *side) {
		var handled atomic.Int32
		for _, s := range []*side{a, b} {
			s.ch.Handle(1, func(m ActiveMessage) {
				if handled.Add(1) < hops {
					assert.NoError(t, s.ch.SendActive(s.ctx, m.From, 0, 1, nil))
				}
			})
		}
		a.sendActive(1, nil)
		a.sendActive(2, nil) // has no handler, and must not hold Settle up
		a.Drain()
		b.Drain()
		for before, now := [2]uint64{1 << 60}, [2]uint64{}; before != now; {
			before = now
			for i, s := range []*side{a, b} {
				var err error
				now[i], err = s.Settle(s.ctx)
				require.NoError(t, err)
			}
		}
		assert.EqualValues(t, hops, handled.Load())
	})
}
