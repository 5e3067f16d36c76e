package comm

import (
	"context"
	"hash/crc64"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
)

// Split implements MPI_Comm_split.
func Split(c *object.Comm, color, key int) (*object.Comm, error) {
	switch {
	case color == abi.Undefined:
		color = core.Undefined
	case color < 0:
		return nil, object.Errorf(abi.ErrArg, "the color is %d, but must be MPI_UNDEFINED or not negative", color)
	}
	if !c.IsFirst() {
		key += 1 << 32 // past every int, so that the groups stay in their order
	}
	both, local, err := inBoth(c, func(parent *core.Comm) (*core.Comm, error) { return parent.Split(context.Background(), color, key) })
	if err != nil || both == nil {
		return nil, err
	}
	return pairUp(c, both, local), nil
}

// pairUp returns the child of c that has these ranks. An intercommunicator whose remote group would be empty has none.
func pairUp(c *object.Comm, both, local *core.Comm) *object.Comm {
	if both != local && both.Size() == local.Size() {
		both.Free()
		local.Free()
		return nil
	}
	return object.NewIntercomm(c, both, local, c.IsFirst())
}

const (
	resourceKey  = "mpi_hw_resource_type"
	sharedMemory = "mpi_shared_memory"
)

// SplitType implements MPI_Comm_split_type. The one resource that it knows is a host's memory.
func SplitType(c *object.Comm, kind, key int, info *object.Info) (*object.Comm, error) {
	var byHost bool
	switch kind {
	case abi.CommTypeShared:
		byHost = true
	case abi.CommTypeHwGuided, abi.CommTypeResourceGuided:
		resource, _ := info.Get(resourceKey)
		byHost = resource == sharedMemory
	case abi.CommTypeHwUnguided: // whose parts must be smaller than c
		byHost = !c.Core.OnOneHost()
	case abi.Undefined:
	default:
		return nil, object.Errorf(abi.ErrArg, "there is no split type %d", kind)
	}
	color := abi.Undefined
	if byHost {
		color = c.Core.Host()
	}
	child, err := Split(c, color, key)
	if child != nil {
		SetInfo(child, info)
		child.Info.Set(resourceKey, sharedMemory)
	}
	return child, err
}

// Create implements MPI_Comm_create. Ranks may pass different groups, which do not overlap.
func Create(c *object.Comm, g *object.Group) (*object.Comm, error) {
	ranks, err := ranksIn(c, members(g))
	if err != nil {
		return nil, err
	}
	switch rank := GroupRank(g); {
	case rank == abi.Undefined:
		return Split(c, abi.Undefined, 0)
	case c.IsInter():
		return Split(c, 0, rank)
	default:
		return Split(c, ranks[0], rank)
	}
}

func checkTag(tag int) error {
	if tag < 0 {
		return object.Errorf(abi.ErrTag, "the tag is %d", abi.TagValues.Out(tag))
	}
	return nil
}

// CreateGroup implements MPI_Comm_create_group.
func CreateGroup(c *object.Comm, g *object.Group, tag int) (*object.Comm, error) {
	if err := c.RefuseInter(); err != nil {
		return nil, err
	}
	if err := checkTag(tag); err != nil || GroupRank(g) == abi.Undefined {
		return nil, err
	}
	ranks, err := ranksIn(c, members(g))
	if err != nil {
		return nil, err
	}
	inner, err := c.Core.TaggedSubset(context.Background(), ranks, uint64(tag))
	return object.NewComm(c, inner), err
}

// ofProcesses is collective over these ranks of the world, which the program may have revoked.
func ofProcesses(world []int, tag uint64) (*core.Comm, error) {
	ranks, err := ranksIn(object.World, world)
	if err != nil {
		return nil, err
	}
	return object.World.Core.OfProcesses(context.Background(), ranks, tag)
}

func tagOf(text string) uint64 { return crc64.Checksum([]byte(text+"\n"), crc64.MakeTable(crc64.ECMA)) }

// CreateFromGroup implements MPI_Comm_create_from_group.
func CreateFromGroup(g *object.Group, tag string, info *object.Info, handler *object.Errhandler) (*object.Comm, error) {
	if err := handler.Fits(object.World); err != nil || GroupRank(g) == abi.Undefined {
		return nil, err
	}
	inner, err := ofProcesses(members(g), tagOf(tag))
	if err != nil {
		return nil, err
	}
	c := object.NewComm(object.World, inner)
	c.SetErrhandler(handler)
	SetInfo(c, info)
	return c, nil
}
