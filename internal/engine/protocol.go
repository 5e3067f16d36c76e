package engine

import (
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
)

// A protocol is a way to get a message to its receiver.
type protocol uint8

const (
	// eager sends the payload at once, against the receiver's credit. See eager.go.
	eager protocol = iota
	// rendezvous sends a ready-to-send, and the payload in segments once the receiver asks for it. See rendezvous.go.
	rendezvous
	// rendezvousRead lets the receiver's device read the payload instead. See rendezvous_read.go.
	rendezvousRead
	// rendezvousDirect lets the receiver copy the payload from the sender's heap. See direct.go.
	rendezvousDirect
)

// chooseProtocol is the one place that decides how a message travels, and for a rendezvous what the receiver waits for.
// It runs when the message is first in its lane, so that it can use the credit that came while it was queued.
// [Channel.sendAtOnce] is only a short cut, for messages that this would send eagerly.
func (out *outbound) chooseProtocol(l *lane.Lane) (protocol, wire.Condition) {
	ep, size := out.endpoint, out.size()
	long, awaits := size > out.eagerLimit(l), wire.Budget
	switch {
	case out.synchronous || long && wire.Kind(out.id) == wire.TaggedID:
		awaits = wire.Match
	case !long && (out.cost <= ep.credit.Available() || ep.credit.Draw(out.cost, false, func() bool { return out.fromHandler })):
		return eager, 0
	case out.fromHandler:
		awaits = wire.BudgetForHandler
	}
	if long && out.toPack.Len() == 0 {
		if awaits == wire.Match && ep.worker.heap.IsShared() && out.grantPayload() {
			return rendezvousDirect, awaits
		}
		bulk := ep.lanes.For(wireup.Bulk)
		if device, _ := bulk.Device(); device != nil && size > bulk.MaxEager {
			return rendezvousRead, awaits
		}
	}
	return rendezvous, awaits
}

// eagerLimit is the highest where a round trip takes a switch between processes, unless a rendezvous may save a copy.
// It may from a heap, and in a plan's step, whose message would often come before the peer's own step had begun.
func (out *outbound) eagerLimit(l *lane.Lane) int {
	w, inStep := out.endpoint.worker, out.send != nil && out.send.step != nil
	if w.config.Waiting == YieldCore && !w.heap.IsShared() && !inStep {
		return wire.MaxEager
	}
	return l.MaxEager
}

// Transmit implements [lane.Sender].
func (out *outbound) Transmit(l *lane.Lane) error {
	if out.stage == transferring {
		return out.transmitSegment(l)
	}
	if !out.queued.Begun() {
		out.protocol, out.awaits = out.chooseProtocol(l)
	}
	if out.protocol == eager {
		return out.transmitEager(l)
	}
	return out.transmitReadyToSend(l)
}
