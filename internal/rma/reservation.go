package rma

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// An update by messages takes a round trip from its load to its swap, so a busier accessor could make it fail for ever.
// After a few failures its load reserves the memory. Until its swap comes, the owner queues all other requests, and those
// who map the memory put off their atomic operations. That buys progress only: the swap still compares. So a reservation
// can lapse at any time, and one whose holder has died or stopped delays the others for no more than its lease.

const minLease, maxLease = 4 * time.Millisecond, 512 * time.Millisecond

// reservationTerms are what an update asks for. Their id is unique on its worker, and 0 if it asks for nothing.
type reservationTerms struct {
	id    uint64
	lease time.Duration
}

// A reservation is the owner's record. [Service.serving] guards it.
type reservation struct {
	holder *engine.Endpoint
	id     uint64
	region *region
	lapse  *time.Timer
	// queue is bounded, since an accessor waits for its answers, and for those to its flushes.
	queue []queuedRequest
}

type queuedRequest struct {
	from    *engine.Endpoint
	request accessRequest
}

func (s *Service) reserveLocked(holder *engine.Endpoint, a accessRequest) {
	v := &reservation{holder: holder, id: a.expected, region: s.find(a.memory)}
	s.reservations[a.memory] = v
	// Reservations may follow each other without end, so a few leave a gap for those who map the memory.
	if rand.IntN(8) > 0 { //nolint:gosec // it guards nothing
		v.region.state.CompareAndSwap(open, reserved)
	}
	v.lapse = time.AfterFunc(min(time.Duration(a.leaseMillis)*time.Millisecond, maxLease), func() {
		var replies []*engine.Request
		s.serving.Lock()
		if s.reservations[a.memory] == v {
			replies = s.releaseLocked(a.memory)
		}
		s.serving.Unlock()
		push(replies...)
	})
}

// serveReservedLocked takes a request for memory that is reserved.
func (s *Service) serveReservedLocked(v *reservation, from *engine.Endpoint, a accessRequest) (replies []*engine.Request) {
	if from != v.holder || a.verb != swapEach || a.expected != v.id {
		a.data = slices.Clone(a.data)
		v.queue = append(v.queue, queuedRequest{from, a})
		return nil
	}
	reply := s.answerLocked(from, a)
	return append(s.releaseLocked(a.memory), reply)
}

// releaseLocked ends a memory's reservation, if it has one, and serves its queue up to the next.
func (s *Service) releaseLocked(memory uint64) (replies []*engine.Request) {
	v := s.reservations[memory]
	if v == nil {
		return nil
	}
	delete(s.reservations, memory)
	v.lapse.Stop()
	v.region.state.CompareAndSwap(reserved, open)
	for i, q := range v.queue {
		if next := s.reservations[memory]; next != nil {
			next.queue = v.queue[i:]
			break
		}
		replies = append(replies, s.answerLocked(q.from, q.request))
	}
	return replies
}

// awaitTurn comes before an atomic operation by one who maps the memory. It is inlined.
func (r *region) awaitTurn(ctx context.Context) error {
	if r.state.Load() == open {
		return nil
	}
	return r.awaitTurnSlow(ctx)
}

func (r *region) awaitTurnSlow(ctx context.Context) error {
	const yieldFor, pause = 200 * time.Microsecond, 50 * time.Microsecond
	for began := time.Now(); r.state.Load() == reserved; {
		switch waited := time.Since(began); {
		case ctx.Err() != nil:
			return ctx.Err()
		case waited > maxLease: // the owner itself may have died or stopped
			r.state.CompareAndSwap(reserved, open)
		case waited > yieldFor:
			time.Sleep(pause)
		default:
			cpu.Yield()
			runtime.Gosched()
		}
	}
	return r.check()
}
