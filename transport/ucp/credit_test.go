package ucp

import (
	"errors"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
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
		require.True(t, isPending(sent[len(sent)-1]))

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
