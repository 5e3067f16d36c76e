package mpi

import (
	"context"
	"time"

	"github.com/gorun-mpi/gorun/internal/agree"
)

// leave is the part of Finalize that takes the other ranks.
func (p *process) leave(ctx context.Context) (mismatch string, err error) {
	if t := p.world.tape(); t != nil {
		defer t.Begin().End()
	}
	leftovers := p.worker.Leftovers()
	if mismatch, err = p.settle(ctx); err != nil {
		return "", err
	}
	p.links.departed.Store(true)
	p.warnOfLeftovers(leftovers, p.worker.Leftovers())
	return mismatch, p.worker.Shutdown(ctx)
}

// settle returns once the job is quiet, with the description of any mismatch that went unreported.
//
// In each round a rank waits for all that it has sent to be delivered and handled,
// and then the living ranks vote. If none has sent an active message since the round
// before, and none has died, no handler is running, and so nothing more can be sent.
func (p *process) settle(ctx context.Context) (mismatch string, err error) {
	p.election.closeAllBut(p.closing)
	if err := p.hub.Idle(ctx); err != nil {
		return "", err
	}
	p.worker.Drain()
	p.tellTypeNames(ctx)
	var sentBefore uint64
	var deadBefore int
	for round := 0; ; round++ {
		// The first vote shows that every rank has made its last call, and that what it sent is here.
		if round == 1 {
			mismatch = p.hub.Confirm(ctx)
		}
		if round > 0 {
			if err := p.awaitHandlers(ctx); err != nil {
				return "", err
			}
		}
		sent, err := p.worker.Settle(ctx)
		if err != nil {
			return "", err
		}
		quiet := sent == sentBefore && (round > 0 || !p.hub.Unconfirmed())
		decision, state, err := p.closing.vote(quiet, nil).await(ctx)
		if err != nil || state == agree.Deserted || decision.OK && len(decision.Dead) == deadBefore {
			return mismatch, err
		}
		sentBefore, deadBefore = sent, len(decision.Dead)
	}
}

// awaitHandlers covers the messages whose sender cannot wait for them: it has died, or freed their communicator.
func (p *process) awaitHandlers(ctx context.Context) error {
	for p.worker.Leftovers().Running > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Millisecond):
		}
		if p.closed.Load() {
			break
		}
	}
	return nil
}
