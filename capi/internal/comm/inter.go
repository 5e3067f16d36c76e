package comm

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// TestInter implements MPI_Comm_test_inter.
func TestInter(c *object.Comm) bool { return c.IsInter() }

func needInter(c *object.Comm) error {
	if !c.IsInter() {
		return object.Errorf(abi.ErrComm, "the communicator is not an intercommunicator")
	}
	return nil
}

// RemoteSize implements MPI_Comm_remote_size.
func RemoteSize(c *object.Comm) (int, error) { return c.Peers, needInter(c) }

// RemoteGroup implements MPI_Comm_remote_group.
func RemoteGroup(c *object.Comm) (*object.Group, error) {
	if err := needInter(c); err != nil {
		return nil, err
	}
	return newGroup(peerRanks(c)), nil
}

// IntercommCreate implements MPI_Intercomm_create.
func IntercommCreate(c *object.Comm, leader int, peers abi.Handle, remoteLeader, tag int) (*object.Comm, error) {
	if err := c.RefuseInter(); err != nil {
		return nil, err
	}
	if !c.Core.Has(leader) {
		return nil, object.Errorf(abi.ErrRank, "there is no rank %d to lead; the communicator has ranks 0 to %d", leader, c.Size()-1)
	}
	// The leader tells its group the class of its error, or else the tag of the call and the remote group.
	var news []int
	var leaderErr error
	if c.Rank() == leader {
		news, leaderErr = meetLeader(localRanks(c), peers, remoteLeader, tag)
		news = slices.Insert(news, 0, object.ClassOf(leaderErr))
	}
	all, err := c.Core.AllgatherBytes(context.Background(), elem.Bytes(news))
	if err != nil {
		return nil, err
	}
	switch news = elem.Slice[int](all[leader]); {
	case leaderErr != nil:
		return nil, leaderErr
	case news[0] != abi.Success:
		return nil, object.Errorf(news[0], "the call has failed on the leader, rank %d", leader)
	}
	return join(c, localRanks(c), news[2:], uint64(news[1]))
}

// meetLeader swaps groups with the other leader, apart from the program's messages. It returns a tag for this call, and then that group.
func meetLeader(group []int, peers abi.Handle, other, tag int) ([]int, error) {
	c, err := object.Comms.Get(peers)
	if err == nil {
		err = checkTag(tag)
	}
	if err != nil {
		return nil, err
	}
	me := c.Core.Rank()
	if other < 0 || other >= c.Peers || other+c.FirstPeer == me {
		return nil, object.Errorf(abi.ErrRank, "rank %d of the peer communicator cannot lead the remote group", other)
	}
	other += c.FirstPeer
	pair, err := c.Core.TaggedSubset(context.Background(), []int{min(me, other), max(me, other)}, ^uint64(tag))
	if err != nil {
		return nil, err
	}
	defer pair.Free()
	groups, err := pair.AllgatherBytes(context.Background(), elem.Bytes(group))
	if err != nil {
		return nil, err
	}
	return append([]int{int(coll.Hash(c.Core.TeamContext(), uint64(tag)))}, elem.Slice[int](groups[1-pair.Rank()])...), nil
}

// join is collective over two groups of the world's ranks, of which this rank is in mine.
func join(parent *object.Comm, mine, theirs []int, tag uint64) (*object.Comm, error) {
	all := slices.Concat(mine, theirs)
	if len(slices.Compact(slices.Sorted(slices.Values(all)))) < len(all) {
		return nil, object.Errorf(abi.ErrComm, "the two groups overlap")
	}
	first := mine[0] < theirs[0]
	if !first {
		all = slices.Concat(theirs, mine)
	}
	both, err := ofProcesses(all, tag)
	if err != nil {
		return nil, err
	}
	local, err := both.Split(context.Background(), mine[0], 0)
	if err != nil {
		both.Free()
		return nil, err
	}
	return object.NewIntercomm(parent, both, local, first), nil
}

// IntercommCreateFromGroups implements MPI_Intercomm_create_from_groups.
func IntercommCreateFromGroups(mine *object.Group, _ int, theirs *object.Group, _ int, tag string, info *object.Info, handler *object.Errhandler) (*object.Comm, error) {
	if err := handler.Fits(object.World); err != nil || GroupRank(mine) == abi.Undefined || GroupSize(theirs) == 0 {
		return nil, err
	}
	c, err := join(object.World, members(mine), members(theirs), ^tagOf(tag))
	if err == nil {
		c.SetErrhandler(handler)
		SetInfo(c, info)
	}
	return c, err
}

// IntercommMerge implements MPI_Intercomm_merge.
func IntercommMerge(c *object.Comm, high bool) (*object.Comm, error) {
	if err := needInter(c); err != nil {
		return nil, err
	}
	key := 0
	if high {
		key = 1
	}
	merged, err := c.Core.Split(context.Background(), 0, key)
	return object.NewComm(c, merged), err
}
