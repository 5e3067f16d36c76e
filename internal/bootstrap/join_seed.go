package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/proc"
)

const (
	// connectTime bounds one try to reach rank 0, the search for its name included.
	connectTime = 10 * time.Second
	// lookupTime bounds rank 0's search for its own name, which it can do without.
	lookupTime = time.Second
	maxPause   = 500 * time.Millisecond
)

// joinSeed joins a job whose ranks were given GORUN_SEED, and start in any order.
func joinSeed(ctx context.Context, seed string) (Job, error) {
	self, err := selfFromEnvironment()
	if err != nil {
		return nil, err
	}
	name, portText, _ := net.SplitHostPort(seed)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 || name == "" {
		return nil, fmt.Errorf("%s=%q: want rank 0's host:port, such as node1:7946 or [fd00::1]:7946", EnvSeed, seed)
	}
	if self.Size == 1 {
		return newAlone(), nil
	}
	c := new(coordinated)
	var conn *control.Conn
	if self.Rank == 0 {
		sockets, err := listenAsSeed(ctx, name, uint16(port), self.Devices)
		if errors.Is(err, syscall.EADDRINUSE) {
			err = fmt.Errorf("%w; choose another port, and give only one process %s=0", err, EnvRank)
		}
		if err != nil {
			return nil, fmt.Errorf("rank 0 cannot listen at %s=%s: %w", EnvSeed, seed, proc.Advise(err))
		}
		c.coordinator, conn = openCoordinator(self, sockets)
	} else if conn, err = dialSeed(ctx, seed, self); err != nil {
		return nil, err
	}
	if err := c.join(ctx, self, conn); err != nil {
		return nil, err
	}
	return c, nil
}

// listenAsSeed listens on the local addresses that name stands for. If it has
// none yet, or is a host's own name for loopback, all allowed addresses serve.
func listenAsSeed(ctx context.Context, name string, port uint16, devices []string) ([]net.Listener, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTime)
	defer cancel()
	named, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	for i, ip := range named {
		named[i] = ip.Unmap()
	}
	_, notLiteral := netip.ParseAddr(name)
	if notLiteral == nil || strings.EqualFold(name, "localhost") || !slices.ContainsFunc(named, netip.Addr.IsLoopback) {
		if sockets, err := listenOnEach(named, port); err == nil || errors.Is(err, syscall.EADDRINUSE) {
			return sockets, err
		}
	}
	if len(devices) == 0 {
		return listenOnEach(anyAddress, port)
	}
	allowed, err := AllowedAddresses(devices)
	if err != nil {
		return nil, err
	}
	return listenOnEach(append(allowed, named...), port)
}

// dialSeed tries until rank 0 answers.
func dialSeed(ctx context.Context, seed string, self Self) (*control.Conn, error) {
	var last atomic.Value
	last.Store("no answer")
	defer warnWhileWaiting(self.Rank, func() string { return fmt.Sprintf("rank 0 at %s: %s", seed, last.Load()) })()
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, maxPause) {
		conn, err := control.DialTLS(ctx, seed, connectTime, self.Key, self.Rank)
		switch {
		case err == nil:
			return conn, nil
		case errors.Is(err, control.ErrWrongKey):
			return nil, fmt.Errorf("wrong key: what listens at %s=%s is not a rank 0 with this %s; give every rank of a job the same", EnvSeed, seed, EnvKey)
		case errors.Is(err, control.ErrVersion):
			return nil, err
		case ctx.Err() == nil:
			last.Store(err.Error())
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for rank 0 at %s (%s): %w", seed, last.Load(), ctx.Err())
		case <-time.After(pause):
		}
	}
}
