package core

import (
	"context"
	"errors"
	"time"

	"github.com/gorun-mpi/gorun/internal/agree"
)

// Abort ends the whole job with this exit status.
func (c *Comm) Abort(code int) { c.AbortBecause(code, "") }

// AbortBecause is Abort with a reason to show the user. In a job that survives, a reason makes it only this rank's death.
func (c *Comm) AbortBecause(code int, reason string) {
	// Only a rank that is a goroutine gets to run this.
	defer c.rt.close()
	c.rt.job.Abort(code, reason)
}

// Finalizing reports whether this rank has entered Finalize.
func (c *Comm) Finalizing() bool { return c.rt.finalizing.Load() }

// Finalize ends this rank's part in the job.
func (c *Comm) Finalize(ctx context.Context) error {
	rt := c.rt
	if !c.isWorld.Load() {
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
	if !rt.config.KeepMemory {
		rt.worker.Heap().Unmap()
	}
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
// The living ranks vote, on all communicators at once, and a death also calls for another round.
func (rt *Runtime) quiesce(ctx context.Context) (mismatch string, err error) {
	rt.agreements.closeAll()
	if err := rt.admissions.await(ctx); err != nil {
		return "", err
	}
	if err := rt.hub.Idle(ctx); err != nil {
		return "", err
	}
	rt.worker.Drain()
	rt.tellTypeNames(ctx)
	settle := func(round int) (sent uint64, err error) {
		// The first vote shows that every rank has made its last call, and that what it sent is here.
		if round == 1 {
			mismatch = rt.hub.Confirm(ctx)
		}
		if round > 0 {
			if err := rt.awaitHandlers(ctx); err != nil {
				return 0, err
			}
		}
		for _, b := range rt.dependents.batchers() {
			b.Flush()
		}
		return rt.worker.Settle(ctx)
	}
	dead := 0
	vote := func(round int, still bool) (quiet bool, err error) {
		decision, state, err := rt.closing.vote(yesIf(still && (round > 0 || !rt.hub.Unconfirmed())), nil).await(ctx)
		quiet = state == agree.Abandoned || decision.Flags == yes && len(decision.Dead) == dead
		dead = len(decision.Dead)
		return quiet, err
	}
	_, err = untilQuiet(settle, vote)
	return mismatch, err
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
