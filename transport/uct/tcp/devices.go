package tcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
)

// A device is a network interface that is up, and its usable addresses.
type device struct {
	name string
	mtu  int
	ips  []netip.Addr
}

func (d device) String() string { return fmt.Sprintf("%s %v", d.name, d.ips) }

// Devices lists the network interfaces that are up and have an address.
func (Transport) Devices() ([]uct.Device, error) {
	found, err := findDevices()
	if err != nil {
		return nil, wrap(err)
	}
	var devices []uct.Device
	for _, d := range found {
		var detail strings.Builder
		for _, ip := range d.ips {
			fmt.Fprintf(&detail, "%s, ", ip)
		}
		fmt.Fprintf(&detail, "MTU %d", d.mtu)
		devices = append(devices, uct.Device{Name: d.name, Detail: detail.String()})
	}
	return devices, nil
}

func findDevices() ([]device, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	var devices []device
	for _, network := range interfaces {
		if network.Flags&net.FlagUp == 0 {
			continue
		}
		addresses, err := network.Addrs()
		if err != nil {
			return nil, err
		}
		d := device{name: network.Name, mtu: network.MTU}
		for _, address := range addresses {
			// A link-local IPv6 address is of no use without the peer's name for the link.
			if prefix, err := netip.ParsePrefix(address.String()); err == nil && (prefix.Addr().Is4() || !prefix.Addr().IsLinkLocalUnicast()) {
				d.ips = append(d.ips, prefix.Addr())
			}
		}
		if len(d.ips) > 0 {
			devices = append(devices, d)
		}
	}
	if len(devices) == 0 {
		return nil, errors.New("no network interface is up with an address, not even loopback")
	}
	return devices, nil
}

// chooseIPs returns the addresses to publish of those that allowed names: one
// loopback address at most, then IPv4, then IPv6.
func chooseIPs(devices []device, allowed []string) ([]netip.Addr, error) {
	var loopback, others []netip.Addr
	for _, d := range devices {
		for _, ip := range d.ips {
			switch {
			case len(allowed) > 0 && !slices.ContainsFunc(allowed, func(rule string) bool { return allows(rule, d.name, ip) }):
			case ip.IsLoopback():
				loopback = append(loopback, ip)
			case !slices.Contains(others, ip):
				others = append(others, ip)
			}
		}
	}
	slices.SortStableFunc(others, func(a, b netip.Addr) int { return cmp.Compare(a.BitLen(), b.BitLen()) })
	ips := slices.Concat(loopback[:min(len(loopback), 1)], others)
	if len(ips) == 0 {
		return nil, fmt.Errorf("no network interface matches %q; this host has %v", allowed, devices)
	}
	return ips[:min(len(ips), maxPlaces)], nil
}

func allows(rule, name string, ip netip.Addr) bool {
	block, err := netip.ParsePrefix(rule)
	return rule == name || rule == ip.String() || err == nil && block.Contains(ip)
}

// listen opens the listeners that config asks for, and returns where peers find them.
func listen(config uct.Config) ([]link.Listener, []netip.AddrPort, error) {
	if config.LoopbackOnly {
		listeners, places, err := listenOnEach([]netip.Addr{netip.AddrFrom4([4]byte{127, 0, 0, 1})})
		if err != nil {
			if listeners, places, err := listenOnEach([]netip.Addr{netip.IPv6Loopback()}); err == nil {
				return listeners, places, nil
			}
		}
		return listeners, places, err
	}
	devices, err := findDevices()
	if err != nil {
		return nil, nil, err
	}
	ips, err := chooseIPs(devices, config.Devices)
	if err != nil {
		return nil, nil, err
	}
	if len(config.Devices) > 0 {
		return listenOnEach(ips)
	}
	listener, port, err := listenAt(":0")
	if err != nil {
		return nil, nil, err
	}
	var places []netip.AddrPort
	for _, ip := range ips {
		places = append(places, netip.AddrPortFrom(ip, port))
	}
	return []link.Listener{listener}, places, nil
}

// listenOnEach fails only if no address works. An IPv6 address that is still
// tentative, for one, does not.
func listenOnEach(ips []netip.Addr) (listeners []link.Listener, places []netip.AddrPort, err error) {
	for _, ip := range ips {
		listener, port, failure := listenAt(netip.AddrPortFrom(ip, 0).String())
		if failure != nil {
			err = failure
			continue
		}
		listeners, places = append(listeners, listener), append(places, netip.AddrPortFrom(ip, port))
	}
	if len(listeners) == 0 {
		return nil, nil, err
	}
	return listeners, places, nil
}

func listenAt(address string) (link.Listener, uint16, error) {
	config := net.ListenConfig{KeepAlive: -1}
	config.SetMultipathTCP(false)
	listener, err := config.Listen(context.Background(), "tcp", address)
	if err != nil {
		return nil, 0, err
	}
	return listener.(link.Listener), listener.Addr().(*net.TCPAddr).AddrPort().Port(), nil
}
