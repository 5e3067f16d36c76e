//go:build rdma && linux

package rdma

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// room returns how many more requests users' messages may take, or why none.
func (e *endpoint) room() (int, error) {
	room := sendWindow - int(e.posted-e.completed)
	switch {
	case e.state == ended:
		return 0, uct.ErrClosed
	case e.state != connected || room <= 0:
		return 0, uct.ErrBusy
	default:
		return room, nil
	}
}

func (e *endpoint) Send(id uct.MessageID, header uct.Header, payload []byte) error {
	if len(payload) > maxCopy {
		return fmt.Errorf("rdma: Send takes %d bytes at most, not %d; use Stream", maxCopy, len(payload))
	}
	if _, err := e.room(); err != nil {
		return err
	}
	f := frame{kind: wholeMessage, id: id, header: header}
	if frameSize+len(payload) <= len(e.iface.inline) {
		e.addInline(f, payload)
		return e.postMessage(e.posted-e.signalled >= signalEvery)
	}
	if !e.addCopy(f, payload) {
		return uct.ErrBusy
	}
	return e.postMessage(true)
}

// Stream copies, since it may keep no reference. Zero-copy transfers are accesses.
func (e *endpoint) Stream(id uct.MessageID, header uct.Header, payload []byte, sent int) (int, error) {
	if len(payload) <= maxCopy {
		if err := e.Send(id, header, payload); err != nil {
			return 0, err
		}
		return len(payload), nil
	}
	for sent < len(payload) {
		room, err := e.room()
		if err != nil {
			return sent, err
		}
		// Short chains let the device send one while the next is copied.
		const chain = 8
		total := sent
		for range min(room, chain) {
			f, piece := frame{kind: nextPiece}, payload[total:min(total+maxCopy, len(payload))]
			if total == 0 {
				f = frame{firstPiece, id, len(payload), header}
			}
			if len(piece) == 0 || !e.addCopy(f, piece) {
				break
			}
			total += len(piece)
		}
		if total == sent || e.postMessage(true) != nil {
			return sent, uct.ErrBusy
		}
		sent = total
	}
	return sent, nil
}

// Flush waits for the peer's device to acknowledge, since a queue pair dies with its process.
func (e *endpoint) Flush() error {
	switch {
	case e.state == ended:
		return uct.ErrClosed
	case e.state != connected:
		return uct.ErrBusy
	case e.lastMessage == e.completed:
		return nil
	default:
		e.probe()
		return uct.ErrBusy
	}
}

// probe sees to it that a completion is coming. An empty write needs no key and no buffer.
func (e *endpoint) probe() {
	if e.signalled == e.completed {
		e.add(verbs.Request{Opcode: verbs.Write})
		_ = e.post(true)
	}
}

// sendControl sends one of the transport's own frames.
func (e *endpoint) sendControl(f frame) {
	if e.posted-e.completed == sendDepth {
		_ = e.failLater(fmt.Errorf("rdma: the peer asks and does not listen: %w", uct.ErrClosed))
		return
	}
	e.addInline(f, nil)
	_ = e.post(true)
}

func (e *endpoint) addInline(f frame, payload []byte) {
	to := e.iface.inline
	f.encode(to)
	e.add(verbs.Request{Opcode: verbs.Send, Flags: verbs.Inline, Length: uint32(frameSize + copy(to[frameSize:], payload))})
}

// addCopy reports whether there was a slot. The chain must then be signalled, to get the slot back.
func (e *endpoint) addCopy(f frame, payload []byte) bool {
	s := e.iface.slots.take()
	if s == nil {
		return false
	}
	f.encode(s.bytes)
	e.add(verbs.Request{Opcode: verbs.Send, Address: s.address, Key: s.key, Length: uint32(frameSize + copy(s.bytes[frameSize:], payload))})
	e.held[e.posted%sendDepth] = s
	return true
}

func (e *endpoint) add(r verbs.Request) {
	e.posted++
	r.ID = uint64(e.id)<<32 | uint64(e.posted)
	e.iface.chain = append(e.iface.chain, r)
}

func (e *endpoint) postMessage(signal bool) error {
	e.lastMessage = e.posted
	return e.post(signal)
}

// post hands the chain to the device.
func (e *endpoint) post(signal bool) error {
	f := e.iface
	chain := f.chain
	if f.chain = chain[:0]; signal {
		chain[len(chain)-1].Flags |= verbs.Signalled
		e.signalled = e.posted
	}
	race.Sending()
	if err := e.qp.Post(chain, f.inline); err != nil {
		return e.failLater(explain(err))
	}
	return nil
}

// complete takes a completion, which vouches for all earlier requests too.
func (e *endpoint) complete(serial uint32, status verbs.Status) {
	if status != verbs.Success {
		e.failOnStatus(status)
		return
	}
	for e.completed != serial {
		if e.lastMessage == e.completed {
			e.lastMessage++ // it never falls behind, so the counts may wrap
		}
		e.completed++
		e.iface.slots.release(&e.held[e.completed%sendDepth])
	}
}
