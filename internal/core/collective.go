package core

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Run carries out a collective.
func (c *Comm) Run(ctx context.Context, call *coll.Call) error {
	if t := c.Tracer(); t != nil {
		defer t.collective(ctx, call.Bytes()).End()
	}
	return c.team.Run(ctx, call)
}

// Start begins a collective that goes on by itself.
func (c *Comm) Start(call *coll.Call) *engine.Request {
	if t := c.Tracer(); t != nil {
		span := t.collective(context.Background(), call.Bytes())
		return t.started(span, c.team.Start(call))
	}
	return c.team.Start(call)
}

// AllgatherBytes returns what each rank has passed, of whatever length.
func (c *Comm) AllgatherBytes(ctx context.Context, mine []byte) ([][]byte, error) {
	all := make([][]byte, c.Size())
	call := coll.Call{Signature: coll.Signature{Kind: coll.Allgatherv, Root: coll.None, Count: coll.None, Type: elem.Of[byte]()}, Unit: 1}
	call.Uneven = &coll.Uneven{
		Send: []coll.Block{{Bytes: mine, Count: len(mine)}},
		Recv: slices.Repeat([]coll.Block{{Count: coll.None}}, len(all)),
		Allocate: func(rank, count int) []byte {
			all[rank] = make([]byte, count)
			return all[rank]
		},
	}
	return all, c.Run(ctx, &call)
}
