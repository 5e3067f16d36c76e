package ucp

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// MaxActive is the largest payload of an active message. The receiver holds it whole.
// Through a listener, one of more than 1 GiB fails with [ErrRefused].
const MaxActive = wire.MaxActive

// An ActiveMessage is what a handler is given.
type ActiveMessage struct {
	// From leads back to the sender.
	From *Endpoint
	// Source is the sender's own word for itself.
	Source int32
	// Payload is valid until the handler returns.
	Payload []byte
}

// A Handler takes the active messages with one id, one at a time and in each
// sender's order. It runs on a goroutine of its own, and may call anything. It never sees a gap:
// if a message is lost because its sender fails or revokes, so are that sender's later ones with this id.
type Handler func(ActiveMessage)

// Handle sets the handler for an id, or removes it if h is nil. Messages wait while their id has none.
func (ch *Channel) Handle(id int64, h Handler) {
	var inner engine.Handler
	if h != nil {
		inner = func(m engine.ActiveMessage) { h(ActiveMessage{endpointOf(m.From), m.Source, m.Payload}) }
	}
	ch.inner().Handle(id, inner)
}

// SendActive sends a payload to the peer's handler for id. It blocks like [Channel.Send],
// but waits only for the peer's budget, never for the handler. The source must not be negative.
func (ch *Channel) SendActive(ctx context.Context, to *Endpoint, source int32, id int64, payload []byte) error {
	return public(ch.inner().SendActive(ctx, to.unwrap(), source, id, payload))
}

// IsendActive is SendActive that does not block.
func (ch *Channel) IsendActive(to *Endpoint, source int32, id int64, payload []byte) *Request {
	return (*Request)(ch.inner().IsendActive(to.unwrap(), source, id, payload))
}

// FlushActive returns once the peers have handled all that was sent on the channel
// before it. If one of them fails, it waits for the rest and returns an [OpError].
func (ch *Channel) FlushActive(ctx context.Context) error { return public(ch.inner().FlushActive(ctx)) }
