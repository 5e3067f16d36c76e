package engine

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/testsize"
)

// dawdle passes a time near one at which a waiter changes its ways: package progress's
// shortSpinTime, lingerTime, spinTime and lookInterval.
func dawdle(random *rand.Rand) {
	around := time.Duration([]int{0, 10, 50, 200, 200, 1000}[random.IntN(6)]) * time.Microsecond
	for end := time.Now().Add(time.Duration(float64(around) * (0.5 + random.Float64()))); time.Now().Before(end); {
		runtime.Gosched()
	}
}

func joinWaiting(t *testing.T, s enginetest.Setup, policy WaitPolicy) (a, b *side) {
	config := configOf(s)
	config.Waiting = policy
	if a = newSide(t, config); s.Expected == wire.Self {
		return connect(a, a)
	}
	return connect(a, newSide(t, config))
}

func TestNoWakeUpIsLost(t *testing.T) {
	const couples = 2
	rounds := testsize.Pick(10, 40)
	for _, s := range enginetest.Setups() {
		for _, policy := range []WaitPolicy{Spin, YieldCore, SleepEarly, YieldGoroutine} {
			t.Run(fmt.Sprint(s.Name, "/policy", policy), func(t *testing.T) {
				a, b := joinWaiting(t, s, policy)
				var all errgroup.Group
				for player := range 2 * couples {
					me, random := []*side{a, b}[player%2], rand.New(rand.NewPCG(uint64(policy), uint64(player)))
					all.Go(func() (err error) {
						buffer := make([]byte, long)
						for round := 0; round < 2*rounds && err == nil; round++ {
							if round%2 == player%2 {
								dawdle(random)
								err = me.ch.Send(me.ctx, me.peer, tag(player^1), buffer[:[]int{0, 8, 8, 8, 20 << 10, long}[random.IntN(6)]])
							} else {
								err = me.receiveSomehow(random, tag(player), buffer)
							}
						}
						return err
					})
				}
				require.NoError(t, all.Wait())
			})
		}
	}
}

func TestACallerThatPollsStarvesNoGoroutine(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	for _, policy := range []WaitPolicy{Spin, YieldCore, SleepEarly, YieldGoroutine} {
		a, _ := joinWaiting(t, enginetest.Nearest(), policy)
		r := a.ch.NewRequest(race.Claim{})
		go func() {
			runtime.Gosched()
			r.Complete(Status{}, nil)
		}()
		polls := 0
		for done := false; !done; polls++ {
			_, done, _ = r.Test()
		}
		require.Less(t, polls, 2048, "policy %d", policy)
	}
}

func (s *side) receiveSomehow(random *rand.Rand, want Envelope, buffer []byte) (err error) {
	if random.IntN(2) == 0 {
		_, err = s.ch.Recv(s.ctx, s.peer, want, buffer)
		return err
	}
	r := s.ch.Irecv(s.peer, want, buffer)
	if random.IntN(2) == 0 {
		_, err = WaitAny(s.ctx, 1, func(int) *Request { return r })
		return err
	}
	select {
	case <-r.Done():
		return s.result(r)
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

func TestSleepingWorkersFinishWhatIsPostedWithNoFurtherCall(t *testing.T) {
	onEverySetup(t, func(_ *testing.T, a, b *side) {
		catchUp(a, b)
		handled := make(chan struct{}, 3)
		b.ch.Handle(1, func(ActiveMessage) { handled <- struct{}{} })
		asleep := func() {
			a.untilAsleep()
			b.untilAsleep()
		}
		for _, size := range []int{8, lane.MinEager, segmentSize} {
			received := b.irecv(1, size)
			asleep()
			a.isend(1, content(0, size))
			b.until("the receive is done", received.Succeeded)
		}
		asleep()
		a.sendActive(1, nil)
		await(b, handled)
		asleep()
		for range cap(handled) { // a transport that batches holds the later ones back
			a.ch.IsendActive(a.peer, 0, 1, nil)
		}
		for range cap(handled) {
			await(b, handled)
		}
	})
}

func TestWakeUpEndsTheSleepOfAwait(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		var ready atomic.Bool
		done := start(func() error { return b.ch.Await(b.ctx, b.peer, 0, ready.Load) })
		b.until("it is parked", func() bool { return b.driver.Parked() == 1 })
		ready.Store(true)
		a.peer.WakeUp()
		require.NoError(t, await(b, done))

		done = start(func() error { return b.ch.Await(b.ctx, b.peer, 0, func() bool { return false }) })
		require.NoError(t, a.peer.Close(a.ctx))
		require.ErrorIs(t, await(b, done), ErrPeerClosed)
	})
}
