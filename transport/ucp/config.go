package ucp

import (
	"log/slog"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// Config sets up a worker. Its zero value opens every transport, with an empty key.
type Config struct {
	// Key is the secret that peers must share, clients of a listener too.
	Key []byte
	// Transports are the candidates for lanes. Nil means all that this build has.
	Transports []uct.Transport
	// Managers are the connection managers, in the order in which a dial tries them. Nil means all that this build has.
	Managers []uct.Manager
	// Allowed names the transports that may carry users' data. Empty allows all.
	// A worker may always send to itself, and wire up over any transport.
	Allowed []string
	// Devices restricts network transports to these device names or CIDR blocks.
	Devices []string
	// Ports are those that network transports may listen on.
	Ports uct.PortRange
	// Encrypt protects data on the network, under Key. A transport that cannot is
	// not used, and a peer that does not ask for the same is reached by no network.
	Encrypt bool
	// LoopbackOnly keeps the worker out of the reach of other hosts.
	LoopbackOnly bool
	// Peers is about how many workers will send to this one. They share its first credit.
	Peers int
	// Waiting says how a blocked goroutine treats its processor.
	Waiting WaitPolicy
	// Patient says that the owner learns of deaths by other means, so that no transport gives up a silent peer.
	Patient bool
	// PeerTimeout is the least time for which a peer's host may leave what is sent to it unanswered.
	// The endpoint then fails with [ErrTimedOut]. Zero means 20 seconds. It does not apply if Patient.
	PeerTimeout time.Duration
	// ConnectTimeout bounds each wait of a dial or an accept, and for the last words
	// of a peer that is closing. Zero means 30 seconds.
	ConnectTimeout time.Duration
	// FailureGrace delays the news of a broken connection, so that a supervisor
	// can act first, or give the true cause to [Endpoint.Abort].
	FailureGrace time.Duration
	// OnPeerEnd hears that nothing more will come from a peer, and why. Calls come one
	// at a time, on a goroutine of the worker's.
	OnPeerEnd func(endpoint *Endpoint, cause error)
	// Logger gets, at debug level, which lane each endpoint took and why. It also gets a warning of a
	// peer that is silent while its host answers. If Logger is nil, that warning goes to [slog.Default].
	Logger *slog.Logger
}

// A WaitPolicy says what a blocked goroutine does between polls, before it sleeps.
type WaitPolicy uint8

// The policies.
const (
	// Spin keeps the core. It suits a worker that has one to itself.
	Spin WaitPolicy = iota
	// YieldCore offers the core to other processes. It suits more workers than cores.
	YieldCore
	// SleepEarly spins only briefly. It suits a CPU quota, which spinning would use up.
	SleepEarly
	// YieldGoroutine offers the thread to other goroutines. It suits workers that share a process.
	YieldGoroutine
)

func (c Config) forEngine(w *Worker) engine.Config {
	config := engine.Config{
		Key: c.Key, Transports: c.Transports, Allowed: c.Allowed, Devices: c.Devices, Ports: c.Ports, Encrypt: c.Encrypt,
		LoopbackOnly: c.LoopbackOnly, Peers: c.Peers, Waiting: engine.WaitPolicy(c.Waiting), Patient: c.Patient,
		PeerTimeout: c.PeerTimeout, ConnectTimeout: c.ConnectTimeout, FailureGrace: c.FailureGrace, Logger: c.Logger,
		Extend: func(ep *engine.Endpoint) engine.Extension { return extension{&Endpoint{worker: w, inner: ep}} },
	}
	if c.OnPeerEnd != nil {
		config.OnPeerEnd = func(ep *engine.Endpoint, cause error) { c.OnPeerEnd(endpointOf(ep), cause) }
	}
	return config
}
