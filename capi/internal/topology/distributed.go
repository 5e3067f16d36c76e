package topology

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// weightsOf returns n weights, which are 0 in a graph that has none.
func weightsOf(name string, array abi.Ints, n int) ([]int, error) {
	if array.Address == abi.Unweighted {
		return make([]int, n), nil
	}
	weights, err := load(name, array, n)
	if len(weights) > 0 && slices.Min(weights) < 0 {
		return nil, object.Errorf(abi.ErrArg, "%s has a negative entry", name)
	}
	return weights, err
}

func checkCounts(c *object.Comm, counts ...int) error {
	if least := slices.Min(counts); least < 0 {
		return object.Errorf(abi.ErrArg, "a number of nodes or edges is %d", least)
	}
	return c.RefuseInter()
}

func publishDistributed(c *object.Comm, t *object.Topology) (*object.Comm, error) {
	inner, err := c.Core.Dup(context.Background(), coll.Signature{Kind: coll.Dup})
	if err != nil {
		return nil, err
	}
	return publish(c, inner, t), nil
}

// CreateAdjacent implements MPI_Dist_graph_create_adjacent.
func CreateAdjacent(c *object.Comm, in int, sources []int, sourceWeights abi.Ints, out int, dests []int, destWeights abi.Ints, _ *object.Info, _ bool) (*object.Comm, error) {
	named := slices.DeleteFunc(slices.Concat(sources, dests), func(rank int) bool { return rank == abi.ProcNull })
	if err := cmp.Or(checkCounts(c, in, out), checkRanks(c.Size(), named...)); err != nil {
		return nil, err
	}
	t := &object.Topology{Kind: abi.DistGraph, Sources: sources, Dests: dests}
	t.Weighted = sourceWeights.Address != abi.Unweighted && destWeights.Address != abi.Unweighted
	var sourceErr, destErr error
	t.SourceWeights, sourceErr = weightsOf("sourceweights", sourceWeights, in)
	t.DestWeights, destErr = weightsOf("destweights", destWeights, out)
	if err := cmp.Or(sourceErr, destErr); err != nil {
		return nil, err
	}
	return publishDistributed(c, t)
}

type edge struct{ source, dest, weight int }

// Create implements MPI_Dist_graph_create. Each rank sends the edges that it knows to both of their ends.
func Create(c *object.Comm, n int, sources, degrees []int, destArray, weightArray abi.Ints, _ *object.Info, _ bool) (*object.Comm, error) {
	if err := checkCounts(c, append([]int{n}, degrees...)...); err != nil {
		return nil, err
	}
	var starts []int
	for i, source := range sources {
		starts = append(starts, slices.Repeat([]int{source}, degrees[i])...)
	}
	dests, destErr := load("destinations", destArray, len(starts))
	weights, weightErr := weightsOf("weights", weightArray, len(starts))
	if err := cmp.Or(destErr, weightErr, checkRanks(c.Size(), sources...), checkRanks(c.Size(), dests...)); err != nil {
		return nil, err
	}
	known := map[int][]edge{}
	for i, source := range starts {
		e := edge{source, dests[i], weights[i]}
		if known[source] = append(known[source], e); e.dest != source {
			known[e.dest] = append(known[e.dest], e)
		}
	}
	mine, err := exchange(c, known)
	if err != nil {
		return nil, err
	}
	t := &object.Topology{Kind: abi.DistGraph, Weighted: weightArray.Address != abi.Unweighted}
	for _, e := range mine {
		if e.dest == c.Rank() {
			t.Sources, t.SourceWeights = append(t.Sources, e.source), append(t.SourceWeights, e.weight)
		}
		if e.source == c.Rank() {
			t.Dests, t.DestWeights = append(t.Dests, e.dest), append(t.DestWeights, e.weight)
		}
	}
	return publishDistributed(c, t)
}

// exchange returns the edges that were sent to this rank, in the order of their senders. So both ends list repeated edges alike.
func exchange(c *object.Comm, out map[int][]edge) (edges []edge, err error) {
	in := map[int][]edge{}
	u := &coll.Uneven{Sparse: &coll.Sparse{}, Allocate: func(source, count int) []byte {
		in[source] = make([]edge, count)
		return elem.Bytes(in[source])
	}}
	for dest, block := range out {
		u.Sparse.Dests, u.Send = append(u.Sparse.Dests, dest), append(u.Send, coll.Block{Bytes: elem.Bytes(block), Count: len(block)})
	}
	signature := coll.Signature{Kind: coll.Exchange, Root: coll.None, Count: coll.None, Type: elem.Of[edge]()}
	err = c.Core.Exchange(context.Background(), &coll.Call{Signature: signature, Unit: elem.Size[edge](), Uneven: u})
	for _, source := range slices.Sorted(maps.Keys(in)) {
		edges = append(edges, in[source]...)
	}
	return edges, err
}

// NeighbourCount implements MPI_Dist_graph_neighbors_count.
func NeighbourCount(c *object.Comm) (in, out int, weighted bool, err error) {
	t, err := of(c, abi.DistGraph)
	if err != nil {
		return 0, 0, false, err
	}
	return len(t.Sources), len(t.Dests), t.Weighted, nil
}

// Neighbours implements MPI_Dist_graph_neighbors.
func Neighbours(c *object.Comm, inRoom int, sources, sourceWeights abi.Ints, outRoom int, dests, destWeights abi.Ints) error {
	t, err := of(c, abi.DistGraph)
	if err != nil {
		return err
	}
	storeWeights := func(name string, array abi.Ints, room int, weights []int) error {
		if !t.Weighted || array.Address == abi.Unweighted {
			return nil
		}
		return store(name, array, room, weights)
	}
	return cmp.Or(store("sources", sources, inRoom, t.Sources), storeWeights("sourceweights", sourceWeights, inRoom, t.SourceWeights),
		store("destinations", dests, outRoom, t.Dests), storeWeights("destweights", destWeights, outRoom, t.DestWeights))
}
