package bootstrap

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/allow"
	"github.com/gorun-mpi/gorun/internal/control"
)

// anyAddress is the wildcard, of both families.
var anyAddress = []netip.Addr{{}}

// AllowedAddresses returns this host's addresses that the rules allow, by name, address or block.
func AllowedAddresses(rules []string) (ips []netip.Addr, err error) {
	devices, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	allowed := allow.Parse(rules, allow.IP)
	for _, device := range devices {
		addresses, _ := device.Addrs() // a device may vanish meanwhile
		for _, address := range addresses {
			prefix, err := netip.ParsePrefix(address.String())
			ip := prefix.Addr()
			if err != nil || device.Flags&net.FlagUp == 0 || ip.Is6() && ip.IsLinkLocalUnicast() {
				continue
			}
			if allowed.Permits(func(choose string) bool {
				block, _ := netip.ParsePrefix(choose)
				return choose == device.Name || choose == ip.String() || block.Contains(ip)
			}) {
				ips = append(ips, ip)
			}
		}
	}
	if len(ips) == 0 {
		return nil, fmt.Errorf("no network interface that is up matches %s=%q", EnvIface, rules)
	}
	return ips, nil
}

// listenOnEach skips the addresses that this host lacks, and fails if that is all of them.
func listenOnEach(ips []netip.Addr, port uint16) (sockets []net.Listener, err error) {
	config := net.ListenConfig{KeepAliveConfig: control.KeepAlive}
	config.SetMultipathTCP(false)
	err = errors.New("no address to listen on")
	for i, ip := range ips {
		if slices.Contains(ips[:i], ip) {
			continue
		}
		address := net.TCPAddr{IP: ip.AsSlice(), Port: int(port), Zone: ip.Zone()}
		var socket net.Listener
		if socket, err = config.Listen(context.Background(), "tcp", address.String()); err == nil {
			sockets = append(sockets, socket)
		} else if errors.Is(err, syscall.EADDRINUSE) {
			closeAll(sockets)
			return nil, err
		}
	}
	if len(sockets) == 0 {
		return nil, err
	}
	return sockets, nil
}

func closeAll(sockets []net.Listener) {
	for _, socket := range sockets {
		_ = socket.Close()
	}
}

// listenAnywhere listens where self allows, and returns the addresses to try.
func listenAnywhere(self Self, oneHost bool) (sockets []net.Listener, addresses []string, err error) {
	public := []netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1}), netip.IPv6Loopback()}
	bound := public
	if !oneHost {
		if public, err = AllowedAddresses(self.Devices); err != nil {
			return nil, nil, err
		}
		if bound = public; len(self.Devices) == 0 {
			bound = anyAddress
		}
	}
	for port := self.Ports.Low; port <= self.Ports.High; port++ {
		if sockets, err = listenOnEach(bound, uint16(port)); !errors.Is(err, syscall.EADDRINUSE) {
			break
		}
	}
	if errors.Is(err, syscall.EADDRINUSE) {
		err = fmt.Errorf("every port of %s=%d-%d is taken; widen the range", EnvPorts, self.Ports.Low, self.Ports.High)
	}
	for _, socket := range sockets {
		at := socket.Addr().(*net.TCPAddr).AddrPort()
		for _, ip := range public {
			if at.Addr().IsUnspecified() || at.Addr().Unmap() == ip {
				addresses = append(addresses, netip.AddrPortFrom(ip, at.Port()).String())
			}
		}
	}
	return sockets, addresses, err
}
