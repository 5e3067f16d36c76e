package uct

import (
	"errors"
	"net/netip"
	"time"
)

// A Manager is a connection manager: it introduces two programs that know only an
// IP address and a port. It carries one exchange of private data, and then tells
// each side when the other has gone. Messages travel on transports' endpoints.
//
//	client                                 server
//	Resolve   ► Resolved
//	Request(data)  ───────────────────►    ListenConfig.OnRequest
//	            Accepted(data)  ◄──────    Accept(data), or Reject(data)
//	Notify         ───────────────────►    Established
//	Disconnect ► Ended  ◄─────────────►    Disconnect ► Ended
//
// Unlike a transport, a manager needs no driver. All methods of a manager and its
// connections are safe for concurrent use. None but [Listener.Close] waits for the
// peer or for a callback, so they may be called under a lock that callbacks take.
// A step out of turn, or with too much data, is an error that changes nothing.
type Manager interface {
	// Name is short and lower case.
	Name() string
	Limits() DataLimits
	// Listen takes requests at address. Port 0 picks a free one, and the zero IP
	// address means all of this host's. It gives ErrNoDevice if the manager cannot serve that address.
	Listen(address netip.AddrPort, config ListenConfig) (Listener, error)
	// Resolve starts finding a route to a listener. Any failure comes as Ended.
	Resolve(address netip.AddrPort, observer Observer) Outgoing
}

// DataLimits are the most private data that each step carries, in bytes. Data
// arrives at its exact length: a manager whose network pads it must frame it.
type DataLimits struct{ Request, Accept, Reject int }

// MinPrivateData is the least that any of a manager's limits may be.
const MinPrivateData = 48

// ListenConfig is what a listener needs from its owner.
type ListenConfig struct {
	// OnRequest hears each request, and returns the observer of its connection. It may
	// answer at once or later, and must not block. Calls may be concurrent.
	OnRequest func(Incoming) Observer
	// Timeout is how long a client may take to make its request, where the network
	// lets it connect without one. Zero means 10 seconds.
	Timeout time.Duration
	// OnTrouble, if set, hears why the listener takes no requests, for now or for good. It must not block.
	OnTrouble func(error)
}

// A Listener takes requests.
type Listener interface {
	Addr() netip.AddrPort
	// Close frees the port, and waits for calls of OnRequest to return. The connections they were given live on.
	Close() error
}

// A Connection is either side of an introduction.
type Connection interface {
	// LocalAddr is valid from Resolved or OnRequest on.
	LocalAddr() netip.AddrPort
	RemoteAddr() netip.AddrPort
	// Disconnect ends the connection at any step. It may be repeated.
	Disconnect()
}

// An Outgoing is the client's side. On a connection that has ended, its steps may do nothing or fail.
type Outgoing interface {
	Connection
	// Request follows Resolved.
	Request(data []byte) error
	// Notify follows Accepted.
	Notify() error
}

// An Incoming is the server's side. On a connection that has ended, its steps may do nothing or fail.
type Incoming interface {
	Connection
	// Data is what the client passed to Request. The caller may keep it.
	Data() []byte
	Accept(data []byte) error
	// Reject also disconnects.
	Reject(data []byte) error
}

// An Observer takes one connection's events: one at a time, in order, each kind once
// at most, and on a goroutine of the manager's. It must not block for long. The first
// may come before Resolve has returned, but not before OnRequest has.
type Observer func(Event)

// An Event is an outcome on a connection.
type Event struct {
	Kind EventKind
	// Data is the private data of Accepted, or of an end by ErrRejected. The observer may keep it.
	Data []byte
	// Err says why the connection ended. It is ErrClosed if this side disconnected or
	// rejected, and otherwise one of ErrRejected, ErrUnreachable, ErrReset and ErrTimedOut.
	Err error
}

// An EventKind says what happened.
type EventKind uint8

const (
	// Resolved tells the client that there is a route.
	Resolved EventKind = iota
	// Accepted tells the client that the server said yes.
	Accepted
	// Established tells the server that the client has called Notify.
	Established
	// Ended comes last, exactly once, on every connection. Its resources are free by then.
	Ended
)

// Why a connection ends, for [errors.Is].
var (
	// ErrRejected reports a server that called Reject.
	ErrRejected = errors.New("the server rejected the connection")
	// ErrUnreachable reports an address with no route, or with no listener of this manager's.
	ErrUnreachable = errors.New("the peer is unreachable")
	// ErrReset reports a peer that disconnected, died or broke the protocol.
	ErrReset = errors.New("the connection was reset")
	// ErrTimedOut reports a peer's host that did not answer, or has stopped answering.
	ErrTimedOut = errors.New("the peer did not answer in time")
)

// ErrNoDevice reports that a manager has no device at the address it was asked to listen on.
var ErrNoDevice = errors.New("no device has that address")
