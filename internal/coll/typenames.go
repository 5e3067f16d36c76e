package coll

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A message carries only a hash of its element type, so a rank that must name another's type in an
// error asks for it. The question is empty, and the answer is the JSON of [elem.Names].

// typeNames holds what other ranks have told this one.
type typeNames struct {
	mu     sync.Mutex // guards what follows; no other lock is taken under it
	byPeer map[uct.WorkerID]map[elem.Type]string
	// changed, unless nil, is closed when byPeer next changes.
	changed chan struct{}
}

func (n *typeNames) find(peer uct.WorkerID, kind elem.Type) (name string, known bool, changed <-chan struct{}) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.changed == nil {
		n.changed = make(chan struct{})
	}
	name, known = n.byPeer[peer][kind]
	return name, known, n.changed
}

func (n *typeNames) set(peer uct.WorkerID, names map[elem.Type]string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byPeer == nil {
		n.byPeer = map[uct.WorkerID]map[elem.Type]string{}
	}
	n.byPeer[peer] = names
	if n.changed != nil {
		close(n.changed)
		n.changed = nil
	}
}

// TypeName returns a peer's name for a type, if it has told of it, and otherwise this process's own.
func (h *Hub) TypeName(peer uct.WorkerID, kind elem.Type) string {
	if name, known, _ := h.typeNames.find(peer, kind); known {
		return name
	}
	return kind.String()
}

// AskTypeName is [Hub.TypeName] that asks the peer if need be, and waits until it answers or ends, or ctx does.
func (h *Hub) AskTypeName(ctx context.Context, ep *engine.Endpoint, kind elem.Type) string {
	_, known, changed := h.typeNames.find(ep.Peer(), kind)
	if known || !kind.Composite() || h.control.SendActive(ctx, ep, 0, typeQueryHandler, nil) != nil {
		return h.TypeName(ep.Peer(), kind)
	}
	gone := h.watchPeer(ep)
	defer gone.Cancel()
	for waiting := true; waiting; {
		select {
		case <-changed:
			_, known, changed = h.typeNames.find(ep.Peer(), kind)
			waiting = !known
		case <-gone.Done():
			waiting = false
		case <-ctx.Done():
			waiting = false
		}
	}
	return h.TypeName(ep.Peer(), kind)
}

// TellTypeNames is for a rank that will soon answer no more. It returns once the peers have the names, or ctx ends.
func (h *Hub) TellTypeNames(ctx context.Context, peers []*engine.Endpoint) {
	if names := elem.Names(); len(names) > 0 {
		h.sendTypeNames(names, peers...)
		_ = h.control.FlushActive(ctx) // a peer that has failed needs none
	}
}

func (h *Hub) sendTypeNames(names map[elem.Type]string, peers ...*engine.Endpoint) {
	answer, _ := json.Marshal(names) // cannot fail on numbers and strings
	for _, ep := range peers {
		_, _, _ = h.control.IsendActive(ep, 0, typeNamesHandler, answer).Test()
	}
}

func (h *Hub) onTypeQuery(m engine.ActiveMessage) { h.sendTypeNames(elem.Names(), m.From) }

func (h *Hub) onTypeNames(m engine.ActiveMessage) {
	var names map[elem.Type]string
	if json.Unmarshal(m.Payload, &names) == nil {
		h.typeNames.set(m.From.Peer(), names)
	}
}

// typeNamesOf returns a function that names a member's types, and waits briefly for it if need be.
func (t *Team) typeNamesOf(rank int) func(elem.Type) string {
	return func(kind elem.Type) string {
		ep, err := t.endpoint(rank)
		if err != nil {
			return kind.String()
		}
		ctx, cancel := context.WithTimeout(context.Background(), enquiryPatience)
		defer cancel()
		return t.hub.AskTypeName(ctx, ep, kind)
	}
}
