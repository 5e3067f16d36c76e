package inet

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"math/rand/v2"
	"net/netip"
	"syscall"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// An Opener binds a socket, and returns it with its port. The zero ip means every
// address of both families, and port 0 means any. For a port that is taken, the
// error wraps EADDRINUSE.
type Opener[T io.Closer] func(ip netip.Addr, port uint16) (T, uint16, error)

// Listen opens the sockets that n calls for, all on one port: one for every address
// if no device is excluded, and else one for each of the Site's IPs, in their order.
// If the range has no free port, the error wraps [uct.ErrConfig].
func Listen[T io.Closer](n *Network, open Opener[T]) (sockets []T, site Site, err error) {
	switch {
	case n.loopbackOnly:
		sockets, site, err = onFreePort(n.ports, []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})}, open)
		if lacksAddress(err) {
			sockets, site, err = onFreePort(n.ports, []netip.Addr{netip.IPv6Loopback()}, open)
		}
	case n.rules.Restricts():
		sockets, site, err = onFreePort(n.ports, n.published(), open)
	default:
		sockets, site, err = onFreePort(n.ports, []netip.Addr{{}}, open)
		site.IPs = n.published()
	}
	site.Host = n.host
	return sockets, site, err
}

func lacksAddress(err error) bool {
	return errors.Is(err, syscall.EADDRNOTAVAIL) || errors.Is(err, syscall.EAFNOSUPPORT)
}

func onFreePort[T io.Closer](ports uct.PortRange, ips []netip.Addr, open Opener[T]) (sockets []T, site Site, err error) {
	for port := range candidates(ports) {
		if sockets, site, err = onPort(port, ips, open); !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	switch {
	case ports == uct.PortRange{}:
	case errors.Is(err, syscall.EADDRINUSE):
		err = fmt.Errorf("%w: every port of %d-%d is in use; each worker on a host needs one, so widen the range", uct.ErrConfig, ports.Low, ports.High)
	case errors.Is(err, syscall.EACCES):
		err = fmt.Errorf("%w: ports %d-%d: %w; choose ports above 1023", uct.ErrConfig, ports.Low, ports.High, err)
	}
	return sockets, site, err
}

// candidates starts anywhere in the range, so that a host's workers seldom collide.
// It goes round twice, since two that do collide may both lose.
func candidates(ports uct.PortRange) iter.Seq[uint16] {
	return func(yield func(uint16) bool) {
		count := ports.High - ports.Low + 1
		tries := 2 * count
		if ports.Low == 0 {
			tries = 16 // the kernel's choice for one address may be taken on the next
		}
		for i, start := 0, rand.IntN(count); i < tries; i++ {
			if !yield(uint16(ports.Low + (start+i)%count)) {
				return
			}
		}
	}
}

// onPort skips an address that cannot be bound yet, such as a tentative one of IPv6.
func onPort[T io.Closer](port uint16, ips []netip.Addr, open Opener[T]) (sockets []T, site Site, err error) {
	site.Port = port
	for _, ip := range ips {
		socket, bound, failure := open(ip, site.Port)
		if err = failure; lacksAddress(err) {
			continue
		}
		if err != nil {
			for _, socket := range sockets {
				_ = socket.Close()
			}
			return nil, Site{}, err
		}
		sockets, site.IPs, site.Port = append(sockets, socket), append(site.IPs, ip), bound
	}
	if len(sockets) == 0 {
		return nil, Site{}, err
	}
	return sockets, site, nil
}
