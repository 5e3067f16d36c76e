package mpi

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// Exchange sends out[r] to rank r, and returns what came, by source. It is collective. No rank need know who will
// send to it, or how much, and a rank's cost is that of its own messages and of a [Comm.Barrier]. If the
// neighbours stay the same from call to call, a [Graph] saves the barrier.
//
// An empty entry arrives as an empty one, a rank may name itself, and what is for [ProcNull] goes nowhere.
// If any rank names one that c lacks, every rank gets [ErrArgument], and c can still be used.
func Exchange[T any](ctx context.Context, c *Comm, out map[int][]T) (map[int][]T, error) {
	var call collective
	if begin[T](&call, c, coll.Exchange, coll.None, coll.None); call.err != nil || ctx == nil {
		return nil, call.runSlow(ctx)
	}
	in := make(map[int][]T)
	u := &coll.Uneven{Send: make([]coll.Block, 0, len(out)), Sparse: &coll.Sparse{Dests: make([]int, 0, len(out))}}
	for dest, block := range out {
		u.Sparse.Dests, u.Send = append(u.Sparse.Dests, dest), append(u.Send, coll.Block{Bytes: elem.Bytes(block), Count: len(block)})
	}
	u.Allocate = func(source, count int) []byte {
		block := make([]T, count)
		in[source] = block
		return elem.Bytes(block)
	}
	call.Uneven = u
	if err := c.core().Exchange(ctx, &call.Call); err != nil {
		return nil, err
	}
	return in, nil
}

// A Graph is a communicator whose ranks keep their neighbours, for [NeighborAlltoallv].
// Functions such as [Send] take its Comm field. On misuse, a method with no error result gives nil.
type Graph struct {
	*Comm
	neighbours *coll.Neighbours
}

// Graph returns a new communicator with c's ranks, in their order. Each names the ranks that it will send to, once
// each, and learns which will send to it. dests may hold the rank itself, and [ProcNull] any number of times.
// Graph is collective, and costs an [Exchange]. If any rank's dests are bad, every rank gets [ErrArgument].
func (c *Comm) Graph(ctx context.Context, dests []int) (*Graph, error) {
	if err := c.check(ctx, "Graph"); err != nil {
		return nil, err
	}
	comm, neighbours, err := c.core().Graph(ctx, dests)
	if err != nil {
		return nil, err
	}
	return &Graph{(*Comm)(comm), neighbours}, nil
}

func (g *Graph) valid() bool { return g != nil && g.neighbours != nil }

// Dests returns the ranks that this one sends to, as it gave them.
func (g *Graph) Dests() []int {
	if !g.valid() {
		return nil
	}
	return append([]int{}, g.neighbours.Dests...)
}

// Sources returns the ranks that send to this one, in ascending order.
func (g *Graph) Sources() []int {
	if !g.valid() {
		return nil
	}
	return append([]int{}, g.neighbours.Sources...)
}

// NeighborAlltoallv is [Alltoallv] among neighbours: send has an entry for each of g.Dests, and recv one for each of
// g.Sources, which is allocated or checked as in [Gatherv]. It is collective, and takes its turn among g's other
// collectives, but a rank sends to and waits for its neighbours alone. recv may share memory with send.
func NeighborAlltoallv[T any](ctx context.Context, g *Graph, send, recv [][]T) error {
	u := spareLists.Get().(*coll.Uneven)
	err := neighborAlltoallv(new(collective), u, g, send, recv).run(ctx)
	clear(u.Send)
	clear(u.Recv)
	*u = coll.Uneven{Send: u.Send, Recv: u.Recv}
	spareLists.Put(u)
	return err
}

// spareLists keeps a loop of blocking calls from allocating.
var spareLists = sync.Pool{New: func() any { return new(coll.Uneven) }}

// IneighborAlltoallv starts a [NeighborAlltoallv].
func IneighborAlltoallv[T any](g *Graph, send, recv [][]T) *Request {
	return neighborAlltoallv(new(collective), new(coll.Uneven), g, send, recv).start()
}

func neighborAlltoallv[T any](call *collective, u *coll.Uneven, g *Graph, send, recv [][]T) *collective {
	if !g.valid() {
		call.err = noComm.misuse("NeighborAlltoallv", "the graph is nil, or did not come from Comm.Graph")
		return call
	}
	n := g.neighbours
	switch {
	case !begin[T](call, g.Comm, coll.NeighborAlltoallv, coll.None, coll.None):
	case len(send) != len(n.Dests):
		call.misuse("send has %d entries, but this rank has %d destinations", len(send), len(n.Dests))
	case len(recv) != len(n.Sources):
		call.misuse("recv has %d entries, but this rank has %d sources", len(recv), len(n.Sources))
	default:
		call.Uneven, u.Neighbours = u, n
		setSendBlocks(call, send, len(send))
		setRecvBlocks(call, recv, len(recv))
		copyOverlapping(u.Send, u.Recv)
	}
	return call
}

// copyOverlapping replaces each block of send that shares memory with recv by a copy, or it might be overwritten before it has left.
func copyOverlapping(send, recv []coll.Block) {
	type extent struct{ start, end int }
	written := make([]extent, 0, 32)
	for _, b := range recv {
		if start, _ := elem.Offset(nil, b.Bytes); len(b.Bytes) > 0 {
			written = append(written, extent{start, start + len(b.Bytes)})
		}
	}
	slices.SortFunc(written, func(a, b extent) int { return cmp.Compare(a.end, b.end) })
	for i, b := range send {
		start, _ := elem.Offset(nil, b.Bytes)
		next, _ := slices.BinarySearchFunc(written, start+1, func(e extent, end int) int { return cmp.Compare(e.end, end) })
		if next < len(written) && written[next].start < start+len(b.Bytes) {
			send[i].Bytes = slices.Clone(b.Bytes)
		}
	}
}
