package engine

import (
	"context"
	"errors"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/transport/uct"
)

const (
	// bound is the most that a worker holds unless handlers are stuck.
	bound = flow.Limit + flow.MaxCredit + 2*wire.MaxEager
	// floodCount messages of floodSize are well past it.
	floodSize  = lane.MinEager
	floodCount = (bound + 8<<20) / floodSize
)

// flood sends more than b has the budget for, and returns once b has taken all that it will.
func flood(a, b *side) []*Request {
	sent := make([]*Request, floodCount)
	for i := range sent {
		sent[i] = a.isend(1, content(i, floodSize))
	}
	catchUp(a, b)
	b.until("the budget is spent", b.budget.Spent)
	return sent
}

// creditOut is the most that a window would let its peer spend.
func creditOut(w flow.Window) int {
	return sort.Search(flow.MaxCredit, func(cost int) bool {
		probe := w
		return !probe.Spend(cost + 1)
	})
}

func hasSomeForHandlers(c flow.Credit) bool {
	return c.Draw(c.Available()+1, false, func() bool { return true })
}

func TestFloodStaysWithinTheBoundAndArrivesInOrder(t *testing.T) {
	setups := testsize.Pick([]enginetest.Setup{enginetest.Nearest(), enginetest.Split}, enginetest.Setups())
	sides.On(t, setups, func(t *testing.T, a, b *side) {
		sent := flood(a, b) // which also matches a later message
		assert.LessOrEqual(t, b.held(), bound)
		// Credit may come after a ready-to-send has left, so those that wait need not be the last.
		waiting := slices.DeleteFunc(slices.Clone(sent), func(r *Request) bool { return !isPending(r) })
		require.GreaterOrEqual(t, len(waiting), floodCount-bound/floodSize)

		from, to := channels(a, b, 2, Unmetered)
		require.NoError(t, from.Send(a.ctx, a.peer, tag(1), content(0, floodSize)), "an unmetered message waits for no budget")
		b.finish(to.Irecv(b.peer, tag(1), make([]byte, floodSize)))

		for i := range sent {
			b.expect(1, content(i, floodSize))
		}
		a.finish(sent...)
		catchUp(a, b)
		assert.Zero(t, b.held())
		window := locked(b, func() int { return creditOut(b.peer.window) })
		assert.InDelta(t, window, locked(a, func() int { return a.peer.credit.Available() }), float64(flow.Cost(0)), "credit was lost or made up")
	})
}

func TestSmallestWindowStillCarriesEveryEagerSize(t *testing.T) {
	config := configOf(enginetest.Nearest())
	config.Peers = 1 << 20
	a, b := connect(newSide(t, config), newSide(t, config))
	for i := range 200 {
		a.send(1, content(i, i*i))
	}
	for i := range 200 {
		b.expect(1, content(i, i*i))
	}
}

func TestEndedPeerGivesItsCreditBack(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	flood(a, b)
	require.NoError(t, a.Close())
	require.ErrorIs(t, b.result(b.irecv(2, 0)), ErrReset)
	b.ch.Close()
	assert.Zero(t, b.held())
	assert.Equal(t, flow.NewBudget(0), locked(b, func() flow.Budget { return b.budget.Budget }))
}

// Requests and replies share a handler, so each side's handler blocks on a budget that only the other's can free.
func TestHandlersThatFloodEachOtherFinishWithBoundedMemory(t *testing.T) {
	const request, reply = 0, 1
	a, b := join(t, enginetest.Nearest())
	var replies, floods sync.WaitGroup
	var peak atomic.Int64
	replies.Add(2 * floodCount)
	gate := make(chan struct{})
	for _, s := range []*side{a, b} {
		s.ch.Handle(1, func(m ActiveMessage) {
			<-gate
			peak.Store(max(peak.Load(), int64(s.held())))
			if m.Source == reply {
				replies.Done()
				return
			}
			assert.NoError(t, s.ch.SendActive(s.ctx, m.From, reply, 1, m.Payload))
		})
		floods.Go(func() {
			for range floodCount {
				assert.NoError(t, s.ch.SendActive(s.ctx, s.peer, request, 1, content(0, floodSize)))
			}
		})
	}
	a.until("the budget is spent", a.budget.Spent)
	b.until("the budget is spent", b.budget.Spent)
	close(gate)
	floods.Wait()
	require.NoError(t, await(a, start(func() error { replies.Wait(); return nil })))
	assert.Less(t, peak.Load(), int64(2*bound))
}

func TestBoundYieldsWhenHandlersWaitForTheSendersMutex(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	var floods errgroup.Group
	var handled atomic.Int64
	for _, s := range []*side{a, b} {
		var mu sync.Mutex
		mu.Lock()
		s.ch.Handle(1, func(ActiveMessage) {
			mu.Lock()
			defer mu.Unlock()
			handled.Add(1)
		})
		floods.Go(func() (err error) {
			for i := 0; i < floodCount && err == nil; i++ {
				err = s.ch.SendActive(s.ctx, s.peer, 0, 1, content(0, floodSize))
			}
			mu.Unlock()
			return errors.Join(err, s.ch.FlushActive(s.ctx))
		})
	}
	require.NoError(t, floods.Wait())
	assert.EqualValues(t, 2*floodCount, handled.Load())
	a.until("the bound is back", func() bool {
		probe := a.budget.Budget
		probe.Hold(flow.Limit - probe.Held())
		return probe.Spent()
	})
}

// A readyToSendCounter stands between a lane and its transport.
type readyToSendCounter struct {
	uct.Endpoint
	rendezvous *atomic.Int64
}

func (c readyToSendCounter) Send(id uct.MessageID, h uct.Header, payload []byte) error {
	err := c.Endpoint.Send(id, h, payload)
	if id == wire.ReadyToSendID && err == nil {
		c.rendezvous.Add(1)
	}
	return err
}

func TestHandlersPastTheBoundPayNoRoundTripForEachMessage(t *testing.T) {
	const depth, messages = 15, 1<<15 - 1
	config := configOf(enginetest.Nearest())
	config.Peers = 64 // so that the credit which is out soon runs short
	a, b := connect(newSide(t, config), newSide(t, config))
	catchUp(a, b)
	var rendezvous atomic.Int64
	var handled sync.WaitGroup
	handled.Add(messages)
	for _, s := range []*side{a, b} {
		s.stopped(func() {
			s.budget.Hold(flow.Limit - 64<<10)
			var greedy flow.Window // takes the whole reserve
			greedy.Open(&s.budget.Budget)
			for range 64 {
				greedy.Widen(&s.budget.Budget)
			}
			l := s.peer.lanes.Current(wireup.Messages)
			l.Link = readyToSendCounter{l.Link, &rendezvous}
		})
		s.ch.Handle(1, func(m ActiveMessage) {
			defer handled.Done()
			for child := 0; child < 2 && m.Source > 1; child++ {
				assert.NoError(t, s.ch.SendActive(s.ctx, m.From, m.Source-1, 1, []byte{0}))
			}
		})
	}
	require.NoError(t, a.ch.SendActive(a.ctx, a.peer, depth, 1, nil))
	require.NoError(t, await(a, start(func() error { handled.Wait(); return nil })))
	assert.Positive(t, rendezvous.Load())
	assert.Less(t, rendezvous.Load(), int64(messages/50))
}

func TestOnlyHandlersSpendCreditThatWasReturnedPastTheBound(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	catchUp(a, b)
	inHandler, sent := make(chan struct{}), make(chan error, 1)
	a.ch.Handle(1, func(ActiveMessage) {
		inHandler <- struct{}{}
		<-inHandler
		sent <- a.ch.SendActive(a.ctx, a.peer, 0, 2, nil)
	})
	require.NoError(t, b.ch.SendActive(b.ctx, b.peer, 0, 1, nil))
	await(a, inHandler)
	b.stopped(func() {
		b.budget.Hold(flow.Limit)
		a.stopped(func() {
			b.peer.window.Spend(a.peer.credit.Available())
			a.peer.credit.Spend(a.peer.credit.Available())
		})
		b.peer.sendCredit(true)
	})
	a.until("the credit has come", func() bool { return hasSomeForHandlers(a.peer.credit) })

	require.ErrorIs(t, a.ch.SendActive(a.briefly(), a.peer, 0, 2, nil), context.DeadlineExceeded)
	close(inHandler)
	require.NoError(t, await(a, sent))

	b.until("the message is held", func() bool { return b.budget.Held() > flow.Limit })
	b.stopped(func() { b.budget.release(flow.Limit) })
	a.until("the credit is free for all", func() bool { return !hasSomeForHandlers(a.peer.credit) && a.peer.credit.Available() > 0 })
}

func TestCreditCoversTheBufferThatHoldsAMessage(t *testing.T) {
	lastClass, lastCapacity := 0, minBuffer
	for size := 0; size <= maxPooledBuffer; size += 1 + size/1000 {
		class, capacity := bufferClass(size)
		if capacity < size || capacity > max(minBuffer, size+size/4) || class >= bufferClasses || (class == lastClass) != (capacity == lastCapacity) {
			t.Fatalf("%d bytes get class %d, which holds %d", size, class, capacity)
		}
		if capacity+flow.Bookkeeping > flow.Cost(size)+minBuffer {
			t.Fatalf("%d bytes cost %d, and take %d", size, flow.Cost(size), capacity+flow.Bookkeeping)
		}
		lastClass, lastCapacity = class, capacity
	}
}
