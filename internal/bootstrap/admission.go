package bootstrap

import (
	"context"
	"errors"
	"sync"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/roster"
)

// A World is the job's answer to a Repair or a Grow, as a rank gets it.
type World struct {
	roster.Answer
	// Members are by rank, unless nobody comes in.
	Members []Member
}

// NewWorld takes the entries of the answer's ids.
func NewWorld(answer roster.Answer, entries []membership.Entry) World {
	return World{answer, membersOf(entries)}
}

var errLeft = errors.New("this rank has left the job")

// answers hold those that have come for a rank. One may come before the rank has asked, since any may ask for all.
type answers struct {
	mu      sync.Mutex            // guards what follows
	slots   map[uint64]chan World // by context
	entered bool
}

// firstWorld stands for the context of a newcomer's first world, which it cannot know. No communicator has it.
const firstWorld = 0

func (a *answers) slotLocked(context uint64) chan World {
	if a.slots == nil {
		a.slots = map[uint64]chan World{}
	}
	if a.slots[context] == nil {
		a.slots[context] = make(chan World, 1)
	}
	return a.slots[context]
}

// put takes each answer for a rank, once.
func (a *answers) put(w World, newcomer bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	context := w.Context
	if newcomer && !a.entered {
		context, a.entered = firstWorld, true
	}
	a.slotLocked(context) <- w
}

// await waits for one answer, unless the rank leaves or ctx ends.
func (a *answers) await(ctx context.Context, context uint64, left <-chan struct{}) (World, error) {
	a.mu.Lock()
	slot := a.slotLocked(context)
	a.mu.Unlock()
	select {
	case w := <-slot:
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.slots, context)
		return w, nil
	case <-left:
		return World{}, errLeft
	case <-ctx.Done():
		return World{}, ctx.Err()
	}
}

func (s *supervised) Enter(ctx context.Context, address []byte) (World, error) {
	if err := s.publish(address); err != nil {
		return World{}, err
	}
	return s.answers.await(ctx, firstWorld, s.disconnected)
}

// Admit is never called under a root coordinator, whose job has no joiners, and ends at the first death.
func (s *supervised) Admit(request roster.Request) (World, error) {
	s.conn.Send(control.Message{Kind: control.Admit, Value: int(request.Context), Data: control.EncodeGob(request)})
	return s.answers.await(context.Background(), request.Context, s.disconnected)
}

func (s *supervised) JoinersWait() bool { return s.joinersWait.Load() }
