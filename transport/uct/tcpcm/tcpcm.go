// Package tcpcm is the connection manager that works everywhere.
//
// Each introduction is one TCP connection, with one goroutine on each side. It
// stays open, idle, until either side disconnects. Keep-alive probes notice a host
// that has vanished, in about a minute.
package tcpcm

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
)

// Manager introduces programs over TCP.
type Manager struct{}

// Name returns "tcp".
func (Manager) Name() string { return "tcp" }

// Limits allows 2 KiB of private data at each step.
func (Manager) Limits() uct.DataLimits {
	return uct.DataLimits{Request: maxData, Accept: maxData, Reject: maxData}
}

var keepAlive = net.KeepAliveConfig{Enable: true, Idle: 30 * time.Second, Interval: 5 * time.Second, Count: 6}

// silenceLimit does the work of keepAlive while a frame is in flight.
const silenceLimit = time.Minute

// Resolve makes the TCP connection, which is the only proof of a route.
func (Manager) Resolve(address netip.AddrPort, observer uct.Observer) uct.Outgoing {
	ctx, cancel := context.WithCancel(context.Background())
	c := &connection{remote: address, stopDialing: cancel}
	go func() {
		defer cancel()
		dialer := net.Dialer{KeepAliveConfig: keepAlive}
		dialer.SetMultipathTCP(false)
		socket, err := dialer.DialContext(ctx, "tcp", address.String())
		if err != nil {
			c.end(observer, classify(fdlimit.Explain(err), uct.ErrUnreachable), nil)
			return
		}
		c.attach(socket)
		c.follow(observer, resolving)
	}()
	return c
}

// Listen opens a TCP port.
func (Manager) Listen(address netip.AddrPort, config uct.ListenConfig) (uct.Listener, error) {
	where := address.String()
	if !address.Addr().IsValid() {
		where = fmt.Sprintf(":%d", address.Port())
	}
	options := net.ListenConfig{KeepAliveConfig: keepAlive}
	options.SetMultipathTCP(false)
	socket, err := options.Listen(context.Background(), "tcp", where)
	if err != nil {
		return nil, fdlimit.Explain(err)
	}
	return startListener(socket.(*net.TCPListener), config), nil
}
