//go:build rdma && linux

// Package rdmacm is the connection manager of InfiniBand and RoCE. It needs the
// build tag rdma, cgo and rdma-core. It has been tested on Soft-RoCE only.
//
// It carries the handshake alone: lanes own their queue pairs. Each introduction
// has one goroutine on each side. The kernel tells of a peer that exits or is killed;
// a host that vanishes is noticed by the lanes.
package rdmacm

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// Manager introduces programs through librdmacm.
type Manager struct{}

// Name returns "rdmacm".
func (Manager) Name() string { return "rdmacm" }

// Limits are InfiniBand's, less the byte that frames the data.
func (Manager) Limits() uct.DataLimits { return uct.DataLimits{Request: 55, Accept: 195, Reject: 147} }

// frame marks where data ends, since the network pads it with zeros. No frame at all starts with 0.
//
//	| 1 + length 1 | data |
func frame(data []byte) []byte { return append([]byte{byte(1 + len(data))}, data...) }

func unframe(padded []byte) (data []byte, ok bool) {
	if len(padded) == 0 || padded[0] == 0 || int(padded[0]) > len(padded) {
		return nil, false
	}
	return padded[1:padded[0]], true
}

// serves leaves out loopback, which the kernel would put on a device that other hosts reach.
func serves(ip netip.Addr) bool { return !ip.IsLoopback() && hasDevices() }

// Resolve finds the device and the route. Only a request shows whether anything listens.
func (Manager) Resolve(address netip.AddrPort, observer uct.Observer) uct.Outgoing {
	c := &connection{remote: address}
	go func() {
		if err := c.start(); err != nil {
			c.stop(fmt.Errorf("%w: %w", uct.ErrUnreachable, err))
		}
		c.follow(observer)
	}()
	return c
}

// Listen opens a port of RDMA's own, whose numbers are apart from TCP's.
func (Manager) Listen(address netip.AddrPort, config uct.ListenConfig) (uct.Listener, error) {
	if !address.Addr().IsValid() {
		address = netip.AddrPortFrom(netip.IPv6Unspecified(), address.Port())
	}
	if !serves(address.Addr()) {
		return nil, uct.ErrNoDevice
	}
	id, err := newIdentifier(nil)
	if err == nil {
		if err = id.listen(address); err != nil {
			id.close()
		}
	}
	if errors.Is(err, syscall.ENODEV) || errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EAFNOSUPPORT) {
		return nil, fmt.Errorf("%w: %w", uct.ErrNoDevice, err)
	} else if err != nil {
		return nil, err
	}
	l := &listener{id: id, done: make(chan struct{})}
	l.address, _ = id.addresses()
	go l.serve(config)
	return l, nil
}

type listener struct {
	id      *identifier
	address netip.AddrPort
	done    chan struct{}
}

// readPause follows a failure to read an event.
const readPause = 10 * time.Millisecond

var errDeviceRemoved = errors.New("its RDMA device was removed")

// awaitRequest reads events up to a request, and reports false once none can come. A read
// that fails, as for want of memory, is tried again, and the first of a run is told.
func awaitRequest(next func() (event, error), tell func(error)) (event, bool) {
	if tell == nil {
		tell = func(error) {}
	}
	for failing := false; ; {
		e, err := next()
		switch {
		case errors.Is(err, os.ErrDeadlineExceeded): // interrupted by Close
			return e, false
		case err != nil:
			if !failing {
				tell(err)
			}
			time.Sleep(readPause)
		case e.kind == deviceRemoved:
			tell(errDeviceRemoved)
			return e, false
		case e.kind == connectRequest:
			return e, true
		}
		failing = err != nil
	}
}

func (l *listener) serve(config uct.ListenConfig) {
	defer close(l.done)
	defer l.id.close()
	for {
		e, ok := awaitRequest(l.id.next, config.OnTrouble)
		if !ok {
			return
		}
		id, err := newIdentifier(&e)
		if err != nil {
			continue // the client has been rejected
		}
		data, ok := unframe(e.data)
		if !ok {
			id.close()
			continue
		}
		c := &connection{id: id, data: data, turn: toAnswer}
		c.local, c.remote = id.addresses()
		go c.follow(config.OnRequest(c))
	}
}

func (l *listener) Addr() netip.AddrPort { return l.address }

func (l *listener) Close() error {
	l.id.interrupt()
	<-l.done
	return nil
}
