package wireup

import "github.com/gorun-mpi/gorun/internal/engine/wire"

// A Pairing is one side of the exchange of endpoint addresses, for a transport that connects endpoint to endpoint.
//
//	initiator                        responder
//	open, request(address)  ──────►  open, pair
//	pair                    ◄──────  reply(address)
//	acknowledge, wired      ──────►  wired
//
// If both send a request, the side that leads ignores the other's, and the other responds.
type Pairing struct {
	state pairingState
	// Leads says that this worker has the lower id.
	Leads bool
}

type pairingState uint8

const (
	unwired pairingState = iota
	requested
	replied
	wired
	abandoned
)

// An event is a step from the peer, or one of these.
const (
	Begin  = wire.Decline + 1 + iota // this side wants the lane
	GiveUp                           // this side cannot have it
)

// PairingActions are to be done in the order of the fields.
type PairingActions struct {
	Open bool             // make the local endpoint
	Pair bool             // with the address in the event
	Send wire.PairingStep // unless it is 0
	Fail bool
}

// Wired reports that the lane may carry messages.
func (p *Pairing) Wired() bool { return p.state == wired }

// Advance takes an event.
func (p *Pairing) Advance(event wire.PairingStep) PairingActions {
	switch state := p.state; {
	case state == abandoned:
	case event == GiveUp:
		p.state = abandoned
		return PairingActions{Send: wire.Decline}
	case event == wire.Decline:
		p.state = abandoned
		return PairingActions{Fail: true}
	case event == Begin && state == unwired:
		p.state = requested
		return PairingActions{Open: true, Send: wire.Request}
	case event == wire.Request && (state == unwired || state == requested && !p.Leads):
		p.state = replied
		return PairingActions{Open: state == unwired, Pair: true, Send: wire.Reply}
	case event == wire.Reply && state == requested:
		p.state = wired
		return PairingActions{Pair: true, Send: wire.Acknowledge}
	case event == wire.Acknowledge && state == replied:
		p.state = wired
	}
	return PairingActions{}
}
