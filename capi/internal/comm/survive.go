package comm

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/rankmap"
)

// Revoke implements MPIX_Comm_revoke.
func Revoke(c *object.Comm) {
	if c.Core.Revoke(); c.IsInter() {
		c.Local.Revoke()
	}
}

// Shrink implements MPIX_Comm_shrink.
func Shrink(c *object.Comm) (*object.Comm, error) {
	both, err := c.Core.Shrink(context.Background())
	if err != nil || !c.IsInter() {
		return object.NewComm(c, both), err
	}
	group := rankmap.Of(localRanks(c))
	var ranks []int
	for rank := range both.Size() {
		if _, found := group.Rank(both.WorldRank(rank)); found {
			ranks = append(ranks, rank)
		}
	}
	local, err := both.Subset(context.Background(), ranks)
	if err != nil {
		both.Revoke()
		both.Free()
		return nil, err
	}
	return pairUp(c, both, local), nil
}

// Agree implements MPIX_Comm_agree. On an intercommunicator each group gets the other's flags. The result
// stands even beside the error, which all ranks get if one has not acknowledged a death.
func Agree(c *object.Comm, flag *int) error {
	a, mine := agreement{comm: c.Core}, uint32(*flag)
	switch {
	case !c.IsInter():
		mine = a.and(mine)
	case c.IsFirst():
		a.and(mine)
		mine = a.and(math.MaxUint32)
	default:
		theirs := a.and(math.MaxUint32)
		a.and(mine)
		mine = theirs
	}
	*flag = int(int32(mine))
	if dead := a.dead; len(dead) > 0 {
		known := acknowledged(c)
		if !a.vote(!slices.ContainsFunc(dead, func(rank int) bool { return !slices.Contains(known, rank) })) && a.err == nil {
			return object.Errorf(abi.ErrProcFailed, "a rank has died, and not every rank has acknowledged that")
		}
	}
	return a.err
}

// An agreement is several votes of the core's, each of which is yes or no.
type agreement struct {
	comm *core.Comm
	dead []int
	err  error
}

func (a *agreement) vote(yes bool) (all bool) {
	if a.err == nil {
		all, a.dead, a.err = a.comm.AgreeOnDeaths(context.Background(), yes)
	}
	return all
}

// and returns the bits that every rank has set. The usual flags, 0 and 1, take two votes.
func (a *agreement) and(flag uint32) uint32 {
	return a.andWithin(flag, 1) | a.andWithin(flag, ^uint32(1))
}

func (a *agreement) andWithin(flag, mask uint32) uint32 {
	if !a.vote(flag&mask != 0) {
		return 0
	}
	count := bits.OnesCount32(mask)
	if count == 1 {
		return mask
	}
	low := mask & (mask >> (count / 2))
	return a.andWithin(flag, low) | a.andWithin(flag, mask&^low)
}

func acknowledged(c *object.Comm) []int {
	if ranks := c.Acknowledged.Load(); ranks != nil {
		return *ranks
	}
	return nil
}

func groupOfRanks(c *object.Comm, ranks []int) *object.Group {
	world := make([]int, len(ranks))
	for i, rank := range ranks {
		world[i] = c.Core.WorldRank(rank)
	}
	return newGroup(world)
}

// GetFailed implements MPIX_Comm_get_failed.
func GetFailed(c *object.Comm) *object.Group { return groupOfRanks(c, c.Core.Failed()) }

// Acknowledge implements MPIX_Comm_failure_ack.
func Acknowledge(c *object.Comm) { c.Acknowledged.Store(new(c.Core.Acknowledge())) }

// GetAcknowledged implements MPIX_Comm_failure_get_acked.
func GetAcknowledged(c *object.Comm) *object.Group { return groupOfRanks(c, acknowledged(c)) }
