// Package topology implements Cartesian grids, graphs and distributed graphs. It never reorders ranks.
package topology

import (
	"context"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
)

// Test implements MPI_Topo_test.
func Test(c *object.Comm) int {
	if c.Topology == nil {
		return abi.Undefined
	}
	return c.Topology.Kind
}

// of returns a communicator's topology, which must be of this kind.
func of(c *object.Comm, kind int) (*object.Topology, error) {
	if Test(c) != kind {
		return nil, object.Errorf(abi.ErrTopology, "the communicator has no topology of the kind %s", abi.TopologyValues.Name(kind))
	}
	return c.Topology, nil
}

// rankAmong returns this rank's number in a topology of the first so many ranks of c.
func rankAmong(c *object.Comm, nodes int) (int, error) {
	switch err := c.RefuseInter(); {
	case err != nil:
		return abi.Undefined, err
	case nodes < 0 || nodes > c.Size():
		return abi.Undefined, object.Errorf(abi.ErrArg, "the topology does not fit in a communicator of %d ranks", c.Size())
	case c.Rank() >= nodes:
		return abi.Undefined, nil
	default:
		return c.Rank(), nil
	}
}

// firstRanks returns a communicator of the first so many ranks of c, or nil on the others.
func firstRanks(c *object.Comm, nodes int) (*core.Comm, error) {
	color := 0
	if c.Rank() >= nodes {
		color = core.Undefined
	}
	return c.Core.Split(context.Background(), color, 0)
}

// publish gives a new communicator its handle and its topology.
func publish(parent *object.Comm, inner *core.Comm, t *object.Topology) *object.Comm {
	c := object.NewComm(parent, inner)
	c.Topology = t
	return c
}

// store fills the start of an array that has room for so many.
func store(name string, array abi.Ints, room int, values []int) error {
	switch n := min(room, len(values)); {
	case room < 0:
		return object.Errorf(abi.ErrArg, "the length of %s is %d", name, room)
	case n > 0 && !array.Address.Valid():
		return object.Null(abi.ErrArg, name)
	default:
		array.Fill(values[:n])
		return nil
	}
}

// load copies an array of n numbers.
func load(name string, array abi.Ints, n int) ([]int, error) {
	if n > 0 && !array.Address.Valid() {
		return nil, object.Null(abi.ErrArg, name)
	}
	return array.Slice(n), nil
}

func checkRanks(size int, ranks ...int) error {
	for _, rank := range ranks {
		if rank < 0 || rank >= size {
			return object.Errorf(abi.ErrRank, "there is no rank %d; the topology has ranks 0 to %d", rank, size-1)
		}
	}
	return nil
}
