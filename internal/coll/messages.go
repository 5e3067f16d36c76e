package coll

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// Calls run one at a time, so the next message from a rank is always the one wanted,
// and there are no tags. The envelope's type is the hash of the calls so far.

func (t *Team) envelope(source, count int) engine.Envelope {
	return engine.Envelope{Source: int32(source), Type: t.hash, Count: count}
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
	if ep := t.peer(to); ep != nil {
		t.awaited = to
		t.noteTraffic(t.rank, to, len(b))
		t.check(to, t.channel.Send(t.ctx, ep, t.envelope(t.rank, len(b)), b))
	}
}

func (t *Team) recv(from int, b []byte) {
	if ep := t.peer(from); ep != nil {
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
	request *engine.Request
}

func (t *Team) isend(to int, b []byte) { t.isendBlock(to, Block{b, len(b)}) }

func (t *Team) isendBlock(to int, b Block) {
	if ep := t.peer(to); ep != nil {
		t.noteTraffic(t.rank, to, len(b.Bytes))
		t.pending = append(t.pending, pendingRequest{to, t.channel.Isend(ep, t.envelope(t.rank, b.Count), b.Bytes)})
	}
}

func (t *Team) irecv(from int, b []byte) {
	if ep := t.peer(from); ep != nil {
		t.pending = append(t.pending, pendingRequest{from, t.channel.Irecv(ep, t.envelope(from, len(b)), b)})
	}
}

// waitAll waits for every isend and irecv.
func (t *Team) waitAll() {
	for _, p := range t.pending {
		if t.err == nil {
			t.awaited = p.rank
			_, err := p.request.Wait(t.ctx)
			t.check(p.rank, err)
		}
		if t.err != nil {
			// The channel is revoked by now, so the buffer comes back at once.
			_, _ = p.request.Wait(context.Background())
		}
	}
	clear(t.pending)
	t.pending = t.pending[:0]
}

// recvBlock receives block index of a v form, whose length only its sender may know.
func (t *Team) recvBlock(from int, u *Uneven, index int) {
	ep := t.peer(from)
	if ep == nil {
		return
	}
	t.awaited = from
	b := u.Recv[index]
	if b.Count == None {
		_, err := t.channel.RecvAlloc(t.ctx, ep, t.envelope(from, 0), func(got engine.Envelope, size int) []byte {
			if got.Count < 0 || size != 0 && size != got.Count*t.call.Unit {
				return nil
			}
			return u.Allocate(index, got.Count)
		})
		t.check(from, err)
		return
	}
	status, err := t.channel.Recv(t.ctx, ep, t.envelope(from, b.Count), b.Bytes)
	if failure, ok := errors.AsType[*engine.OpError](err); ok && errors.Is(err, engine.ErrTruncated) {
		status.Count, err = failure.Got.Count, nil
	}
	t.check(from, err)
	t.fitBlock(from, u, index, status.Count)
}

// fitBlock returns the memory for count elements from a rank. It fails the call if the user's block has another length.
func (t *Team) fitBlock(from int, u *Uneven, index, count int) []byte {
	b := &u.Recv[index]
	switch {
	case t.err != nil:
		return nil
	case b.Count == None:
		*b = Block{u.Allocate(index, count), count}
	case b.Count != count:
		sent, wanted := t.call.Signature, t.call.Signature
		sent.Count, wanted.Count = count, b.Count
		detail := fmt.Sprintf("rank %d sent in %v, but rank %d receives that block in %v", from, sent, t.rank, wanted)
		if t.call.Kind != Scatterv { // whose recv is one block, and is never allocated
			detail += "; to take any length, make the entries of recv nil before each call, as clear(recv) does"
		}
		t.err = t.mismatch(detail)
		return nil
	}
	return b.Bytes
}

// apply runs the user's operation, unless the call has failed and the operands are undefined.
func (t *Team) apply(dst, a, b []byte) {
	if t.err == nil && len(dst) > 0 {
		t.call.Op.Apply(dst, a[:len(dst)], b[:len(dst)], len(dst)/t.call.Unit)
	}
}

// applyInOrder combines this rank's operand with a peer's, the lower rank's first.
func (t *Team) applyInOrder(dst, mine []byte, peer int, theirs []byte) {
	if peer < t.rank {
		mine, theirs = theirs, mine
	}
	t.apply(dst, mine, theirs)
}
