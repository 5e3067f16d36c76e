package tcp

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// connectTimeout bounds only the wait for the peer's kernel, which answers even
// for a process that is stopped, unless its backlog is full. Linux has sent five SYNs or more by then.
const connectTimeout = 20 * time.Second

// Devices lists the network interfaces that are up and have an address.
func (Transport) Devices() ([]uct.Device, error) {
	devices, err := inet.Devices()
	if err != nil {
		return nil, wrap(err)
	}
	return devices, nil
}

// listen is an [inet.Opener].
func (f *iface) listen(ip netip.Addr, port uint16) (link.Listener, uint16, error) {
	config := net.ListenConfig{KeepAlive: -1, KeepAliveConfig: f.keepAlive(), Control: f.limitHandshake}
	config.SetMultipathTCP(false)
	at := net.TCPAddrFromAddrPort(netip.AddrPortFrom(ip, port))
	listener, err := config.Listen(context.Background(), "tcp", at.String())
	if err != nil {
		return nil, 0, err
	}
	return listener.(link.Listener), listener.Addr().(*net.TCPAddr).AddrPort().Port(), nil
}

// dial leaves TCP_NODELAY on, as package net sets it.
func (f *iface) dial(ctx context.Context, address string) (net.Conn, error) {
	to, err := netip.ParseAddrPort(address)
	if err != nil {
		return nil, err
	}
	dialer := net.Dialer{Timeout: connectTimeout, KeepAlive: -1, KeepAliveConfig: f.keepAlive(), Control: f.limitHandshake}
	dialer.SetMultipathTCP(false)
	if from := f.network.Source(to.Addr()); from.IsValid() {
		dialer.LocalAddr = net.TCPAddrFromAddrPort(netip.AddrPortFrom(from, 0))
		dialer.Control = func(network, address string, conn syscall.RawConn) error {
			return errors.Join(f.limitHandshake(network, address, conn), conn.Control(sock.DeferPort))
		}
	}
	return dialer.DialContext(ctx, "tcp", address)
}

// route returns what to dial for an encoded address, best first, and its token.
func (f *iface) route(worker uct.WorkerID, encoded []byte) ([]string, uint64, error) {
	a, err := decodeAddress(encoded)
	switch {
	case err != nil:
		return nil, 0, wrap(err)
	case worker == f.config.Worker:
		return nil, 0, wrap(link.ErrOwnWorker)
	case a.encrypts != f.config.Encrypt:
		return nil, 0, wrap(link.ErrEncryptionDiffers)
	}
	routes, err := f.network.Routes(a.site)
	if err != nil {
		return nil, 0, wrap(err)
	}
	targets := make([]string, len(routes))
	for i, route := range routes {
		targets[i] = route.String()
	}
	return targets, a.token, nil
}
