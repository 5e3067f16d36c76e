package core

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Dup returns a communicator that shares c's group. s is a call with no root and no count, with the rest of what the ranks must agree on.
func (c *Comm) Dup(ctx context.Context, s coll.Signature) (*Comm, error) {
	s.Root, s.Count = coll.None, coll.None
	return c.derive(ctx, &coll.Call{Signature: s}, noColor, func() group { return c.group })
}

// StartDup is Dup that does not block. The child may be used once the request has succeeded.
// If that fails, the caller must revoke the child, which other ranks may have got, and free it.
func (c *Comm) StartDup() (child *Comm, _ *engine.Request, err error) {
	c.order.Lock()
	defer c.order.Unlock()
	c.children++
	if child, err = c.rt.openComm(c.context.child(c.children, noColor)); err != nil {
		return nil, nil, c.Explain("Dup", Undefined, err)
	}
	child.join(c.group)
	return child, c.Start(&coll.Call{Signature: coll.Signature{Kind: coll.Dup, Root: coll.None, Count: coll.None}}), nil
}

// Split returns a communicator of the ranks that pass the same color, ordered by key and then by rank. Undefined gives nil.
func (c *Comm) Split(ctx context.Context, color, key int) (*Comm, error) {
	type choice struct{ color, key int64 }
	mine, all := []choice{{int64(color), int64(key)}}, make([]choice, c.Size())
	call := &coll.Call{Signature: coll.Signature{Kind: coll.Split, Root: coll.None}, Send: elem.Bytes(mine), Recv: elem.Bytes(all)}
	return c.derive(ctx, call, color, func() group {
		if color == Undefined {
			return group{}
		}
		ranks := c.ranksWhere(func(rank int) bool { return all[rank].color == int64(color) })
		slices.SortStableFunc(ranks, func(a, b int) int { return cmp.Compare(all[a].key, all[b].key) })
		return c.subgroup(ranks)
	})
}

// SplitHost returns a communicator of the ranks that are on this host.
func (c *Comm) SplitHost(ctx context.Context) (*Comm, error) {
	return c.Partition(ctx, coll.Signature{Kind: coll.SplitHost}, c.ranksOnHost(c.rt.self.Host))
}

// Host returns a number that only the ranks of this host share. It is not negative.
func (c *Comm) Host() int { return c.rt.self.Host }

// OnOneHost reports whether every rank is on this host.
func (c *Comm) OnOneHost() bool { return len(c.ranksOnHost(c.rt.self.Host)) == c.Size() }

// Partition is Split where each rank knows the ranks of its part already. s is a call with no root.
func (c *Comm) Partition(ctx context.Context, s coll.Signature, ranks []int) (*Comm, error) {
	s.Root = coll.None
	return c.derive(ctx, &coll.Call{Signature: s}, ranks[0], func() group { return c.subgroup(ranks) })
}

// derive makes a communicator through a call that no rank finishes before all have
// begun. So each has opened the new context before any can send on it.
func (c *Comm) derive(ctx context.Context, call *coll.Call, color int, groupOf func() group) (*Comm, error) {
	if t := c.Tracer(); t != nil {
		defer t.collective(ctx, 0).End()
	}
	c.order.Lock()
	c.children++
	child, err := c.rt.openComm(c.context.child(c.children, color))
	if err != nil {
		c.order.Unlock()
		return nil, c.Explain(call.Kind.String(), Undefined, err)
	}
	if err = c.team.RunAndUnlock(ctx, call, &c.order); err == nil {
		if g := groupOf(); g.members != nil {
			child.join(g)
			return child, nil
		}
	} else if !c.freed.Load() {
		// The call may have worked on other ranks, which must not wait for this one.
		child.join(c.group)
		child.team.Revoke(fmt.Sprintf("the %v that made it failed on world rank %d", call.Kind, c.rt.self.Rank))
	}
	child.Free()
	return nil, err
}
