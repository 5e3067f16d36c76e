package engine

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
)

func (s *side) startClose() <-chan error { return start(func() error { return s.peer.Close(s.ctx) }) }

func (s *side) untilEnded() {
	s.until("the endpoint has ended", func() bool { return s.peer.state == ended })
}

func TestGracefulCloseDeliversAllBothWays(t *testing.T) {
	for name, both := range map[string]bool{"one side": false, "both sides": true} {
		t.Run(name, func(t *testing.T) {
			betweenWorkers(t, func(t *testing.T, a, b *side) {
				// Nothing has connected yet, and the bulk lane starts only during the close.
				pending := []*Request{
					a.irecv(1, long), b.irecv(1, long), a.isend(1, content(0, long)), b.isend(1, content(0, long)),
					a.isend(2, content(1, lane.MinEager)), b.isend(2, content(2, lane.MinEager)),
				}
				inVain := b.irecv(3, 0)
				closed := a.startClose()
				if both {
					require.NoError(t, b.peer.Close(b.ctx))
				}
				require.NoError(t, await(a, closed))
				a.finish(pending...)
				b.untilEnded()
				a.expect(2, content(2, lane.MinEager))
				b.expect(2, content(1, lane.MinEager))
				if !both {
					require.ErrorIs(t, b.result(inVain), ErrPeerClosed)
					require.ErrorIs(t, b.result(b.isend(1, nil)), ErrPeerClosed)
					require.ErrorIs(t, a.result(a.isend(1, nil)), ErrClosed)
				}
				require.NoError(t, errors.Join(a.peer.Close(a.ctx), b.peer.Close(b.ctx)), "Close may be repeated")
			})
		})
	}
}

func TestClosingSidesRefuseWhatNeitherWillReceive(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		fromA, fromB := a.isend(1, content(0, long)), b.isend(1, content(0, long))
		closed := a.startClose()
		require.NoError(t, b.peer.Close(b.ctx))
		require.NoError(t, await(a, closed))
		require.ErrorIs(t, a.result(fromA), ErrRefused)
		require.ErrorIs(t, b.result(fromB), ErrRefused)
	})
}

func TestCloseTakesWhatComesLateAlthoughTheBudgetIsSpent(t *testing.T) {
	var paused atomic.Bool
	a, b := connect(newSide(t, only(quick.PausedBy(&paused))), newSide(t, only(quick)))
	flood(a, b)
	paused.Store(true)
	closed := b.startClose()
	b.until("it is closing", func() bool { return b.peer.state == closing })
	var late []*Request
	for range flow.MaxCredit / floodSize {
		late = append(late, a.isend(1, content(0, floodSize)))
	}
	paused.Store(false)
	a.finish(late...)
	require.NoError(t, await(b, closed))
}

// Nothing orders one lane's end after another lane's last message.
func TestLaneThatEndsBeforeTheGoodbyeIsNoReset(t *testing.T) {
	var paused atomic.Bool
	a, b := connect(newSide(t, only(quick.PausedBy(&paused), wide)), newSide(t, configOf(enginetest.Split)))
	sendMixture(a)(b)
	a.driver.Lock()
	a.peer.beginClose(ErrClosed)
	for !a.peer.closing.saidGoodbye && a.ctx.Err() == nil {
		a.driver.Progress()
		runtime.Gosched()
	}
	paused.Store(true)
	a.driver.Unlock()
	require.NoError(t, b.peer.Close(b.ctx))
	a.until("the bulk lane has ended", func() bool { return !a.peer.lanes.Current(wireup.Bulk).IsLive() })
	paused.Store(false)
	require.NoError(t, a.peer.Close(a.ctx))
}

func TestCloseWaitsUntilTheBulkLaneHasBeenRead(t *testing.T) {
	var paused atomic.Bool
	paused.Store(true)
	a, b := connect(newSide(t, only(quick, wide.PausedBy(&paused))), newSide(t, configOf(enginetest.Split)))
	catchUp(a, b)
	received := a.irecv(1, 8)
	a.driver.Lock() // the ready-to-send is still on its way when a says goodbye
	sent := start(func() error { return b.ch.Ssend(b.ctx, b.peer, tag(1), content(0, 8)) })
	b.until("its ready-to-send has left", func() bool { return len(b.peer.rendezvousOut) == 1 })
	a.peer.beginClose(ErrClosed)
	a.peer.stepClose()
	a.driver.Unlock()
	require.NoError(t, await(b, sent))
	b.until("it has heard goodbye", func() bool { return b.peer.closing.heardGoodbye && !b.peer.closing.scheduled })
	require.Equal(t, closing, locked(b, func() endpointState { return b.peer.state }))
	paused.Store(false)
	a.finish(received)
	require.NoError(t, errors.Join(a.peer.Close(a.ctx), b.peer.Close(b.ctx)))
}

func TestForcedCloseFailsAllOnBothSides(t *testing.T) {
	cause := errors.New("enough")
	for name, c := range map[string]struct {
		force func(*side)
		want  error
	}{
		"Abort":         {func(s *side) { s.peer.Abort(cause) }, cause},
		"Abort for nil": {func(s *side) { s.peer.Abort(nil) }, ErrClosed},
		"Worker.Close":  {func(s *side) { assert.NoError(t, s.Close()) }, ErrClosed},
		"Close that expires": {func(s *side) {
			ctx, cancel := context.WithCancel(s.ctx)
			cancel()
			assert.ErrorIs(t, s.peer.Close(ctx), context.Canceled)
		}, ErrClosed},
	} {
		t.Run(name, func(t *testing.T) {
			betweenWorkers(t, func(t *testing.T, a, b *side) {
				a.send(3, content(0, 8))
				mine, theirs := []*Request{a.isend(1, content(0, long)), a.irecv(2, 0)}, b.irecv(2, 0)
				flushed := start(func() error { return a.peer.Flush(a.ctx) })
				catchUp(a, b)
				c.force(a)
				for _, r := range append(mine, a.isend(1, nil), a.irecv(1, 0)) {
					require.ErrorIs(t, a.result(r), c.want)
				}
				require.ErrorIs(t, await(a, flushed), c.want)
				require.ErrorIs(t, b.result(theirs), ErrReset)
				require.ErrorIs(t, b.result(b.irecv(1, long)), ErrReset)
				require.ErrorIs(t, b.peer.Close(b.ctx), ErrReset)
				b.expect(3, content(0, 8))
			})
		})
	}
}

func TestAnyTwoWaysToCloseAtOnceLeaveNothingPending(t *testing.T) {
	ways := []func(*side) error{
		func(s *side) error { return s.peer.Close(s.ctx) },
		func(s *side) error { return s.Shutdown(s.ctx) },
		func(s *side) error { s.peer.FenceOff(ErrClosed); return nil },
		(*side).Close,
	}
	for _, s := range enginetest.Setups()[1:] {
		for i, first := range ways {
			for j, second := range ways[:i+1] {
				a, b := join(t, s)
				if (i+j)%2 == 0 {
					catchUp(a, b)
				}
				pending := []*Request{a.irecv(1, long), b.irecv(1, long), a.isend(1, content(0, long)), b.isend(1, content(0, long))}
				other := start(func() error { return first(a) })
				errs := []error{second(b), await(a, other)}
				for _, r := range pending {
					errs = append(errs, a.result(r))
				}
				require.NotErrorIs(t, errors.Join(errs...), context.DeadlineExceeded, "%s, ways %d and %d", s.Name, i, j)
				if i < 2 {
					require.NoError(t, errors.Join(errs...), "%s, ways %d and %d", s.Name, i, j)
				}
				require.NoError(t, errors.Join(a.Close(), b.Close()))
			}
		}
	}
}

func TestWorkersMayConnectAgainAfterAClose(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		for range 3 {
			sendMixture(a)(b)
			require.NoError(t, errors.Join(a.peer.Close(a.ctx), b.peer.Close(b.ctx)))
			connect(a, b)
		}
	})
}

func TestFencedOffPeerCannotComeBack(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		catchUp(a, b)
		a.peer.FenceOff(nil)
		b.untilEnded()
		b.connectTo(a)
		b.isend(1, nil)
		b.untilEnded()
		_, found, err := a.ch.Iprobe(nil, tag(1))
		require.NoError(t, err)
		require.False(t, found)
		_, err = a.Connect(b.Address())
		require.ErrorIs(t, err, ErrUnreachable)
	})
}

func TestGraceLetsASupervisorNameTheCause(t *testing.T) {
	config, ends := configOf(enginetest.Nearest()), make(chan error, 2)
	b := newSide(t, config)
	config.FailureGrace, config.OnPeerEnd = time.Hour, func(_ *Endpoint, cause error) { ends <- cause }
	a, _ := connect(newSide(t, config), b)
	catchUp(a, b)
	r := a.irecv(1, 0)
	require.NoError(t, b.Close())
	a.until("the grace runs", func() bool { return a.peer.closing.grace.Running() })
	require.True(t, isPending(r))
	cause := errors.New("it was killed")
	a.peer.Abort(cause)
	require.ErrorIs(t, a.result(r), cause)
	require.Equal(t, cause, await(a, ends))
}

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
