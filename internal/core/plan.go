package core

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Plan is an [engine.Plan] among ranks. It has a communicator of its own, so its messages meet no others,
// and it is a [Dependent] of the one that it was made on.
type Plan struct {
	parent, comm *Comm
	steps        *engine.Plan
	partners     []Partner
}

// A Partner is a rank that a plan sends one message in each step, and receives one from. Both are Count elements long.
type Partner struct {
	Rank, Count int
	Send, Recv  *datatype.Sequence
}

// NewPlan makes a plan's communicator through a collective that gathers from all ranks. [Plan.Set] or [Plan.Close] follows.
func (c *Comm) NewPlan(ctx context.Context, gather *coll.Call) (*Plan, error) {
	comm, err := c.derive(ctx, gather, noColor, func() group { return c.group })
	if err != nil {
		return nil, err
	}
	return &Plan{parent: c, comm: comm}, nil
}

// Set says what each step does: a rank's partners are other ranks, and it copies from to to by itself. call names the steps.
func (p *Plan) Set(call string, kind elem.Type, partners []Partner, from, to *datatype.Sequence) error {
	c, config := p.comm, engine.PlanConfig{Call: call, From: from, To: to}
	for _, partner := range partners {
		ep, err := c.Endpoint(partner.Rank)
		if err != nil {
			return c.Explain(call, partner.Rank, err)
		}
		config.Peers = append(config.Peers, engine.PlanPeer{
			Endpoint: ep, Send: partner.Send, Recv: partner.Recv,
			Envelope: c.Envelope(0, kind, partner.Count), Want: Wanted(partner.Rank, 0, kind, partner.Count),
		})
	}
	p.partners, p.steps = partners, c.channel.NewPlan(config)
	if c.Attach(p, p.parent); p.parent.Revoked() { // perhaps before the plan was listed
		p.Revoke()
	}
	return nil
}

// Start begins a step on memory that holds all the blocks.
func (p *Plan) Start(memory []byte) *engine.Request {
	t := p.comm.Tracer()
	if t == nil {
		return p.steps.Start(memory)
	}
	span := t.Begin()
	for _, partner := range p.partners {
		span.Moved(partner.Send.Size())
		p.comm.noteTraffic(p.comm.rank, partner.Rank, partner.Send.Size())
	}
	return t.started(span, p.steps.Start(memory))
}

// Revoke fails pending and later steps, for the reason that the parent was revoked.
func (p *Plan) Revoke() { p.comm.RevokeWith(p.parent) }

// Close frees the plan on this rank. Pending steps go on, and the parent's revocation still fails them.
func (p *Plan) Close() {
	p.comm.Free()
	if p.steps != nil {
		p.steps.WhenIdle(func() { p.comm.Detach(p, p.parent) })
	}
}

// Watch does nothing, since the worker sees all of a plan's progress.
func (*Plan) Watch() {}
