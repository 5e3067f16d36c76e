package coll

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// Within a call, the next message from a rank is always the one wanted. So the
// envelope's tag is the call's number, and its type is the hash of the calls so far.

func (t *Team) envelope(source, count int) engine.Envelope {
	return engine.Envelope{Source: int32(source), Tag: int32(t.number & math.MaxInt32), Type: t.hash, Count: count}
}

// peer returns the endpoint for a rank, or nil once the call has failed.
func (t *Team) peer(rank int) *engine.Endpoint {
	if t.err != nil {
		return nil
	}
	ep, err := t.endpoint(rank)
	t.check(rank, err)
	return ep
}

func (t *Team) check(rank int, err error) {
	if err != nil && t.err == nil {
		t.err = t.diagnose(rank, err)
	}
}

func (t *Team) noteTraffic(from, to, bytes int) {
	if t.hub.counting {
		t.config.OnTraffic(from, to, bytes)
	}
}

func (t *Team) send(to int, b []byte) {
	if t.recording != nil {
		t.isend(to, b)
		t.waitAll()
	} else if ep := t.peer(to); ep != nil {
		t.awaited = to
		t.noteTraffic(t.rank, to, len(b))
		t.check(to, t.channel.Send(t.ctx, ep, t.envelope(t.rank, len(b)), b))
	}
}

// recv may also wait for earlier isends.
func (t *Team) recv(from int, b []byte) {
	if t.recording != nil {
		t.irecv(from, b)
		t.waitAll()
	} else if ep := t.peer(from); ep != nil {
		t.awaited = from
		_, err := t.channel.Recv(t.ctx, ep, t.envelope(from, len(b)), b)
		t.check(from, err)
	}
}

// exchange sends to one rank while it receives from another, or the same.
func (t *Team) exchange(to int, out []byte, from int, in []byte) {
	t.isend(to, out)
	t.recv(from, in)
	t.waitAll()
}

type pendingRequest struct {
	rank    int
	block   int // the index of the block of a v form that it receives, or None
	request *engine.Request
}

func (t *Team) isend(to int, b []byte) { t.isendBlock(to, Block{b, len(b)}) }

func (t *Team) isendBlock(to int, b Block) {
	if t.recording != nil {
		a := t.note(doIsend)
		a.rank, a.a, a.count = to, b.Bytes, b.Count
	} else if ep := t.peer(to); ep != nil {
		t.noteTraffic(t.rank, to, len(b.Bytes))
		t.pending = append(t.pending, pendingRequest{to, None, t.channel.Isend(ep, t.envelope(t.rank, b.Count), b.Bytes)})
	}
}

func (t *Team) irecv(from int, b []byte) { t.irecvBlock(from, b, None) }

func (t *Team) irecvBlock(from int, b []byte, block int) {
	if t.recording != nil {
		a := t.note(doIrecv)
		a.rank, a.dst, a.count = from, b, block
	} else if ep := t.peer(from); ep != nil {
		count := len(b)
		if block != None {
			count = t.call.Uneven.Recv[block].Count
		}
		t.pending = append(t.pending, pendingRequest{from, block, t.channel.Irecv(ep, t.envelope(from, count), b)})
	}
}

// waitAll waits for every isend and irecv.
func (t *Team) waitAll() {
	if s := t.recording; s != nil {
		if n := len(s.actions); n > 0 && s.actions[n-1].verb != doWaitAll {
			t.note(doWaitAll)
		}
		return
	}
	for _, p := range t.pending {
		if t.err == nil {
			t.await(p)
		}
		if t.err != nil {
			t.channel.Revoke() // so that the buffer comes back at once
			_, _ = p.request.Wait(context.Background())
		}
	}
	clear(t.pending)
	t.pending = t.pending[:0]
}

func (t *Team) await(p pendingRequest) {
	t.awaited = p.rank
	status, err := p.request.Wait(t.ctx)
	if p.block == None {
		t.check(p.rank, err)
		return
	}
	if failure, ok := errors.AsType[*engine.OpError](err); ok && errors.Is(err, engine.ErrTruncated) {
		status.Count, err = failure.Got.Count, nil
	}
	t.check(p.rank, err)
	t.fitBlock(p.rank, t.call.Uneven, p.block, status.Count)
}

// recvBlock receives block index of a v form, whose length only its sender may know. A waitAll must follow.
func (t *Team) recvBlock(from int, u *Uneven, index int) {
	if b := u.Recv[index]; b.Count != None {
		t.irecvBlock(from, b.Bytes, index)
	} else if ep := t.peer(from); ep != nil {
		t.awaited = from
		_, err := t.channel.RecvAlloc(t.ctx, ep, t.envelope(from, 0), func(got engine.Envelope, size int) []byte {
			if got.Count < 0 || size != 0 && size != got.Count*t.call.Unit {
				return nil
			}
			return u.Allocate(index, got.Count)
		})
		t.check(from, err)
	}
}

// fitBlock returns the memory for count elements from a rank. It fails the call if the user's block has another length.
func (t *Team) fitBlock(from int, u *Uneven, index, count int) []byte {
	b := &u.Recv[index]
	switch {
	case t.err != nil:
		return nil
	case b.Count == None:
		if *b = (Block{u.Allocate(index, count), count}); t.call.Type == Untyped && len(b.Bytes) != count {
			t.err = t.mismatch(fmt.Sprintf("rank %d sent %d bytes in %v, which is no whole number of rank %d's elements", from, count, t.call.Signature, t.rank))
		}
	case b.Count != count:
		sent, wanted := t.call.Signature, t.call.Signature
		sent.Count, wanted.Count = count, b.Count
		detail := fmt.Sprintf("rank %d sent in %v, but rank %d receives that block in %v", from, sent, t.rank, wanted)
		if t.call.Kind != Scatterv && t.call.Type != Untyped { // whose blocks may not be left to be allocated
			detail += "; to take any length, make the entries of recv nil before each call, as clear(recv) does"
		}
		t.err = t.mismatch(detail)
		return nil
	}
	return b.Bytes
}
