package uct

import (
	"errors"
	"time"
)

// A Transport is one way of moving messages, such as shared memory or TCP.
type Transport interface {
	// Name is short and lower case. It identifies the transport in addresses.
	Name() string
	// Devices lists what the transport can use on this host, or says why there is nothing.
	Devices() ([]Device, error)
	// Open makes an interface on the devices that config allows.
	Open(config Config) (Interface, error)
}

// A Device is something that a transport runs on, such as a network interface.
type Device struct {
	Name   string
	Detail string // for people: addresses, speed
}

// A WorkerID is the random, non-zero name that all interfaces of one worker share.
type WorkerID uint64

// Config is what an interface needs from its owner. Worker and Bell are required.
type Config struct {
	Worker WorkerID
	// Key is the secret that a peer must prove before anything of its is delivered.
	Key []byte
	// Devices restricts a network transport to these device names or CIDR blocks. Empty allows all.
	Devices []string
	// Ports are those that a network transport may listen on.
	Ports PortRange
	// Encrypt says that nothing may travel over a network in the clear. A transport
	// that cannot see to that gives ErrCannotEncrypt from Open.
	Encrypt bool
	// LoopbackOnly keeps the interface out of the reach of other hosts.
	LoopbackOnly bool
	// Patient says that the owner learns of deaths by other means, so that a peer
	// which has been reached is never given up for being silent.
	Patient bool
	// PeerTimeout, unless zero, says that the owner watches each [Monitor], and gives a
	// silent one up after about this long. A transport then tries for at least as long, if it can.
	PeerTimeout time.Duration
	// Resume asks that a connection which breaks be replaced with nothing lost, if the transport and the peer can.
	// Sends give ErrBusy meanwhile, and a [Monitor] reports a silence. It needs Patient, since a dead peer may look
	// the same. And a flushed message then needs its sender until the peer has it.
	Resume bool
	// HostMemory, unless it is zero, lets the workers of this host connect without a set-up for each pair.
	HostMemory HostMemory
	// SharesCores says that the workers of this host take turns on its cores, and so on their caches.
	SharesCores bool
	// Bell is where the driver sleeps. Several interfaces may share one.
	Bell *Bell
	// Accept announces an endpoint that a peer connected to this interface, and
	// returns the receiver for it. Returning nil closes the endpoint, and so does a nil
	// Accept. It runs in Progress.
	Accept func(peer Peer, endpoint Endpoint) Receiver
}

// A PortRange includes both its ends. The zero value allows any port.
type PortRange struct{ Low, High int }

// Why Open may fail, for [errors.Is].
var (
	// ErrConfig reports devices or ports that this host cannot give. The user asked
	// for them, so an owner should fail, and not just go without the transport.
	ErrConfig = errors.New("the network settings cannot be met")
	// ErrCannotEncrypt reports a transport that would send in the clear.
	ErrCannotEncrypt = errors.New("the transport cannot encrypt")
)

// A Peer names the far side of an endpoint. An interface has at most one
// endpoint for each Peer.
type Peer struct {
	Worker WorkerID
	// Link tells apart several endpoints between two workers. Both sides see the same value.
	Link uint64
}

// An Interface is a transport opened for one worker.
type Interface interface {
	Attributes() Attributes
	// Address is what a peer passes to Reach and Connect.
	Address() []byte
	// Reach says why the worker's interface at address cannot be reached from
	// here, or returns nil if it is worth trying. It does no I/O.
	Reach(worker WorkerID, address []byte) error
	// Connect starts connecting to the interface at address. The outcome goes to
	// the receiver, as Connected or Failed. If both sides connect at once they
	// end up on one connection, and neither sees Config.Accept.
	Connect(peer Peer, address []byte, receiver Receiver) (Endpoint, error)
	// Progress delivers what has arrived and pushes out what was held back. It
	// returns 0 if it found nothing to do. The work of one call is bounded.
	Progress() int
	// Arm asks that the bell ring at the next event: an arrival, a connection, a
	// failure, or room at an endpoint that gave ErrBusy. It returns false if
	// there may be one already. Any other call on the interface voids the request.
	Arm() bool
	// Close closes every endpoint, without callbacks, and frees all resources.
	Close() error
}

// A Pairer is an Interface that connects endpoint to endpoint: each side makes
// an endpoint, and they swap the endpoints' addresses by other means.
type Pairer interface {
	NewEndpoint(peer Peer, receiver Receiver) (PairedEndpoint, error)
}

// Attributes are an interface's capabilities, limits and costs.
type Attributes struct {
	// ConnectsToInterface says that Connect works. Otherwise the interface is only a Pairer.
	ConnectsToInterface bool
	// Batches says that Send may hold a message back until Flush or Progress.
	Batches bool
	// MaxShort is the largest payload that costs no more to send than an empty one.
	MaxShort int
	// MaxCopy is the largest payload that Send takes: 1 KiB at least.
	MaxCopy int
	// MaxPack is the largest payload that an endpoint takes as a [Packer], or 0.
	MaxPack int
	// Latency is the estimated one-way time of a short message.
	Latency time.Duration
	// Bandwidth is the estimated rate of a long message, in bytes a second.
	Bandwidth float64
}
