package topology

import (
	"cmp"
	"slices"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// GraphMap implements MPI_Graph_map.
func GraphMap(c *object.Comm, nodes int, _ []int, _ abi.Ints) (int, error) {
	return rankAmong(c, nodes)
}

// GraphCreate implements MPI_Graph_create.
func GraphCreate(c *object.Comm, nodes int, index []int, array abi.Ints, _ bool) (*object.Comm, error) {
	if _, err := rankAmong(c, nodes); err != nil || nodes == 0 {
		return nil, err
	}
	if index[0] < 0 || !slices.IsSorted(index) {
		return nil, object.Errorf(abi.ErrArg, "the index must count the edges so far, but is %v", index)
	}
	edges, err := load("edges", array, index[nodes-1])
	if err = cmp.Or(err, checkRanks(nodes, edges...)); err != nil {
		return nil, err
	}
	inner, err := firstRanks(c, nodes)
	if inner == nil {
		return nil, err
	}
	t := &object.Topology{Kind: abi.Graph, Index: index, Edges: edges}
	t.Sources = edgesOf(t, inner.Rank())
	t.Dests = t.Sources
	return publish(c, inner, t), nil
}

func edgesOf(t *object.Topology, rank int) []int {
	if rank == 0 {
		return t.Edges[:t.Index[0]]
	}
	return t.Edges[t.Index[rank-1]:t.Index[rank]]
}

// GraphDimensions implements MPI_Graphdims_get.
func GraphDimensions(c *object.Comm) (nodes, edges int, err error) {
	t, err := of(c, abi.Graph)
	if err != nil {
		return 0, 0, err
	}
	return len(t.Index), len(t.Edges), nil
}

// GraphGet implements MPI_Graph_get.
func GraphGet(c *object.Comm, indexRoom, edgeRoom int, index, edges abi.Ints) error {
	t, err := of(c, abi.Graph)
	if err != nil {
		return err
	}
	return cmp.Or(store("index", index, indexRoom, t.Index), store("edges", edges, edgeRoom, t.Edges))
}

func neighboursOf(c *object.Comm, rank int) ([]int, error) {
	t, err := of(c, abi.Graph)
	if err = cmp.Or(err, checkRanks(c.Size(), rank)); err != nil {
		return nil, err
	}
	return edgesOf(t, rank), nil
}

// GraphNeighbourCount implements MPI_Graph_neighbors_count.
func GraphNeighbourCount(c *object.Comm, rank int) (int, error) {
	neighbours, err := neighboursOf(c, rank)
	return len(neighbours), err
}

// GraphNeighbours implements MPI_Graph_neighbors.
func GraphNeighbours(c *object.Comm, rank, room int, array abi.Ints) error {
	neighbours, err := neighboursOf(c, rank)
	return cmp.Or(err, store("neighbors", array, room, neighbours))
}
