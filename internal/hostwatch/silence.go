package hostwatch

import (
	"io"
	"net"
	"time"
)

const (
	ticksPerTimeout = 10
	suspectTicks    = ticksPerTimeout / 2
	// brokenTicks is how long a link may be silent while its peer gossips. The
	// link is then broken, and a job cannot do without it.
	brokenTicks = 3 * ticksPerTimeout
)

// signs says which signs of life a peer shows.
type signs struct{ link, gossip, kernel bool }

type peerState int

const (
	alive peerState = iota
	suspected
	lost
)

// silence counts the ticks since a peer's link last spoke.
type silence int

func (s *silence) tick(e signs) peerState {
	switch {
	case e.link:
		*s = 0
	case e.kernel && !e.gossip: // stopped, and it needs time to speak when it resumes
		*s = suspectTicks
	default:
		*s++
	}
	switch {
	case *s >= brokenTicks, *s >= ticksPerTimeout && !e.gossip:
		return lost
	case *s >= suspectTicks:
		return suspected
	}
	return alive
}

// Expect calls lost unless heard is called within a timeout, for a peer that [Run] cannot watch yet.
func Expect(timeout time.Duration, lost func()) (heard func()) {
	stop := make(chan struct{})
	go func() {
		ticks := time.Tick(timeout / ticksPerTimeout)
		for range ticksPerTimeout {
			select {
			case <-stop:
				return
			case <-ticks:
			}
		}
		lost()
	}()
	return func() { close(stop) }
}

// probeKernel holds a connection to the peer's gossip port for as long as its kernel
// does. A peer that runs hangs up soon, since nothing is said.
func (p *Peer) probeKernel(address string, timeout time.Duration) {
	defer p.probing.Store(false)
	pause := max(timeout/ticksPerTimeout, time.Second)
	dialer := net.Dialer{Timeout: timeout / 4, KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: pause, Interval: pause, Count: 4}}
	conn, err := dialer.Dial("tcp", address)
	if err != nil {
		return
	}
	defer conn.Close()
	p.held.Store(true)
	defer p.held.Store(false)
	_, _ = io.Copy(io.Discard, conn)
}
