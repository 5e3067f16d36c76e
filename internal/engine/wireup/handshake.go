package wireup

// A Handshake is one side of one attempt to connect through a listener.
//
//	client                                     server
//	request(who, link, proof)  ── manager ──►  the user decides
//	notify                     ◄─ manager ───  accept(address), or reject
//	hello(address)             ─── a lane ──►  established
//	established                ◄── a lane ───  hello(address)
//
// Users' messages wait on a stub lane until their side is established. By then it has
// the peer's whole address, so they start on the best lane, and never have to move.
type Handshake struct {
	Phase  Phase
	Serves bool
}

// A Phase is a state of a handshake.
type Phase uint8

// The phases.
const (
	Resolving  Phase = iota // client
	Requesting              // client
	Deciding                // server
	Greeting
	Established
	// Lingering means that the manager says that the peer has gone, but lanes may still hold its last words.
	Lingering
	Finished
)

// An Event moves a handshake on.
type Event uint8

// The events.
const (
	RouteFound   Event = iota
	PeerAccepted       // with an address that this side can reach
	PeerRejected
	PeerGreeted
	UserAccepted
	UserRejected
	ManagerFailed // the manager's connection ended, or cannot serve this pair
	TimeRanOut
	EndpointEnded
)

// Actions are to be done in the order of the fields.
type Actions struct {
	Request, Accept, Reject, Notify bool // the manager's steps
	Greet                           bool
	Release                         bool // the stub lane's messages, and the timer
	Linger                          bool
	Disconnect                      bool
	// One of these ends the attempt for the event's cause. After Retry another manager may be tried.
	Retry, Fail bool
}

// Advance takes an event.
func (h *Handshake) Advance(event Event) (actions Actions) {
	switch phase := h.Phase; {
	case phase == Finished:
	case event == EndpointEnded:
		h.Phase, actions.Disconnect = Finished, true
	case event == RouteFound && phase == Resolving:
		h.Phase, actions.Request = Requesting, true
	case event == PeerAccepted && phase == Requesting:
		h.Phase, actions.Notify, actions.Greet = Greeting, true, true
	case event == UserAccepted && phase == Deciding:
		h.Phase, actions.Accept = Greeting, true
	case event == PeerGreeted && phase == Greeting:
		h.Phase, actions.Greet, actions.Release = Established, h.Serves, true
	case (event == UserRejected || event == TimeRanOut) && phase == Deciding:
		h.Phase, actions.Reject, actions.Fail = Finished, true, true
	case event == ManagerFailed && phase == Established:
		h.Phase, actions.Linger = Lingering, true
	case event == ManagerFailed && phase <= Requesting, event == TimeRanOut && phase == Resolving:
		h.Phase, actions.Disconnect, actions.Retry = Finished, true, true
	case event == ManagerFailed && phase != Lingering,
		event == TimeRanOut && phase != Established,
		event == PeerRejected && phase == Requesting:
		h.Phase, actions.Disconnect, actions.Fail = Finished, true, true
	}
	return actions
}
