package core

import (
	"context"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
)

// Exchange carries out a call that has [coll.Sparse] arguments. If some rank's destinations are bad,
// the call fails on every rank, and c can still be used.
func (c *Comm) Exchange(ctx context.Context, call *coll.Call) error {
	misuse := c.checkDests(call)
	if err := c.Run(ctx, call); err != nil && misuse == nil {
		return err
	}
	return c.refusal(call, misuse)
}

// Graph returns a communicator that shares c's group, and this rank's edges in it. Bad destinations fail it as they do an Exchange.
func (c *Comm) Graph(ctx context.Context, dests []int) (*Comm, *coll.Neighbours, error) {
	var sources []int
	sparse := &coll.Sparse{Dests: slices.Clone(dests)}
	call := &coll.Call{Signature: coll.Signature{Kind: coll.Graph, Root: coll.None, Count: coll.None}, Unit: 1}
	call.Uneven = &coll.Uneven{Send: make([]coll.Block, len(dests)), Sparse: sparse, Allocate: func(source, _ int) []byte {
		sources = append(sources, source)
		return nil
	}}
	misuse := c.checkDests(call)
	child, err := c.derive(ctx, call, noColor, func() group {
		if len(sparse.Refused) > 0 {
			return group{}
		}
		return c.group
	})
	if err == nil || misuse != nil {
		err = c.refusal(call, misuse)
	}
	if err != nil {
		return nil, nil, err
	}
	return child, coll.NewNeighbours(c.rank, sparse.Dests, sources), nil
}

// checkDests makes the call a refusal if it returns an error.
func (c *Comm) checkDests(call *coll.Call) error {
	s := call.Uneven.Sparse
	ranks := slices.DeleteFunc(append(make([]int, 0, 32), s.Dests...), func(rank int) bool { return rank == ProcNull })
	err := c.checkRanks(call.Kind.String(), ranks)
	s.Refuse = err != nil
	return err
}

// refusal returns this rank's own misuse, or else the error for another's, or nil.
func (c *Comm) refusal(call *coll.Call, misuse error) error {
	refused := call.Uneven.Sparse.Refused
	if misuse != nil || len(refused) == 0 {
		return misuse
	}
	return c.Fail(BadArgument, call.Kind.String(), fmt.Sprintf("rank %d named a destination that does not exist, or one twice", slices.Min(refused)))
}
