package ucttest

import (
	"bytes"
	"math/rand/v2"
	"sync"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

type message struct {
	id      uct.MessageID
	header  uct.Header
	payload []byte
}

const longest = 5 << 20 // more than a transport is likely to take at once

var noise = sync.OnceValue(func() []byte {
	b := make([]byte, longest+1<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// sample returns the nth of a series of messages that all differ.
func sample(n, size int) message {
	word := uint64(n)
	return message{uct.MessageID(n), uct.Header{A: word, B: ^word, C: word << 32, D: uint64(size)}, noise()[n%1021:][:size]}
}

// An end is an endpoint and its receiver, which records what comes and checks
// the order of callbacks.
type end struct {
	uct.Endpoint
	node *node
	peer uct.Peer

	connected bool
	closed    bool
	failure   error
	received  []message
	partial   *message // announced, and not complete

	buffer func(offset int) []byte             // replaces Buffer
	unpack func(offset int, piece []byte) bool // replaces Unpack
	after  func(callback string)               // runs at the end of each callback
}

func (e *end) expect(ok bool, fault string) {
	if !ok {
		e.node.world.Errorf("worker %d: %s", e.node.id, fault)
	}
}

func (e *end) enter() {
	e.expect(e.node.progressing, "a callback ran outside Progress")
	e.expect(!e.closed && e.failure == nil, "a callback ran after the endpoint's end")
}

func (e *end) leave(callback string) {
	if e.after != nil {
		e.after(callback)
	}
}

func (e *end) Connected() {
	e.enter()
	e.expect(!e.connected, "Connected came twice")
	e.connected = true
	e.leave("Connected")
}

func (e *end) Deliver(id uct.MessageID, header uct.Header, payload []byte) {
	e.enter()
	e.expect(e.connected && e.partial == nil, "Deliver came out of turn")
	e.expect(len(payload) <= e.node.Attributes().MaxCopy, "Deliver brought more than MaxCopy")
	e.received = append(e.received, message{id, header, bytes.Clone(payload)})
	kept := e.received[len(e.received)-1].payload
	e.leave("Deliver")
	e.expect(bytes.Equal(kept, payload), "the payload changed during Deliver")
}

func (e *end) Announce(id uct.MessageID, header uct.Header, size int) {
	e.enter()
	e.expect(e.connected && e.partial == nil && size > 0, "Announce came out of turn")
	// The spare room shows a transport that writes past the end.
	e.partial = &message{id, header, make([]byte, size, size+64)}
	e.leave("Announce")
}

func (e *end) Buffer(offset int) []byte {
	e.enter()
	defer e.leave("Buffer")
	e.expect(e.partial != nil && offset < len(e.partial.payload), "Buffer came out of turn")
	if e.buffer != nil {
		return e.buffer(offset)
	}
	return e.partial.payload[offset:cap(e.partial.payload)]
}

func (e *end) Complete() {
	e.enter()
	e.expect(e.partial != nil, "Complete came out of turn")
	p := e.partial.payload
	e.expect(bytes.Equal(p[len(p):cap(p)], make([]byte, 64)), "bytes were written past the message's end")
	e.received, e.partial = append(e.received, *e.partial), nil
	e.leave("Complete")
}

func (e *end) Failed(err error) {
	e.enter()
	e.expect(err != nil, "Failed came with no error")
	e.failure = err
	e.leave("Failed")
}

func (e *end) close() {
	e.closed = true
	e.Close()
}

// try offers m, of which *sent bytes have gone, and says whether it is all taken.
func (e *end) try(m message, sent *int) bool {
	var err error
	if len(m.payload) <= e.node.Attributes().MaxCopy {
		err = e.Send(m.id, m.header, m.payload)
	} else {
		*sent, err = e.Stream(m.id, m.header, m.payload, *sent)
	}
	if err != nil && err != uct.ErrBusy {
		e.node.world.Errorf("worker %d: sending: %v", e.node.id, err)
	}
	return err != uct.ErrBusy
}

func (e *end) send(messages ...message) {
	for _, m := range messages {
		if sent := 0; !e.try(m, &sent) {
			e.node.world.until("room to send", func() bool { return e.try(m, &sent) })
		}
	}
}

func (e *end) flush() {
	e.node.world.until("a flush", func() bool { return e.Flush() == nil })
}

// receive waits for the messages, and checks that they and no others have come.
func (e *end) receive(want ...message) {
	w := e.node.world
	w.Helper()
	w.until("messages", func() bool { return len(e.received) >= len(want) || e.failure != nil })
	require.Equal(w, len(want), len(e.received), "messages received; failure: %v", e.failure) //nolint:testifylint // Len would print megabytes
	for i, got := range e.received {
		if got.id != want[i].id || got.header != want[i].header || !bytes.Equal(got.payload, want[i].payload) {
			w.Fatalf("message %d differs: got id %d, header %v, %d bytes; want id %d, header %v, %d bytes",
				i, got.id, got.header, len(got.payload), want[i].id, want[i].header, len(want[i].payload))
		}
	}
	e.received = nil
}

// exchange checks that a message crosses each way.
func exchange(x, y *end) {
	x.node.world.Helper()
	x.send(sample(1, 8))
	y.receive(sample(1, 8))
	y.send(sample(2, 8))
	x.receive(sample(2, 8))
}

func (e *end) awaitFailure() error {
	e.node.world.Helper()
	e.node.world.until("a failure", func() bool { return e.failure != nil })
	return e.failure
}
