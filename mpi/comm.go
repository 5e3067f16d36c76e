package mpi

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
)

const (
	// AnySource receives from any rank.
	AnySource = -1
	// AnyTag receives any tag.
	AnyTag = -1
	// ProcNull is a rank that is not there: sending to it and receiving from it succeed at once.
	ProcNull = -2
	// Undefined stands for no color, no index or no rank.
	Undefined = -3
)

// A Comm is a communicator: some ranks, numbered from 0, and a space in which their messages match.
type Comm core.Comm

func (c *Comm) core() *core.Comm { return (*core.Comm)(c) }

func asComm(c *core.Comm, err error) (*Comm, error) { return (*Comm)(c), err }

// Rank returns this rank's number in c, or [Undefined] if c is nil.
func (c *Comm) Rank() int {
	if c.Size() == 0 {
		return Undefined
	}
	return c.core().Rank()
}

// Size returns how many ranks c has, or 0 if c is nil.
func (c *Comm) Size() int { return c.core().Size() }

// WorldRank returns the world's number for a rank of c, or [Undefined] if there is no such rank. ProcNull stays ProcNull.
func (c *Comm) WorldRank(rank int) int { return c.core().WorldRank(rank) }

// Dup returns a communicator with the same ranks, whose messages match none of c's. It is collective.
func (c *Comm) Dup(ctx context.Context) (*Comm, error) {
	if err := c.check(ctx, "Dup"); err != nil {
		return nil, err
	}
	return asComm(c.core().Dup(ctx, coll.Signature{Kind: coll.Dup}))
}

// Split returns a communicator of the ranks that pass the same color, which is 0 or
// more, ordered by key and then by rank. The color [Undefined] gives nil. It is collective.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	if color < 0 && color != Undefined {
		return nil, c.misuse("Split", "the color is %d, but must be 0 or more, or Undefined", color)
	}
	if err := c.check(ctx, "Split"); err != nil {
		return nil, err
	}
	return asComm(c.core().Split(ctx, color, key))
}

// SplitHost returns a communicator of the ranks that are on this host, in their order. It is collective.
func (c *Comm) SplitHost(ctx context.Context) (*Comm, error) {
	if err := c.check(ctx, "SplitHost"); err != nil {
		return nil, err
	}
	return asComm(c.core().SplitHost(ctx))
}

// Subset returns a communicator of these ranks of c, in this order. Only they call it, so it takes no turn among c's
// collectives, and needs no other rank to be alive. Calls with the same list match in order, and different lists
// may run at once. A list with a repeat, or without the caller, gives [ErrArgument].
//
// Cancelling it does not revoke c. But the call still counts, so that no member waits for ever: the call that matches it
// on each other member gives [ErrRevoked], or returns a communicator that is then revoked. The members' next calls match again.
func (c *Comm) Subset(ctx context.Context, ranks []int) (*Comm, error) {
	if err := c.check(ctx, "Subset"); err != nil {
		return nil, err
	}
	return asComm(c.core().Subset(ctx, ranks))
}

// Free gives c up on this rank alone. Posted operations complete, no handler starts,
// and later calls give [ErrFinalized]. The world can still be finalized.
func (c *Comm) Free() {
	if c.Size() > 0 {
		c.core().Free()
	}
}
