package rma

import (
	"context"
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// A Service carries out peers' accesses to this worker's memory, where no
// hardware does, and has the channel on which this worker's own are answered.
type Service struct {
	worker  *engine.Worker
	start   func() error
	channel *engine.Channel
	regions sync.Map // id to *region
	lastTag atomic.Int32
	// lastReservation numbers those that this worker asks for.
	lastReservation atomic.Uint64

	// serving is held during an access, so that none begins or goes on after a withdrawal.
	serving sync.Mutex
	// faults holds the failures that have yet to be told. serving guards it.
	faults map[accessor]accessOutcome
	// reservations are by the memory's id. serving guards them.
	reservations map[uint64]*reservation
}

type accessor struct {
	endpoint *engine.Endpoint
	memory   uint64
}

// NewService opens nothing before the first use. A peer can have a key only after that.
func NewService(worker *engine.Worker) *Service {
	s := &Service{worker: worker, faults: map[accessor]accessOutcome{}, reservations: map[uint64]*reservation{}}
	s.start = sync.OnceValue(func() (err error) {
		if s.channel, err = worker.OpenChannel(engine.MemoryContext, engine.ChannelConfig{Class: engine.Control}); err == nil {
			s.channel.Handle(0, s.serve)
		}
		return err
	})
	return s
}

// CanShare reports whether some allowed transport lets peers map this worker's memory.
func (s *Service) CanShare() bool {
	d := s.worker.Driver()
	d.Lock()
	defer d.Unlock()
	return s.worker.InterfacesLocked().Sharer() != nil
}

// Poll takes in peers' accesses, for a caller that waits on mapped memory, and so does not drive the worker.
func (s *Service) Poll() {
	d := s.worker.Driver()
	d.Lock()
	defer d.Unlock()
	if !d.Closed() && !d.Spinning() {
		d.PollUnlocking()
	}
}

// HandOver has peers' accesses served at once while such a caller sleeps.
func (s *Service) HandOver() {
	d := s.worker.Driver()
	d.Lock()
	defer d.Unlock()
	d.HandOver()
}

func (s *Service) find(id uint64) *region {
	found, _ := s.regions.Load(id)
	r, _ := found.(*region)
	return r
}

func (s *Service) withdraw(id uint64, memory []byte) {
	s.serving.Lock()
	s.regions.Delete(id)
	replies := s.releaseLocked(id)
	s.channel.CopySendsFrom(memory) // the gets that are still being answered
	for a := range s.faults {
		if a.memory == id {
			delete(s.faults, a)
		}
	}
	s.serving.Unlock()
	push(replies...)
}

func (s *Service) serve(m engine.ActiveMessage) {
	request, ok := decodeAccessRequest(m.Payload)
	if !ok {
		m.From.Abort(wire.Violation("an access request of %d bytes", len(m.Payload)))
		return
	}
	s.serving.Lock()
	if v := s.reservations[request.memory]; v != nil {
		replies := s.serveReservedLocked(v, m.From, request)
		s.serving.Unlock()
		push(replies...)
		return
	}
	reply := s.answerLocked(m.From, request)
	s.serving.Unlock()
	push(reply)
}

// push sends the replies that a transport holds back. They may be nil.
func push(replies ...*engine.Request) {
	for _, reply := range replies {
		_, _, _ = reply.Test()
	}
}

// answerLocked carries out a request, and returns its reply, if it has one.
func (s *Service) answerLocked(from *engine.Endpoint, request accessRequest) *engine.Request {
	answer, outcome := s.perform(request)
	switch who := (accessor{from, request.memory}); {
	case request.verb < get && outcome == accessOutOfBounds:
		s.faults[who] = outcome // a stale key needs no memory: it stays stale
	case request.verb == confirm && s.faults[who] != 0:
		outcome = s.faults[who]
		delete(s.faults, who)
	case request.verb == loadEach && request.expected != 0 && outcome == accessDone:
		s.reserveLocked(from, request)
	}
	if request.verb < get {
		return nil
	}
	return s.channel.Isend(from, engine.Envelope{Tag: request.tag, Type: uint64(outcome), Count: len(answer)}, answer)
}

func (s *Service) perform(a accessRequest) (answer []byte, outcome accessOutcome) {
	r := s.find(a.memory)
	switch {
	case r == nil:
		return nil, accessStale
	case uint(a.offset) > uint(len(r.bytes)) || a.size() > uint64(len(r.bytes)-a.offset) || !a.isWhole():
		return nil, accessOutOfBounds
	}
	var err error
	switch ctx := context.Background(); a.verb {
	case put:
		err = r.put(ctx, a.data, a.offset)
	case addAll:
		err = r.add(ctx, a.word, a.data, a.offset)
	case get:
		answer = r.bytes[a.offset:][:a.operand]
	case loadEach:
		answer = make([]byte, a.operand)
		r.loadAll(answer, a.offset)
	case swapEach:
		answer, err = r.swapEach(a.offset, a.word.Size(), a.data[:a.size()], a.data[a.size():])
	case confirm:
	default:
		var old uint64
		old, err = r.fetch(ctx, a.atomicOp, a.offset)
		answer = binary.LittleEndian.AppendUint64(nil, old)
	}
	switch {
	case err == nil:
		return answer, accessDone
	case errors.Is(err, ErrStaleKey):
		return nil, accessStale
	default:
		return nil, accessOutOfBounds
	}
}
