//go:build rdma && linux

package rdma

import (
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// An accessQueue is an endpoint's accesses to the peer's memory, and the queue pair that carries them.
//
//	accessor                        owner
//	new QP, accessWanted    ─────►  new target, in the place of any old one
//	ready                   ◄─────  accessGranted
type accessQueue struct {
	endpoint *endpoint
	qp       *verbs.QueuePair // nil until it is needed, and after a refusal
	id       uint32
	end      qpEnd
	ready    bool
	// queue is in order of posting. The device has the first posted of them.
	queue  []access
	posted int
}

type access struct {
	request verbs.Request
	done    func([]byte, error)
	// Either local is set, and moved of its bytes are through, or the data goes by a slot.
	local *registration
	moved int
	slot  *slot
	data  []byte // of a Put that found no slot

	repeated bool
}

// maxPiece keeps one long transfer from holding up the others.
const maxPiece = 4 << 20

// newRequest fills in all but this side's memory.
func newRequest(a uct.Access, key remoteKey) (verbs.Request, error) {
	r := verbs.Request{Remote: key.address + uint64(a.Offset), RemoteKey: key.key, Length: 8, Flags: verbs.Signalled}
	size := 0
	switch a.Verb {
	case uct.Put:
		size = len(a.Data)
		r.Opcode, r.Length = verbs.Write, uint32(size)
	case uct.Get:
		size = a.Size
		r.Opcode, r.Length = verbs.Read, uint32(size)
	case uct.FetchAdd:
		r.Opcode, r.CompareAdd = verbs.FetchAdd, a.Operand
	case uct.CompareAndSwap:
		r.Opcode, r.CompareAdd, r.Swap = verbs.CompareAndSwap, a.Expected, a.Operand
	default:
		return r, fmt.Errorf("rdma: there is no verb %d", a.Verb)
	}
	switch {
	case a.Offset < 0 || a.Verb >= uct.FetchAdd && (r.Remote%8 != 0 || a.Local != nil):
		return r, fmt.Errorf("rdma: at offset %d: %w", a.Offset, uct.ErrAccess)
	case a.Local == nil && (r.Length == 0 || uint(size) > maxCopy):
		return r, fmt.Errorf("rdma: an access without a registration moves 1 to %d bytes, not %d", maxCopy, size)
	}
	return r, nil
}

func (e *endpoint) Access(a uct.Access) error {
	key, err := decodeRemoteKey(a.Key)
	if err != nil {
		return err
	}
	next := access{done: a.Done}
	if next.request, err = newRequest(a, key); err != nil {
		return err
	}
	q := &e.accesses
	next.local, _ = a.Local.(*registration)
	switch {
	case e.state == ended:
		return uct.ErrClosed
	case e.state < connected:
		return fmt.Errorf("rdma: worker %#x is not connected yet", e.peer.Worker)
	case a.Local != nil && (next.local == nil || next.local.registrar != e.iface.registrar):
		return fmt.Errorf("rdma: the memory is registered with another interface: %w", uct.ErrAccess)
	case a.Local == nil && a.Verb == uct.Put:
		// Only those that the device is about to get take slots, so none waits for one behind it.
		if len(q.queue) == q.posted && q.posted < accessDepth {
			next.slot = e.iface.slots.take()
		}
		if next.slot != nil {
			copy(next.slot.bytes, a.Data)
		} else {
			next.data = slices.Clone(a.Data)
		}
	}
	if q.qp == nil {
		if err := q.open(); err != nil {
			e.iface.slots.release(&next.slot)
			return err
		}
	}
	q.queue = append(q.queue, next)
	q.push()
	return nil
}

func (q *accessQueue) open() (err error) {
	e := q.endpoint
	if q.qp, q.id, err = e.iface.newQP(verbs.QueuePairConfig{Completions: e.iface.completions, Depth: accessDepth}, q); err == nil {
		q.end = endOf(q.qp)
		e.sendControl(q.end.frame(accessWanted))
	}
	return err
}

func (e *endpoint) grantAccess(remote qpEnd) {
	f := e.iface
	e.closeTarget()
	var err error
	if e.target, err = f.device.NewQueuePair(verbs.QueuePairConfig{Completions: f.completions, Depth: 1}); err != nil {
		e.fail(explain(err))
		return
	}
	local := endOf(e.target)
	if err := e.connect(e.target, local, remote, f.rights(uct.Exposed)); err != nil {
		e.fail(err)
		return
	}
	e.sendControl(local.frame(accessGranted))
}

func (e *endpoint) closeTarget() {
	if e.target != nil {
		e.target.Close()
		e.target = nil
	}
}

func (q *accessQueue) onGranted(remote qpEnd) {
	if err := q.endpoint.connect(q.qp, q.end, remote, 0); err != nil {
		q.endpoint.fail(err)
		return
	}
	q.ready = true
	q.push()
}

// push posts what is waiting, as far as there is room.
func (q *accessQueue) push() {
	f := q.endpoint.iface
	chain := f.chain
	for ; q.ready && q.posted < min(len(q.queue), accessDepth) && q.queue[q.posted].prepare(f); q.posted++ {
		r := q.queue[q.posted].request
		r.ID = uint64(q.id) << 32
		// A read fails if its memory is closed, and what followed it is posted again. So that must not have begun.
		if r.Opcode != verbs.Read && slices.ContainsFunc(q.queue[:q.posted], func(a access) bool { return a.local != nil }) {
			r.Flags |= verbs.Fenced
		}
		chain = append(chain, r)
	}
	if len(chain) > 0 {
		race.Sending()
		if err := q.qp.Post(chain, nil); err != nil {
			_ = q.endpoint.failLater(explain(err))
		}
	}
}

// prepare points the request at this side's memory, and reports whether there is some.
func (a *access) prepare(f *iface) bool {
	r := &a.request
	if a.local != nil {
		r.Address, r.Key = a.local.region.Address+uint64(a.moved), a.local.region.LocalKey
		r.Length = uint32(min(a.local.size-a.moved, maxPiece, f.port.MaxMessage))
		return true
	}
	if a.slot == nil {
		if a.slot = f.slots.take(); a.slot == nil {
			return false
		}
		copy(a.slot.bytes, a.data)
	}
	r.Address, r.Key = a.slot.address, a.slot.key
	return true
}

func (q *accessQueue) complete(_ uint32, status verbs.Status) {
	e := q.endpoint
	refused := status == verbs.RemoteAccess || status == verbs.RemoteInvalid || status == verbs.LocalProtection
	if status == verbs.NoAnswer && q.posted > 0 && q.queue[0].mayRepeat() {
		// A device may fall silent if memory is closed while it is being read. A new queue pair shows whether it was that.
		q.queue[0].repeated = true
		q.dropQP()
		q.resume()
		return
	}
	if q.posted == 0 || status != verbs.Success && !refused {
		e.failOnStatus(status)
		return
	}
	a := q.queue[0]
	q.queue[0] = access{}
	q.queue, q.posted = q.queue[1:], q.posted-1
	switch length := int(a.request.Length); {
	case refused:
		q.dropQP()
		a.done(nil, fmt.Errorf("rdma: %w (%v)", uct.ErrAccess, status))
	case a.local != nil && a.moved+length < a.local.size:
		a.moved += length
		a.request.Remote += uint64(length)
		q.queue = append(q.queue, a)
	case a.local != nil || a.request.Opcode == verbs.Write:
		a.done(nil, nil)
	default:
		a.done(a.slot.bytes[:length], nil)
	}
	e.iface.slots.release(&a.slot)
	q.resume()
}

// mayRepeat holds for a read that all later writes and atomics were fenced behind.
func (a *access) mayRepeat() bool {
	return a.local != nil && a.request.Opcode == verbs.Read && !a.repeated
}

// resume goes on with the queue, on a new queue pair if need be.
func (q *accessQueue) resume() {
	if q.qp == nil && len(q.queue) > 0 {
		if err := q.open(); err != nil {
			q.endpoint.fail(err)
		}
	}
	q.push()
}

// dropQP forgets the queue pair, and with it the completions of all that it had not done.
func (q *accessQueue) dropQP() {
	if q.qp != nil {
		q.qp.Close()
		delete(q.endpoint.iface.senders, q.id)
		q.qp, q.ready, q.posted = nil, false, 0
	}
}

func (q *accessQueue) close() {
	q.dropQP()
	for i := range q.queue {
		q.endpoint.iface.slots.release(&q.queue[i].slot)
	}
	q.queue = nil
}
