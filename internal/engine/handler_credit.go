package engine

import "github.com/gorun-mpi/gorun/transport/uct"

// Handlers that go past the bound must not pay a round trip for each message. So their
// receiver returns credit although it has no room, and only handlers may spend that:
// a flood from elsewhere in the program stays within the bound.
type handlerCredit struct {
	// left is what this side's handlers may still spend, and vouched how much of it
	// active messages may take before the next look at the stack.
	left, vouched int
	// granted says that the peer has had such credit, which ordinary credit will free for all.
	granted bool
}

// vouchStep spares short messages most looks at the stack. Another goroutine may take that much, and then waits for room.
const vouchStep = 16 << 10

// repayHandlers returns the credit that the peer has spent, to its handlers alone.
func (ep *Endpoint) repayHandlers() {
	if owed := ep.owed; owed > 0 && !ep.saidGoodbye {
		ep.owed, ep.handlerCredit.granted = 0, true
		ep.post(msgCredit, uct.Header{A: uint64(owed), B: flag(true)}, nil)
	}
}

func (ep *Endpoint) onCredit(bytes int, forHandlers bool) {
	c := &ep.handlerCredit
	if c.left += bytes; !forHandlers {
		ep.credit, c.left, c.vouched = ep.credit+c.left, 0, 0
	}
}

// drawHandlerCredit is moveHandlerCredit if the caller is a handler.
func (ep *Endpoint) drawHandlerCredit(id uct.MessageID, charge int) bool {
	switch c := &ep.handlerCredit; {
	case c.left == 0 || ep.worker.handlers.running == 0:
		return false
	case id == msgActive && charge <= c.vouched:
		c.vouched -= charge
	case calledFromHandler():
		c.vouched = vouchStep
	default:
		return false
	}
	return ep.moveHandlerCredit(charge)
}

// moveHandlerCredit makes the credit up to charge, and reports whether there was enough.
func (ep *Endpoint) moveHandlerCredit(charge int) bool {
	lacking := charge - ep.credit
	if lacking > ep.handlerCredit.left {
		return false
	}
	ep.credit, ep.handlerCredit.left = charge, ep.handlerCredit.left-lacking
	return true
}
