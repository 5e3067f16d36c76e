package control

import (
	"context"
	"encoding/json"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A message carries only a hash of its element type, so a rank that must name another's type in an error asks for it.
// The query is empty, and the reply is the JSON of [elem.Names]. A reply that nobody asked for has the token 0.

// TypeName returns a peer's name for a type, if it has told of it, and otherwise this process's own.
func (c *Channel) TypeName(peer uct.WorkerID, kind elem.Type) string {
	if name := c.toldName(peer, kind); name != "" {
		return name
	}
	return kind.String()
}

// AskTypeName is [Channel.TypeName] that asks the peer if need be, and waits until it replies or ends, or ctx does.
func (c *Channel) AskTypeName(ctx context.Context, ep *engine.Endpoint, kind elem.Type) string {
	if kind.Composite() && c.toldName(ep.Peer(), kind) == "" {
		c.ask(ctx, ep, typeQuery, nil)
	}
	return c.TypeName(ep.Peer(), kind)
}

// TellTypeNames is for a rank that will soon reply no more. It returns once the peers have the names, or ctx ends.
func (c *Channel) TellTypeNames(ctx context.Context, peers []*engine.Endpoint) {
	if names := elem.Names(); len(names) > 0 {
		c.sendTypeNames(0, names, peers...)
		_ = c.Flush(ctx) // a peer that has failed needs none
	}
}

func (c *Channel) toldName(peer uct.WorkerID, kind elem.Type) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.typeNames[peer][kind]
}

func (c *Channel) sendTypeNames(token uint64, names map[elem.Type]string, peers ...*engine.Endpoint) {
	body, _ := json.Marshal(names) // cannot fail on numbers and strings
	reply := withToken(token, body)
	for _, ep := range peers {
		c.send(ep, typeReply, reply)
	}
}

func (c *Channel) onTypeQuery(from *engine.Endpoint, token uint64, _ []byte) {
	c.sendTypeNames(token, elem.Names(), from)
}

func (c *Channel) onTypeReply(from *engine.Endpoint, token uint64, body []byte) {
	var names map[elem.Type]string
	if json.Unmarshal(body, &names) == nil {
		c.mu.Lock()
		c.typeNames[from.Peer()] = names
		c.mu.Unlock()
	}
	c.onReply(from, token, nil)
}
