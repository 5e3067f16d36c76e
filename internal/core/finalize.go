package core

import (
	"context"
	"errors"
	"time"

	"github.com/gorun-mpi/gorun/internal/agree"
)

// Abort ends the whole job with this exit status.
func (c *Comm) Abort(code int) {
	// Only a rank that is a goroutine gets to run this.
	defer c.rt.close()
	c.rt.job.Abort(code, "")
}

// Finalizing reports whether this rank has entered Finalize.
func (c *Comm) Finalizing() bool { return c.rt.finalizing.Load() }

// Finalize ends this rank's part in the job.
func (c *Comm) Finalize(ctx context.Context) error {
	rt := c.rt
	if c != rt.world {
		return c.Fail(BadArgument, "Finalize", "this is not the world; use Free on other communicators")
	}
	if rt.finalizing.Swap(true) {
		return c.Fail(Finalized, "Finalize", "it was called before")
	}
	mismatch, err := rt.finalize(ctx)
	rt.close()
	if err != nil {
		rt.job.Close()
		return c.Explain("Finalize", Undefined, err)
	}
	rt.worker.Heap().Unmap()
	if mismatch != "" {
		err = c.Fail(Mismatch, "Finalize", "ranks disagreed: "+mismatch)
	}
	return errors.Join(err, rt.job.Finalize())
}

// finalize is the part of Finalize that takes the other ranks.
func (rt *Runtime) finalize(ctx context.Context) (mismatch string, err error) {
	if t := rt.world.Tracer(); t != nil {
		defer t.Begin().End()
	}
	leftovers := rt.worker.Leftovers()
	if mismatch, err = rt.quiesce(ctx); err != nil {
		return "", err
	}
	rt.departed.Store(true)
	rt.warnOfLeftovers(leftovers, rt.worker.Leftovers())
	return mismatch, rt.worker.Shutdown(ctx)
}

// quiesce returns once the job is quiet, with the description of any mismatch that went unreported.
//
// In each round a rank waits for all that it has sent to be delivered and handled,
// and then the living ranks vote. If none has sent an active message since the round
// before, and none has died, no handler is running, and so nothing more can be sent.
func (rt *Runtime) quiesce(ctx context.Context) (mismatch string, err error) {
	rt.agreements.closeAllBut(rt.closing)
	if err := rt.hub.Idle(ctx); err != nil {
		return "", err
	}
	rt.worker.Drain()
	rt.tellTypeNames(ctx)
	var sentBefore uint64
	var deadBefore int
	for round := 0; ; round++ {
		// The first vote shows that every rank has made its last call, and that what it sent is here.
		if round == 1 {
			mismatch = rt.hub.Confirm(ctx)
		}
		if round > 0 {
			if err := rt.awaitHandlers(ctx); err != nil {
				return "", err
			}
		}
		sent, err := rt.worker.Settle(ctx)
		if err != nil {
			return "", err
		}
		quiet := sent == sentBefore && (round > 0 || !rt.hub.Unconfirmed())
		decision, state, err := rt.closing.vote(yesIf(quiet), nil).await(ctx)
		if err != nil || state == agree.Abandoned || decision.Flags == yes && len(decision.Dead) == deadBefore {
			return mismatch, err
		}
		sentBefore, deadBefore = sent, len(decision.Dead)
	}
}

// awaitHandlers covers the messages whose sender cannot wait for them: it has died, or freed their communicator.
func (rt *Runtime) awaitHandlers(ctx context.Context) error {
	for rt.worker.Leftovers().Running > 0 {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Millisecond):
		}
		if rt.closed.Load() {
			break
		}
	}
	return nil
}
