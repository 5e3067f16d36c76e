package core

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// The members of a subset each open its context, and then pass a dissemination barrier, so that none sends on it
// before all have opened it. The barrier has a channel of its own, because that of the parent's collectives
// ends with any rank's death. Its messages match by a hash of the new context, so different lists never meet.
//
// A member whose call fails tells all the others. That fails their call, even one that has yet to
// begin, or else revokes what it returned. So every call counts, and later ones still match in order.

// A subsetService serves all of one rank's calls of Subset.
type subsetService struct {
	rt              *Runtime
	rounds, notices *engine.Channel

	mu sync.Mutex // guards calls, and each Comm's subsets; no other lock is taken under it
	// calls holds, by the context that they make, those under way and those that have failed before they began.
	calls map[contextID]*subsetCall
}

type subsetCall struct {
	failure atomic.Pointer[subsetNotice]
}

// A subsetID names a call alike on all members: the nth on a communicator with the list that has this hash.
type subsetID struct {
	Parent    contextID
	List, Nth uint64
}

// A subsetNotice says that a call has failed on a member.
//
//	| parent 8 | list 8 | nth 8 | peer 4 | class 1 | cause |
type subsetNotice struct {
	subsetHeader
	cause string
}

type subsetHeader struct {
	ID    subsetID
	Peer  int32 // the member that has died, if the class is RankFailed
	Class Class
}

func (n *subsetNotice) encode() []byte {
	b, _ := binary.Append(nil, binary.LittleEndian, n.subsetHeader) // cannot fail on numbers
	return append(b, n.cause...)
}

func decodeSubsetNotice(b []byte) (n subsetNotice, ok bool) {
	size, err := binary.Decode(b, binary.LittleEndian, &n.subsetHeader)
	n.cause = string(b[size:])
	return n, err == nil && (n.Class == Revoked || n.Class == RankFailed || n.Class == Finalized)
}

const noticeHandler = 0

func newSubsetService(rt *Runtime) (svc *subsetService, err error) {
	svc = &subsetService{rt: rt, calls: map[contextID]*subsetCall{}}
	// A wait for a member that has entered Finalize fails on the first, and the second flows on even then.
	if svc.rounds, err = rt.worker.OpenChannel(uint64(subsetRoundsContext), engine.ChannelConfig{Class: engine.Unmetered}); err != nil {
		return nil, err
	}
	if svc.notices, err = rt.worker.OpenChannel(uint64(subsetNoticesContext), engine.ChannelConfig{Class: engine.Control}); err != nil {
		return nil, err
	}
	svc.notices.Handle(noticeHandler, func(m engine.ActiveMessage) {
		if n, ok := decodeSubsetNotice(m.Payload); ok {
			svc.onNotice(n)
		}
	})
	return svc, nil
}

// Subset returns a communicator of these ranks of c, in this order. Only they call it.
func (c *Comm) Subset(ctx context.Context, ranks []int) (*Comm, error) {
	return c.TaggedSubset(ctx, ranks, 0)
}

// TaggedSubset is Subset for calls with the same list that run at once. Those with the same tag match.
func (c *Comm) TaggedSubset(ctx context.Context, ranks []int, tag uint64) (*Comm, error) {
	return c.subset(ctx, ranks, tag, &c.revoked)
}

// OfProcesses is TaggedSubset for a caller that uses c only to name the processes. So it works even if c is revoked.
func (c *Comm) OfProcesses(ctx context.Context, ranks []int, tag uint64) (*Comm, error) {
	return c.subset(ctx, ranks, tag, new(atomic.Bool))
}

func (c *Comm) subset(ctx context.Context, ranks []int, tag uint64, revoked *atomic.Bool) (*Comm, error) {
	if t := c.Tracer(); t != nil {
		defer t.collective(ctx, 0).End()
	}
	switch err := c.checkRanks("Subset", slices.Clone(ranks)); {
	case err != nil:
		return nil, err
	case !slices.Contains(ranks, c.rank):
		return nil, c.Fail(BadArgument, "Subset", "the list lacks this rank; only the ranks that it names may call Subset")
	case c.freed.Load():
		return nil, c.Fail(Finalized, "Subset", closedText)
	}
	svc := c.rt.subsets
	id, call := svc.begin(c, ranks, tag)
	child, err := c.rt.openComm(id.context())
	if err != nil {
		svc.end(id)
		return nil, c.Explain("Subset", Undefined, err)
	}
	child.join(c.subgroup(ranks))
	peer, err := svc.barrier(ctx, revoked, child, call)
	svc.end(id)
	notice := call.failure.Load()
	switch {
	case revoked.Load() && (err != nil || notice != nil):
		err = c.Explain("Subset", Undefined, engine.ErrRevoked)
	case notice != nil && ctx.Err() == nil:
		if notice.Class == RankFailed {
			child.recordDeath(int(notice.Peer))
			c.rt.handleFailures()
		}
		err = c.Fail(notice.Class, "Subset", notice.cause)
	case notice != nil:
		err = c.Explain("Subset", Undefined, ctx.Err())
	case err != nil:
		err = c.Explain("Subset", ranks[peer], err)
	default:
		return child, nil
	}
	if notice == nil {
		notice = c.noticeOf(id, peer, err)
	}
	svc.tellMembers(child, notice) // even if another has, since that one may have died midway
	child.Free()
	return nil, err
}

// checkRanks sorts ranks, and checks that they are different ranks of c.
func (c *Comm) checkRanks(call string, ranks []int) error {
	slices.Sort(ranks)
	for i, rank := range ranks {
		if !c.Has(rank) {
			return c.NoSuchRank(call, rank)
		}
		if i > 0 && rank == ranks[i-1] {
			return c.Fail(BadArgument, call, fmt.Sprintf("rank %d is named more than once", rank))
		}
	}
	return nil
}

func (id subsetID) context() contextID { return id.Parent.subset(id.List, id.Nth) }

// begin counts a call.
func (svc *subsetService) begin(parent *Comm, ranks []int, tag uint64) (subsetID, *subsetCall) {
	id := subsetID{Parent: parent.context, List: coll.Hash(tag, uint64(len(ranks)))}
	for _, rank := range ranks {
		id.List = coll.Hash(id.List, uint64(rank))
	}
	svc.mu.Lock()
	defer svc.mu.Unlock()
	if parent.subsets == nil {
		parent.subsets = map[uint64]uint64{}
	}
	parent.subsets[id.List]++
	id.Nth = parent.subsets[id.List]
	return id, svc.callLocked(id)
}

func (svc *subsetService) callLocked(id subsetID) *subsetCall {
	call := svc.calls[id.context()]
	if call == nil {
		call = &subsetCall{}
		svc.calls[id.context()] = call
	}
	return call
}

// end leaves later notices to revoke the communicator.
func (svc *subsetService) end(id subsetID) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	delete(svc.calls, id.context())
}

// barrier returns the member that it was dealing with, if it fails. It then still starts the
// later rounds, so that no message is left over, but marks their messages by a count of 1.
func (svc *subsetService) barrier(ctx context.Context, revoked *atomic.Bool, child *Comm, call *subsetCall) (peer int, err error) {
	stopped := func() error {
		if revoked.Load() || call.failure.Load() != nil {
			return engine.ErrRevoked
		}
		return nil
	}
	fail := func(member int, cause error) {
		if err == nil && cause != nil {
			peer, err = member, cause
		}
	}
	fail(child.rank, ctx.Err())
	fail(child.rank, stopped())
	for size, steps := child.Size(), 1; steps < size; steps *= 2 {
		to, from := (child.rank+steps)%size, (child.rank+size-steps)%size
		key := coll.Hash(uint64(child.context), uint64(steps))
		want := engine.Envelope{Source: int32(key >> 33), Tag: int32(key & math.MaxInt32), Type: key, Count: 1}
		ep, cause := child.Endpoint(to)
		if fail(to, cause); cause == nil {
			sent := want
			if err == nil {
				sent.Count = 0
			}
			_, _, cause = svc.rounds.Isend(ep, sent, nil).Test() // which pushes out a send that a transport holds back
			fail(to, cause)
		}
		ep, cause = child.Endpoint(from)
		if fail(from, cause); cause != nil {
			continue
		}
		if receive := svc.rounds.Irecv(ep, want, nil); err == nil {
			// A notice follows a marked message, and says more.
			fail(from, svc.rounds.Await(ctx, ep, 0, func() bool {
				status, done, err := receive.Peek()
				return done && (err != nil || status.Count == 0) || stopped() != nil
			}))
			_, _, cause = receive.Peek()
			fail(from, cause)
			fail(from, stopped())
		}
	}
	return peer, err
}

// noticeOf words this rank's error for the other members.
func (c *Comm) noticeOf(id subsetID, peer int, err error) *subsetNotice {
	e, _ := errors.AsType[*Error](err)
	if e.Class == RankFailed || e.Class == Finalized {
		return &subsetNotice{subsetHeader{id, int32(peer), e.Class}, e.Cause}
	}
	return &subsetNotice{subsetHeader{ID: id, Class: Revoked}, fmt.Sprintf("world rank %d gave up its Subset: %s", c.rt.self.Rank, e.Cause)}
}

func (svc *subsetService) tellMembers(child *Comm, n *subsetNotice) {
	encoded := n.encode()
	for member := range child.Size() {
		if member == child.rank {
			continue
		}
		if ep, err := child.Endpoint(member); err == nil {
			_, _, _ = svc.notices.IsendActive(ep, 0, noticeHandler, encoded).Test()
		}
	}
}

func (svc *subsetService) onNotice(n subsetNotice) {
	id := n.ID
	parent := svc.rt.agreements.commOf(id.Parent)
	svc.mu.Lock()
	unfinished := svc.calls[id.context()] != nil || parent != nil && id.Nth > parent.subsets[id.List]
	if unfinished {
		svc.callLocked(id).failure.CompareAndSwap(nil, &n)
	}
	svc.mu.Unlock()
	switch child := svc.rt.agreements.commOf(id.context()); {
	case child == nil:
	case unfinished:
		child.revokeChannel() // which wakes the call
	default:
		child.team.Revoke(n.cause)
	}
}

// commOf returns the communicator that has this context open, even if it has no group yet, or nil.
func (svc *agreementService) commOf(context contextID) *Comm {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	if s := svc.series[context]; s != nil {
		return s.comm
	}
	return nil
}
