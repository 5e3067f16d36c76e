package rma

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// abandonedAnswers are the receives that drop the answers to accesses whose contexts have ended.
// Further accesses wait while there are many, so retrying on a stopped owner makes neither side grow.
type abandonedAnswers struct {
	mu      sync.Mutex // guards the rest
	pending []abandonedAnswer
	// fault is what the answer to a flush said of the puts before it. The owner says that only once.
	fault error
}

type abandonedAnswer struct {
	receive *engine.Request
	verb    verb
}

// maxAbandoned can be passed by the accesses that are under way at once, and by no more.
const maxAbandoned = 16

func (a *abandonedAnswers) add(receive *engine.Request, verb verb) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.pending = append(a.pending, abandonedAnswer{receive, verb})
}

// awaitSlot returns nil once another access may begin.
func (a *abandonedAnswers) awaitSlot(ctx context.Context) error {
	for ctx.Err() == nil {
		oldest := a.oldestIfFull()
		if oldest == nil {
			return nil
		}
		_, _ = oldest.Wait(ctx)
	}
	return ctx.Err()
}

func (a *abandonedAnswers) oldestIfFull() *engine.Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.forgetAnsweredLocked(); len(a.pending) < maxAbandoned {
		return nil
	}
	return a.pending[0].receive
}

// takeFault follows the answer to a flush, which comes behind those to all earlier ones.
func (a *abandonedAnswers) takeFault() (fault error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.forgetAnsweredLocked()
	fault, a.fault = a.fault, nil
	return fault
}

func (a *abandonedAnswers) forgetAnsweredLocked() {
	a.pending = slices.DeleteFunc(a.pending, func(answer abandonedAnswer) bool {
		_, done, err := answer.receive.Peek()
		if answer.verb == confirm && errors.Is(accessFailure(err), ErrOutOfBounds) {
			a.fault = ErrOutOfBounds
		}
		return done
	})
}
