package engine

import (
	"log/slog"
	"math"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

// Config sets up a worker. Package ucp describes the fields that its own has.
type Config struct {
	Key                                       []byte
	Transports                                []uct.Transport
	Allowed, Devices                          []string
	Ports                                     uct.PortRange
	HostMemory                                uct.HostMemory
	Encrypt, LoopbackOnly, Patient            bool
	Peers                                     int
	Waiting                                   WaitPolicy
	PeerTimeout, ConnectTimeout, FailureGrace time.Duration
	OnPeerEnd                                 func(endpoint *Endpoint, cause error)
	Logger                                    *slog.Logger
	// WorkersPerCore is how many processes like this one take turns on each core, if several do.
	WorkersPerCore int
	// Extend, unless nil, makes each endpoint's [Extension]. It is called with the lock held.
	Extend func(*Endpoint) Extension

	supervisor func(*Endpoint, Outage)
	hangLogger *slog.Logger // never silent by default
}

// A WaitPolicy says what a blocked goroutine does between polls, before it sleeps.
type WaitPolicy = progress.Policy

// The policies.
const (
	Spin           = progress.Spin
	YieldCore      = progress.YieldCore
	SleepEarly     = progress.SleepEarly
	YieldGoroutine = progress.YieldGoroutine
)

// An Outage is what a supervisor is told of a peer that the worker waits for in vain.
type Outage = lane.Outage

// Supervise makes the worker give no peer up, and leave that to a supervisor, which is called
// like OnPeerEnd. It answers by [Endpoint.Vouch] or [Endpoint.Abort]. A timeout of 0 sets no limit.
func (c *Config) Supervise(timeout time.Duration, supervisor func(*Endpoint, Outage)) {
	if c.Patient, c.PeerTimeout, c.supervisor = true, timeout, supervisor; timeout == 0 {
		c.PeerTimeout = math.MaxInt64
	}
}

func (c *Config) setDefaults() {
	if c.Transports == nil {
		c.Transports = all.Transports()
	}
	if c.hangLogger = c.Logger; c.Logger == nil {
		c.Logger, c.hangLogger = slog.New(slog.DiscardHandler), slog.Default()
	}
	if c.ConnectTimeout <= 0 {
		c.ConnectTimeout = 30 * time.Second
	}
	if c.Patient && c.supervisor == nil {
		c.PeerTimeout = 0
	} else if c.PeerTimeout <= 0 {
		c.PeerTimeout = 20 * time.Second
	}
}
