package core

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/agree"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/rankmap"
	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/report"
	"github.com/gorun-mpi/gorun/internal/roster"
)

// Repair and Grow bring newcomers in by three steps, each of which ends alike on every living rank.
//
//  1. The ranks of the old communicator vote, and so agree on what to ask.
//  2. The job starts or picks the newcomers, and names the processes of the new world.
//  3. All of those vote, newcomers too. After that each has the context open, and knows all the others.

const incompleteText = "the communicator lacks a living rank of the job; call it on the latest world, or on what Shrink has made of that"

// Repair returns a world in which a new process stands for each dead rank of c.
func (c *Comm) Repair(ctx context.Context) (*Comm, error) {
	if t := c.Tracer(); t != nil {
		defer t.Begin().End()
	}
	a := c.newAdmission(coll.Repair)
	in, err := c.vote(coll.Repair, inRepair|yesIf(c.holdsAllLiving()), func(number uint64) { a.open(c.context.shrunk(number)) })
	return a.await(ctx, func() (*Comm, error) {
		if err != nil {
			return nil, err
		}
		switch decision, err := c.awaitDecision(context.Background(), coll.Repair, in); {
		case err != nil:
			return nil, err
		case decision.Flags&yes == 0:
			return nil, c.Fail(BadArgument, "Repair", incompleteText)
		case len(decision.Dead) == 0 && a.err == nil:
			a.world.join(c.group)
			return a.world, nil
		default:
			return a.admit(decision.Dead)
		}
	})
}

// Grow returns a world of c's ranks and those that wait to join, or c if none does.
func (c *Comm) Grow(ctx context.Context) (*Comm, error) {
	if t := c.Tracer(); t != nil {
		var span *record.Span
		ctx, span = t.Compound(ctx)
		defer span.End()
	}
	// The vote has a series of its own. So a rank on which the collective fails can go on to Repair, while another votes.
	type news struct{ joinersWait, incomplete bool }
	mine, all := []news{{c.rt.job.JoinersWait(), !c.holdsAllLiving()}}, make([]news, c.Size())
	c.order.Lock()
	c.children++
	id := c.context.child(c.children, noColor)
	votes := c.rt.agreements.openSeries(id.beforeAdmission(), c)
	defer votes.close()
	call := &coll.Call{Signature: coll.Signature{Kind: coll.Grow, Root: coll.None}, Send: elem.Bytes(mine), Recv: elem.Bytes(all)}
	switch err := c.team.RunAndUnlock(ctx, call, &c.order); {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(all, func(n news) bool { return n.incomplete }):
		return nil, c.Fail(BadArgument, "Grow", incompleteText)
	case !slices.ContainsFunc(all, func(n news) bool { return n.joinersWait }):
		c.isWorld.Store(true)
		return c, nil
	}

	a := c.newAdmission(coll.Grow)
	in := votes.vote(yes, func(uint64) { a.open(id) })
	return a.await(ctx, func() (*Comm, error) {
		if in == nil {
			return nil, c.Fail(Finalized, "Grow", closedText)
		}
		switch decision, state, err := in.await(context.Background()); {
		case err != nil:
			return nil, c.Explain("Grow", Undefined, err)
		case state == agree.Decided && len(decision.Dead) == 0:
			return a.admit(nil)
		case len(c.Failed()) > 0:
			return nil, c.Explain("Grow", Undefined, c.Ended(c.Failed()[0]))
		default:
			c.team.Revoke("Grow failed on some rank")
			return nil, c.explainCollective(call.Signature, c.team.Fault())
		}
	})
}

// Newcomer reports that this process came in by Repair or Grow.
func (c *Comm) Newcomer() bool { return c.rt.newcomer }

func (c *Comm) holdsAllLiving() bool {
	latest := c.rt.closing.voters()
	return len(latest.ranksWhere(func(rank int) bool {
		p := latest.process(rank)
		return c.rankOf(p) == Undefined && c.rt.processes.stateOf(p) != dead
	})) == 0
}

// An admission is one rank's part in making a new world. It goes on to its end whether or not anybody waits for it.
type admission struct {
	rt     *Runtime
	parent *Comm // nil in a newcomer
	kind   coll.Kind
	// request is completed at the end.
	request *engine.Request

	world *Comm
	votes *series // for the third step
	err   error   // from opening those
}

// admissions are those under way. Finalize waits for them, since they bear on who takes part in it.
type admissions struct {
	mu      sync.Mutex // guards what follows
	pending []*admission
	// worlds is the number of the latest.
	worlds int
}

func (c *Comm) newAdmission(kind coll.Kind) *admission {
	a := &admission{rt: c.rt, parent: c, kind: kind, request: c.rt.agreements.channel.NewRequest(race.Claim{})}
	all := &c.rt.admissions
	all.mu.Lock()
	defer all.mu.Unlock()
	all.pending = append(all.pending, a)
	return a
}

// open comes before any other rank can use the context.
func (a *admission) open(id contextID) {
	if a.world, a.err = a.rt.openComm(id); a.err == nil {
		a.world.isWorld.Store(true)
		a.votes = a.rt.agreements.openLastingSeries(id.afterAdmission(), a.world)
	}
}

// await runs the steps on a goroutine. If ctx ends first, the others may still get the world, and so it is revoked.
func (a *admission) await(ctx context.Context, steps func() (*Comm, error)) (*Comm, error) {
	var (
		result  *Comm
		err     error
		settled atomic.Bool // by whichever comes first: the end of the steps, or of ctx
	)
	go func() {
		result, err = steps()
		cancelled := settled.Swap(true)
		if a.world != nil {
			if a.votes.close(); result == a.world && cancelled {
				a.world.team.Revoke(fmt.Sprintf("a rank cancelled the %v that made it", a.kind))
			}
			if result != a.world || cancelled {
				a.world.Free()
			}
		}
		a.end()
	}()
	if _, stopped := a.request.Wait(ctx); stopped != nil && !settled.Swap(true) {
		if ctx.Err() == nil {
			return nil, a.parent.Explain(a.kind.String(), Undefined, stopped)
		}
		return nil, a.parent.explainCollective(coll.Signature{Kind: a.kind}, a.parent.team.Cancel(ctx.Err()))
	}
	return result, err
}

func (a *admission) end() {
	all := &a.rt.admissions
	all.mu.Lock()
	all.pending = slices.DeleteFunc(all.pending, func(other *admission) bool { return other == a })
	all.mu.Unlock()
	a.request.Complete(engine.Status{}, nil)
}

// admit is the second and third steps. With no dead ranks to replace, it asks for joiners.
func (a *admission) admit(dead []int) (*Comm, error) {
	c, call := a.parent, a.kind.String()
	if a.err != nil {
		return nil, c.Explain(call, Undefined, a.err)
	}
	request := roster.Request{Context: uint64(a.world.context), Dead: dead}
	for rank := range c.Size() {
		request.IDs = append(request.IDs, c.process(rank).ID)
	}
	switch answer, err := a.rt.job.Admit(request); {
	case err != nil:
		return nil, c.Fail(Finalized, call, closedText)
	case answer.Refusal == roster.Incomplete:
		return nil, c.Fail(BadArgument, call, incompleteText)
	case answer.Refusal == roster.TooFewSpare:
		return nil, c.Fail(RankFailed, call, fmt.Sprintf("%s died, and the job has %d replacements left; start it with gorun -respawn N, or Shrink",
			report.RankList(dead), answer.Spare))
	case answer.Number == 0: // the joiners have gone again
		c.isWorld.Store(true)
		return c, nil
	default:
		a.join(answer)
	}
	if err := a.meet(context.Background()); err != nil {
		return nil, c.Explain(call, Undefined, err)
	}
	return a.world, nil
}

// join gives the new world its processes, and makes it the one that votes in Finalize.
func (a *admission) join(w bootstrap.World) {
	rt := a.rt
	a.world.join(rt.newGroup(rankmap.Of(rt.learn(w.Members))))
	rt.admissions.mu.Lock()
	defer rt.admissions.mu.Unlock()
	if w.Number > rt.admissions.worlds {
		rt.admissions.worlds = w.Number
		rt.closing.setVoters(a.world)
	}
}

// meet is the third step.
func (a *admission) meet(ctx context.Context) error {
	_, _, err := a.votes.vote(yes, nil).await(ctx)
	return err
}

// enter gives a newcomer its first world, which it must then meet.
func (rt *Runtime) enter(ctx context.Context) (*admission, error) {
	w, err := rt.job.Enter(ctx, rt.address())
	if err != nil {
		return nil, fmt.Errorf("waiting to be admitted: %w", err)
	}
	a := &admission{rt: rt}
	if a.open(contextID(w.Context)); a.err != nil {
		return nil, a.err
	}
	a.join(w)
	rt.world = a.world
	return a, nil
}

// await waits for every admission.
func (all *admissions) await(ctx context.Context) error {
	all.mu.Lock()
	pending := slices.Clone(all.pending)
	all.mu.Unlock()
	for _, a := range pending {
		if _, err := a.request.Wait(ctx); err != nil {
			return err
		}
	}
	return nil
}
