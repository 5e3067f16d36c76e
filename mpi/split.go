package mpi

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Dup returns a communicator with the same ranks, whose messages match none of c's. It is collective.
func (c *Comm) Dup(ctx context.Context) (*Comm, error) {
	return c.dup(ctx, coll.Signature{Kind: coll.Dup})
}

// dup is Dup for a call that has no root and no count, with the rest of what the ranks must agree on.
func (c *Comm) dup(ctx context.Context, s coll.Signature) (*Comm, error) {
	s.Root, s.Count = coll.None, coll.None
	return c.derive(ctx, &coll.Call{Signature: s}, func() group { return c.group })
}

// Split returns a communicator of the ranks that pass the same color, which is 0 or
// more, ordered by key and then by rank. The color [Undefined] gives nil. It is collective.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	if color < 0 && color != Undefined {
		return nil, c.misuse("Split", "the color is %d, but must be 0 or more, or Undefined", color)
	}
	type choice struct{ color, key int64 }
	mine, all := []choice{{int64(color), int64(key)}}, make([]choice, c.Size())
	call := &coll.Call{Signature: coll.Signature{Kind: coll.Split, Root: coll.None}, Send: elem.Bytes(mine), Recv: elem.Bytes(all)}
	return c.derive(ctx, call, func() group {
		if color == Undefined {
			return group{}
		}
		ranks := c.ranksWhere(func(rank int) bool { return all[rank].color == int64(color) })
		slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(all[a].key, all[b].key) })
		return c.subgroup(ranks)
	})
}

// SplitHost returns a communicator of the ranks that are on this host, in their order. It is collective.
func (c *Comm) SplitHost(ctx context.Context) (*Comm, error) {
	return c.derive(ctx, &coll.Call{Signature: coll.Signature{Kind: coll.SplitHost, Root: coll.None}}, func() group {
		members := c.process.members
		here := members[c.process.rank].Host
		return c.subgroup(c.ranksWhere(func(rank int) bool { return members[c.worldRanks[rank]].Host == here }))
	})
}

// derive makes a communicator through a call that no rank finishes before all have
// begun. So each has opened the new context before any can send on it.
func (c *Comm) derive(ctx context.Context, call *coll.Call, groupOf func() group) (*Comm, error) {
	if err := c.check(ctx, call.Kind.String()); err != nil {
		return nil, err
	}
	if t := c.tape(); t != nil {
		defer t.collective(ctx, 0).End()
	}
	c.order.Lock()
	c.children++
	// The ranks of a Split share a context, which is safe since no two of its parts meet.
	child, err := c.process.openComm(coll.Hash(c.context, c.children) &^ 1)
	if err != nil {
		c.order.Unlock()
		return nil, c.explain(call.Kind.String(), Undefined, err)
	}
	if err = c.team.RunAndUnlock(ctx, call, &c.order); err == nil {
		if g := groupOf(); g.members != nil {
			child.join(g)
			return child, nil
		}
	} else if !c.freed.Load() {
		// The call may have worked on other ranks, which must not wait for this one.
		child.join(c.group)
		child.team.Revoke(fmt.Sprintf("the %v that made it failed on world rank %d", call.Kind, c.process.rank))
	}
	child.Free()
	return nil, err
}

func (c *Comm) ranksWhere(wanted func(rank int) bool) (ranks []int) {
	for rank := range c.worldRanks {
		if wanted(rank) {
			ranks = append(ranks, rank)
		}
	}
	return ranks
}

// subgroup returns the group of these ranks of c, among which is this one.
func (c *Comm) subgroup(ranks []int) group {
	worldRanks := make([]int, len(ranks))
	for i, rank := range ranks {
		worldRanks[i] = c.worldRanks[rank]
	}
	return c.process.newGroup(worldRanks, slices.Index(ranks, c.rank))
}
