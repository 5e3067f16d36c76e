//go:build !portable

package ud

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/inet"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/udp"
)

// An address is a version byte, and then an [inet.Site].
const addressVersion = 1

// Devices lists the network interfaces that are up and have an address.
func (Transport) Devices() ([]uct.Device, error) {
	devices, err := inet.Devices()
	if err != nil {
		return nil, wrap(err)
	}
	return devices, nil
}

// listen opens the one socket. A socket has all of a host's addresses or one, so
// where devices are restricted it has the best, and loopback only if there is no other.
func listen(network *inet.Network) (*udp.Socket, inet.Site, error) {
	sockets, site, err := inet.Listen(network, udp.Listen)
	if err != nil {
		return nil, site, err
	}
	if len(sockets) == 1 {
		return sockets[0], site, nil
	}
	best := max(slices.IndexFunc(site.IPs, func(ip netip.Addr) bool { return !ip.IsLoopback() }), 0)
	for i, socket := range sockets {
		if i != best {
			_ = socket.Close()
		}
	}
	site.IPs = site.IPs[best : best+1]
	return sockets[best], site, nil
}

func (f *iface) Address() []byte { return f.site.Append([]byte{addressVersion}) }

func (f *iface) Reach(worker uct.WorkerID, address []byte) error {
	if _, err := f.route(worker, address); err != nil {
		return wrap(err)
	}
	return nil
}

// route returns where to look for the interface at address, best first.
func (f *iface) route(worker uct.WorkerID, address []byte) ([]netip.AddrPort, error) {
	if len(address) == 0 || address[0] != addressVersion {
		return nil, inet.ErrAddress
	}
	site, err := inet.DecodeSite(address[1:])
	if err != nil {
		return nil, err
	}
	if worker == f.config.Worker {
		return nil, errors.New("a worker does not connect to itself")
	}
	routes, err := f.network.Routes(site)
	if err != nil {
		return nil, err
	}
	candidates := slices.DeleteFunc(routes, func(to netip.AddrPort) bool { return !f.socket.Reaches(to.Addr()) })
	if len(candidates) == 0 {
		return nil, errors.New("the peer has only IPv6 addresses, and this worker's socket is for IPv4")
	}
	return candidates, nil
}
