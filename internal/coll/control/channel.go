// Package control carries what ranks tell each other beside their collectives: fault notices,
// history queries, and the names of types. It knows nothing of teams.
package control

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Channel is one rank's end of the control channel.
type Channel struct {
	channel *engine.Channel

	mu        sync.Mutex               // guards what follows; no other lock is taken under it
	replies   map[uint64]chan<- []byte // by token
	lastToken uint64
	typeNames map[uct.WorkerID]map[elem.Type]string // what other ranks have told this one
}

// The kinds of message. All but a fault notice are | token 8 | body |, and a reply repeats the token of its query.
const (
	faultNotice int64 = iota
	historyQuery
	historyReply
	typeQuery
	typeReply
)

const tokenSize = 8

// Open opens the channel with this context. onFault and answer, which replies to a history query, run as its handlers.
func Open(worker *engine.Worker, context uint64, onFault func(Notice), answer func(query []byte) []byte) (*Channel, error) {
	channel, err := worker.OpenChannel(context, engine.ChannelConfig{Class: engine.Control})
	if err != nil {
		return nil, err
	}
	c := &Channel{channel: channel, replies: map[uint64]chan<- []byte{}, typeNames: map[uct.WorkerID]map[elem.Type]string{}}
	channel.Handle(faultNotice, func(m engine.ActiveMessage) {
		if n, ok := decodeNotice(m.Payload); ok {
			onFault(n)
		}
	})
	c.handle(historyQuery, func(from *engine.Endpoint, token uint64, query []byte) {
		c.send(from, historyReply, withToken(token, answer(query)))
	})
	c.handle(historyReply, c.onReply)
	c.handle(typeQuery, c.onTypeQuery)
	c.handle(typeReply, c.onTypeReply)
	return c, nil
}

// Notify tells a peer of a fault, and does not wait.
func (c *Channel) Notify(ep *engine.Endpoint, n Notice) { c.send(ep, faultNotice, n.encode()) }

// AskHistory returns a peer's reply, or nil if the peer or ctx ends first.
func (c *Channel) AskHistory(ctx context.Context, ep *engine.Endpoint, query []byte) []byte {
	return c.ask(ctx, ep, historyQuery, query)
}

// Flush waits until the peers have handled all that was sent to them.
func (c *Channel) Flush(ctx context.Context) error { return c.channel.FlushActive(ctx) }

func withToken(token uint64, body []byte) []byte {
	return append(binary.LittleEndian.AppendUint64(nil, token), body...)
}

func (c *Channel) handle(kind int64, handler func(from *engine.Endpoint, token uint64, body []byte)) {
	c.channel.Handle(kind, func(m engine.ActiveMessage) {
		if len(m.Payload) >= tokenSize {
			handler(m.From, binary.LittleEndian.Uint64(m.Payload), m.Payload[tokenSize:])
		}
	})
}

func (c *Channel) send(ep *engine.Endpoint, kind int64, payload []byte) {
	// Test pushes out a send that a transport holds back.
	_, _, _ = c.channel.IsendActive(ep, 0, kind, payload).Test()
}

func (c *Channel) ask(ctx context.Context, ep *engine.Endpoint, kind int64, query []byte) []byte {
	reply := make(chan []byte, 1)
	c.mu.Lock()
	c.lastToken++
	token := c.lastToken
	c.replies[token] = reply
	c.mu.Unlock()
	defer c.takeReplyChannel(token)

	if c.channel.SendActive(ctx, ep, 0, kind, withToken(token, query)) != nil {
		return nil
	}
	// Nothing is ever sent for this receive, so it ends when the peer or this worker does.
	gone := c.channel.Irecv(ep, engine.Envelope{}, nil)
	defer gone.Cancel()
	select {
	case body := <-reply:
		return body
	case <-gone.Done():
	case <-ctx.Done():
	}
	return nil
}

func (c *Channel) onReply(_ *engine.Endpoint, token uint64, body []byte) {
	if reply := c.takeReplyChannel(token); reply != nil {
		reply <- slices.Clone(body)
	}
}

func (c *Channel) takeReplyChannel(token uint64) chan<- []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer delete(c.replies, token)
	return c.replies[token]
}
