package link

import (
	"context"
	"errors"
	"net"
	"os"
	"syscall"
	"time"
)

// reach connects to one address, and waits while the backlog there is full, as a stopped peer's
// may be. A Unix socket says so. TCP says nothing, and then the host must answer a probe.
func (c *Connector[T]) reach(ctx context.Context, s *search, address string) (net.Conn, error) {
	for {
		stop := c.startProbing(ctx, s, address)
		conn, err := c.config.Dial(ctx, address)
		timedOut := errors.Is(err, syscall.ETIMEDOUT) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded)
		full := stop() && timedOut || errors.Is(err, syscall.EAGAIN)
		if !full || !sleep(ctx, 10*time.Millisecond) {
			return conn, err
		}
	}
}

// startProbing probes the host of a dial that is slow, until stop is called. That says whether the host answered.
func (c *Connector[T]) startProbing(ctx context.Context, s *search, address string) (stop func() bool) {
	if c.config.Probe == nil {
		return func() bool { return false }
	}
	ctx, cancel := context.WithCancel(ctx)
	result := make(chan bool)
	go func() {
		answered := false
		for sleep(ctx, min(c.config.PeerTimeout/4, time.Second)) {
			if c.config.Probe(ctx, address) {
				answered = true
				s.hostAnswers.Add(1)
			}
		}
		result <- answered
	}()
	return func() bool {
		cancel()
		return <-result
	}
}
