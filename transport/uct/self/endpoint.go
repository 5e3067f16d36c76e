package self

import (
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

const (
	maxCopy    = 8 << 10
	maxBytes   = 128 << 10 // of payload in a queue
	maxRecords = 256       // in a queue
)

// A record is a message, or one piece of it.
type record struct {
	id     uct.MessageID
	header uct.Header
	size   int // of the whole message
	offset int // of this piece in it
	length int // of this piece
}

// A queue holds records, and their payloads end to end. It grows on demand.
type queue struct {
	records []record
	bytes   []byte
}

type endpoint struct {
	iface    *iface
	link     uint64
	receiver uct.Receiver
	refusal  error // what sends return: ErrBusy until connected, ErrClosed at the end
	closed   bool
	// Sends fill one queue while Progress empties the other, so callbacks may send.
	filling, spare queue
}

func (e *endpoint) Send(id uct.MessageID, header uct.Header, payload []byte) error {
	if e.refusal != nil {
		return e.refusal
	}
	if len(payload) > maxCopy {
		return fmt.Errorf("self: Send takes at most %d bytes, not %d; use Stream", maxCopy, len(payload))
	}
	if e.room() < len(payload) {
		return uct.ErrBusy
	}
	e.push(record{id, header, len(payload), 0, len(payload)}, payload)
	return nil
}

func (e *endpoint) Stream(id uct.MessageID, header uct.Header, payload []byte, sent int) (int, error) {
	if e.refusal != nil {
		return sent, e.refusal
	}
	if n := min(e.room(), len(payload)-sent); n > 0 {
		e.push(record{id, header, len(payload), sent, n}, payload[sent:sent+n])
		sent += n
	}
	if sent < len(payload) {
		return sent, uct.ErrBusy
	}
	return sent, nil
}

// room is how much payload one more record may have: negative if none fits.
func (e *endpoint) room() int {
	if len(e.filling.records) == maxRecords {
		return -1
	}
	return maxBytes - len(e.filling.bytes)
}

func (e *endpoint) push(r record, payload []byte) {
	e.filling.records = append(e.filling.records, r)
	e.filling.bytes = append(e.filling.bytes, payload...)
	e.iface.pending = true
}

func (e *endpoint) Flush() error {
	if e.closed {
		return uct.ErrClosed
	}
	return nil
}

func (e *endpoint) Close() {
	e.closed, e.refusal = true, uct.ErrClosed
	// Progress may be ranging over the old slice.
	e.iface.endpoints = slices.DeleteFunc(slices.Clone(e.iface.endpoints), func(other *endpoint) bool { return other == e })
}

func (e *endpoint) progress() int {
	if e.closed {
		return 0
	}
	if e.refusal != nil {
		e.refusal = nil
		e.receiver.Connected()
		return 1
	}
	q := e.filling
	e.filling, e.spare = e.spare, queue{q.records[:0], q.bytes[:0]}
	for i := 0; i < len(q.records) && !e.closed; i++ {
		r := &q.records[i]
		payload := q.bytes[:r.length:r.length]
		q.bytes = q.bytes[r.length:]
		if r.length == r.size && r.size <= maxCopy {
			e.receiver.Deliver(r.id, r.header, payload)
		} else {
			e.deliverPiece(r, payload)
		}
	}
	return len(q.records)
}

func (e *endpoint) deliverPiece(r *record, piece []byte) {
	if r.offset == 0 {
		e.receiver.Announce(r.id, r.header, r.size)
	}
	for done := 0; done < len(piece) && !e.closed; {
		buffer := e.receiver.Buffer(r.offset + done)
		if len(buffer) == 0 || e.closed {
			break
		}
		done += copy(buffer, piece[done:])
	}
	if r.offset+r.length == r.size && !e.closed {
		e.receiver.Complete()
	}
}
