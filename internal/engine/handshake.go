package engine

// A handshake is one side of one attempt to connect through a listener. It does no
// I/O: events go in, and actions come out.
//
//	client                                     server
//	request(who, link, proof)  ── manager ──►  the user decides
//	notify                     ◄─ manager ───  accept(address), or reject
//	hello(address)             ─── a lane ──►  established
//	established                ◄── a lane ───  hello(address)
//
// Users' messages wait on a stub lane until their side is established. By then it has
// the peer's whole address, so they start on the best lane, and never have to move.
type handshake struct {
	phase  handshakePhase
	serves bool
}

type handshakePhase uint8

const (
	resolving  handshakePhase = iota // client
	requesting                       // client
	deciding                         // server
	greeting
	established
	// lingering: the manager says that the peer has gone, but lanes may still hold its last words.
	lingering
	finished
)

type handshakeEvent uint8

const (
	routeFound   handshakeEvent = iota
	peerAccepted                // with an address that this side can reach
	peerRejected
	peerGreeted
	userAccepted
	userRejected
	managerFailed // the manager's connection ended, or cannot serve this pair
	timeRanOut
	endpointEnded
)

// handshakeActions are to be done in the order of the fields.
type handshakeActions struct {
	request, accept, reject, notify bool // the manager's steps
	greet                           bool
	release                         bool // the stub lane's messages, and the timer
	linger                          bool
	disconnect                      bool
	// One of these ends the attempt for the event's cause. After retry another manager may be tried.
	retry, fail bool
}

func (h *handshake) advance(event handshakeEvent) (actions handshakeActions) {
	switch phase := h.phase; {
	case phase == finished:
	case event == endpointEnded:
		h.phase, actions.disconnect = finished, true
	case event == routeFound && phase == resolving:
		h.phase, actions.request = requesting, true
	case event == peerAccepted && phase == requesting:
		h.phase, actions.notify, actions.greet = greeting, true, true
	case event == userAccepted && phase == deciding:
		h.phase, actions.accept = greeting, true
	case event == peerGreeted && phase == greeting:
		h.phase, actions.greet, actions.release = established, h.serves, true
	case (event == userRejected || event == timeRanOut) && phase == deciding:
		h.phase, actions.reject, actions.fail = finished, true, true
	case event == managerFailed && phase == established:
		h.phase, actions.linger = lingering, true
	case event == managerFailed && phase <= requesting, event == timeRanOut && phase == resolving:
		h.phase, actions.disconnect, actions.retry = finished, true, true
	case event == managerFailed && phase != lingering,
		event == timeRanOut && phase != established,
		event == peerRejected && phase == requesting:
		h.phase, actions.disconnect, actions.fail = finished, true, true
	}
	return actions
}
