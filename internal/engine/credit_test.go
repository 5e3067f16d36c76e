package engine

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/transport/uct"
)

const (
	// bound is the most that a worker holds unless handlers are stuck.
	bound = roomLimit + firstWindows + windowReserve + 2*maxEager
	// floodCount messages of floodSize are well past it.
	floodSize  = minEager
	floodCount = (bound + 8<<20) / floodSize
)

// flood sends more than b has room for, and returns once b has taken all that it will.
func flood(a, b *side) []*Request {
	sent := make([]*Request, floodCount)
	for i := range sent {
		sent[i] = a.isend(1, content(i, floodSize))
	}
	catchUp(a, b)
	b.until("the room is full", b.room.full)
	return sent
}

func TestFloodStaysWithinTheBoundAndArrivesInOrder(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		sent := flood(a, b) // which also matches a later message
		assert.LessOrEqual(t, b.held(), bound)
		// Credit may come after an offer has left, so those that wait need not be the last.
		waiting := slices.DeleteFunc(slices.Clone(sent), func(r *Request) bool { return !isPending(r) })
		require.GreaterOrEqual(t, len(waiting), floodCount-bound/floodSize)

		from, to := channels(a, b, 2, Unmetered)
		require.NoError(t, from.Send(a.ctx, a.peer, tag(1), content(0, floodSize)), "an unmetered message waits for no room")
		b.finish(to.Irecv(b.peer, tag(1), make([]byte, floodSize)))

		for i := range sent {
			b.expect(1, content(i, floodSize))
		}
		a.finish(sent...)
		catchUp(a, b)
		assert.Zero(t, b.held())
		window := locked(b, func() int { return b.peer.window - b.peer.owed })
		assert.InDelta(t, window, locked(a, func() int { return a.peer.credit }), float64(cost(0)), "credit was lost or made up")
	})
}

func TestSmallestWindowStillCarriesEveryEagerSize(t *testing.T) {
	config := nearest().config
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
	a, b := nearest().join(t)
	flood(a, b)
	require.NoError(t, a.Close())
	require.ErrorIs(t, b.result(b.irecv(2, 0)), ErrReset)
	b.ch.Close()
	assert.Zero(t, b.held())
	assert.Equal(t, windowReserve, locked(b, func() int { return b.room.reserve }))
}

// Requests and replies share a handler, so each side's handler blocks on a room that only the other's can empty.
func TestHandlersThatFloodEachOtherFinishWithBoundedMemory(t *testing.T) {
	const request, reply = 0, 1
	a, b := nearest().join(t)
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
	a.until("the room is full", a.room.full)
	b.until("the room is full", b.room.full)
	close(gate)
	floods.Wait()
	require.NoError(t, await(a, start(func() error { replies.Wait(); return nil })))
	assert.Less(t, peak.Load(), int64(2*bound))
}

func TestBoundYieldsWhenHandlersWaitForTheSendersMutex(t *testing.T) {
	a, b := nearest().join(t)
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
	a.until("the bound is back", func() bool { return a.room.limit == roomLimit })
}

// An offerCounter stands between a lane and its transport.
type offerCounter struct {
	uct.Endpoint
	offers *atomic.Int64
}

func (c offerCounter) Send(id uct.MessageID, h uct.Header, payload []byte) error {
	err := c.Endpoint.Send(id, h, payload)
	if id == msgOffer && err == nil {
		c.offers.Add(1)
	}
	return err
}

func TestHandlersPastTheBoundPayNoRoundTripForEachMessage(t *testing.T) {
	const depth, messages = 15, 1<<15 - 1
	config := nearest().config
	config.Peers = 64 // so that the credit which is out soon runs short
	a, b := connect(newSide(t, config), newSide(t, config))
	catchUp(a, b)
	var offers atomic.Int64
	var handled sync.WaitGroup
	handled.Add(messages)
	for _, s := range []*side{a, b} {
		s.stopped(func() {
			s.room.held += roomLimit - 64<<10
			s.room.reserve = 0
			l := s.peer.routes[matchedRole].lane
			l.link = offerCounter{l.link, &offers}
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
	assert.Positive(t, offers.Load())
	assert.Less(t, offers.Load(), int64(messages/50))
}

func TestOnlyHandlersSpendCreditThatWasReturnedPastTheBound(t *testing.T) {
	a, b := nearest().join(t)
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
		b.room.held += roomLimit
		a.stopped(func() { b.peer.owed, a.peer.credit = b.peer.owed+a.peer.credit, 0 })
		b.peer.repayHandlers()
	})
	a.until("the credit has come", func() bool { return a.peer.handlerCredit.left > 0 })

	require.ErrorIs(t, a.ch.SendActive(a.briefly(), a.peer, 0, 2, nil), context.DeadlineExceeded)
	close(inHandler)
	require.NoError(t, await(a, sent))

	b.until("the message is held", func() bool { return b.room.held > roomLimit })
	b.stopped(func() { b.release(roomLimit) })
	a.until("the credit is free for all", func() bool { return a.peer.handlerCredit.left == 0 && a.peer.credit > 0 })
}
