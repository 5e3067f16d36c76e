package core

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/agree"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// The flags of a vote. A decision holds those that every survivor has set, so it also tells whether all made the same call.
const (
	yes uint8 = 1 << iota
	inAgree
	inShrink
	inRepair
)

func yesIf(ok bool) uint8 {
	if ok {
		return yes
	}
	return 0
}

// Agree returns the AND of ok over the ranks that survive.
func (c *Comm) Agree(ctx context.Context, ok bool) (bool, error) {
	all, _, err := c.AgreeOnDeaths(ctx, ok)
	return all, err
}

// AgreeOnDeaths is Agree that also gives every rank the same list of the dead.
func (c *Comm) AgreeOnDeaths(ctx context.Context, ok bool) (all bool, dead []int, err error) {
	in, err := c.vote(coll.Agree, inAgree|yesIf(ok), nil)
	if err != nil {
		return false, nil, err
	}
	decision, err := c.decide(ctx, coll.Agree, in)
	return decision.Flags&yes != 0, decision.Dead, err
}

// Shrink returns a communicator of the ranks that survive.
func (c *Comm) Shrink(ctx context.Context) (*Comm, error) {
	var child *Comm
	var openErr error
	in, err := c.vote(coll.Shrink, inShrink, func(number uint64) {
		child, openErr = c.rt.openComm(c.context.shrunk(number))
	})
	if err != nil {
		return nil, err
	}
	if openErr != nil {
		return nil, c.Explain("Shrink", Undefined, openErr)
	}
	decision, err := c.decide(ctx, coll.Shrink, in)
	if err != nil {
		// The vote stands, so the others may yet get the communicator.
		in.afterEnd(func() {
			if decision, state, _ := in.await(context.Background()); state == agree.Decided && decision.Flags&inShrink != 0 {
				child.join(c.survivors(decision))
				child.team.Revoke("a rank cancelled the Shrink that made it")
			}
			child.Free()
		})
		return nil, err
	}
	child.join(c.survivors(decision))
	return child, nil
}

// afterEnd runs f on a goroutine of its own once the instance has ended. Until then it takes none.
func (in *instance) afterEnd(f func()) {
	in.request.OnDone(func(engine.Status, error) { go f() })
}

func (c *Comm) survivors(d agree.Decision) group {
	return c.subgroup(c.ranksWhere(func(rank int) bool {
		_, died := slices.BinarySearch(d.Dead, rank)
		return !died
	}))
}

func (c *Comm) vote(kind coll.Kind, flags uint8, prepare func(number uint64)) (*instance, error) {
	c.order.Lock()
	defer c.order.Unlock()
	if c.team.Pass(kind); kind != coll.Agree {
		c.recovering.Store(true)
	}
	if in := c.agreements.vote(flags, prepare); in != nil {
		return in, nil
	}
	return nil, c.Fail(Finalized, kind.String(), closedText)
}

func (c *Comm) decide(ctx context.Context, kind coll.Kind, in *instance) (agree.Decision, error) {
	if t := c.Tracer(); t != nil {
		defer t.collective(ctx, 0).End()
	}
	return c.awaitDecision(ctx, kind, in)
}

func (c *Comm) awaitDecision(ctx context.Context, kind coll.Kind, in *instance) (agree.Decision, error) {
	decision, state, err := in.await(ctx)
	switch {
	case err != nil && ctx.Err() != nil:
		err = c.explainCollective(coll.Signature{Kind: kind}, c.team.Cancel(ctx.Err()))
	case err != nil:
		err = c.Explain(kind.String(), Undefined, err)
	case state == agree.Abandoned:
		detail := "a rank has entered Finalize, or freed the communicator, without calling " + kind.String()
		c.team.FailFinalized(detail)
		err = c.Fail(Finalized, kind.String(), detail)
	case decision.Flags&(inAgree|inShrink|inRepair) == 0:
		const detail = "they did not all call the same one of Agree, Shrink and Repair"
		c.team.Revoke(detail)
		err = c.explainCollective(coll.Signature{Kind: kind}, &coll.Fault{Cause: coll.Mismatch, Detail: detail})
	}
	return decision, err
}
