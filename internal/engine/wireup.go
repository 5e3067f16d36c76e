package engine

// A wireUp is one side of the exchange of endpoint addresses, for a transport that
// connects endpoint to endpoint. It does no I/O: events go in, and actions come out.
//
//	initiator                        responder
//	open, request(address)  ──────►  open, pair
//	pair                    ◄──────  reply(address)
//	acknowledge, wired      ──────►  wired
//
// If both send a request, the side that leads ignores the other's, and the other responds.
type wireUp struct {
	state wireUpState
	// leads says that this worker has the lower id.
	leads bool
}

type wireUpState uint8

const (
	unwired wireUpState = iota
	requested
	replied
	wired
	abandoned
)

// A wireUpStep is an event: one of the messages, or one of this side's own.
type wireUpStep uint8

const (
	noStep wireUpStep = iota
	request
	reply
	acknowledge
	decline // the sender has given this transport up
	begin   // this side wants the lane
	giveUp  // this side cannot have it
)

// wireUpActions are to be done in the order of the fields.
type wireUpActions struct {
	open bool // make the local endpoint
	pair bool // with the address in the event
	send wireUpStep
	fail bool
}

func (u *wireUp) advance(event wireUpStep) wireUpActions {
	switch state := u.state; {
	case state == abandoned:
	case event == giveUp:
		u.state = abandoned
		return wireUpActions{send: decline}
	case event == decline:
		u.state = abandoned
		return wireUpActions{fail: true}
	case event == begin && state == unwired:
		u.state = requested
		return wireUpActions{open: true, send: request}
	case event == request && (state == unwired || state == requested && !u.leads):
		u.state = replied
		return wireUpActions{open: state == unwired, pair: true, send: reply}
	case event == reply && state == requested:
		u.state = wired
		return wireUpActions{pair: true, send: acknowledge}
	case event == acknowledge && state == replied:
		u.state = wired
	}
	return wireUpActions{}
}
