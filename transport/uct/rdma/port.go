//go:build rdma && linux

package rdma

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"net"
	"net/netip"
	"os"
	"slices"

	"github.com/gorun-mpi/gorun/internal/allow"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// A port is a device's port, with one of its GIDs.
type port struct {
	verbs.Port
	gid verbs.GID
	// interfaces and ips are what the port is called on the IP network.
	interfaces []string
	ips        []netip.Addr
}

var errNoPort = errors.New("this host has no active InfiniBand or RoCE v2 port; `ibv_devinfo` shows what it has")

// findPorts lists the ways to use this host's devices, best first.
func findPorts() ([]port, error) {
	found, err := verbs.Ports()
	ports := rank(found)
	if len(ports) == 0 {
		return nil, cmp.Or(err, errNoPort)
	}
	for i := range ports {
		ports[i].findNames()
	}
	return ports, nil
}

// rank puts the fastest port first, and on each the GID that is likeliest to be routed.
func rank(found []verbs.Port) (ports []port) {
	for _, p := range found {
		for _, gid := range p.GIDs {
			if gid.RoCEv2 || !p.Ethernet && gid.Index == 0 {
				ports = append(ports, port{Port: p, gid: gid})
			}
		}
	}
	slices.SortStableFunc(ports, func(a, b port) int {
		return cmp.Or(cmp.Compare(b.gigabits(), a.gigabits()), cmp.Compare(a.site().network(), b.site().network()))
	})
	return ports
}

func (p port) site() site { return site{p.Ethernet, p.Global, p.LID, p.gid.Raw} }

// gigabits returns the link's nominal rate. Width and speed each have one bit set.
func (p port) gigabits() float64 {
	lanes := [9]float64{1, 4, 8, 12, 2}[bits.TrailingZeros8(p.Width)]
	return lanes * [9]float64{2.5, 5, 10, 10, 14, 25, 50, 100}[bits.TrailingZeros8(p.Speed)]
}

func (p *port) findNames() {
	if p.Ethernet {
		p.ips = []netip.Addr{p.site().ip()}
		if found, err := net.InterfaceByIndex(p.gid.Interface); err == nil {
			p.interfaces = []string{found.Name}
		}
		return
	}
	entries, _ := os.ReadDir("/sys/class/infiniband/" + p.Device + "/device/net") // IP over InfiniBand
	for _, entry := range entries {
		p.interfaces = append(p.interfaces, entry.Name())
		if found, err := net.InterfaceByName(entry.Name()); err == nil {
			addresses, _ := found.Addrs()
			for _, a := range addresses {
				if prefix, err := netip.ParsePrefix(a.String()); err == nil {
					p.ips = append(p.ips, prefix.Addr())
				}
			}
		}
	}
}

// matches says whether rule names the device, the port, its interface, its address or a block that holds it.
func (p port) matches(rule string) bool {
	if block, err := netip.ParsePrefix(rule); err == nil {
		return slices.ContainsFunc(p.ips, block.Contains)
	}
	if ip, err := netip.ParseAddr(rule); err == nil {
		return slices.Contains(p.ips, ip)
	}
	return rule == p.Device || rule == fmt.Sprintf("%s:%d", p.Device, p.Number) || slices.Contains(p.interfaces, rule)
}

// choose returns the best port that the rules allow. Finding none is no ErrConfig: they may be meant for TCP.
func choose(ports []port, rules []string) (port, error) {
	allowed := allow.Parse(rules, allow.RDMA)
	for _, p := range ports {
		if allowed.Permits(p.matches) {
			return p, nil
		}
	}
	return port{}, fmt.Errorf("no active port matches %q; `gorun info` lists them", allowed)
}

func (p port) String() string {
	return fmt.Sprintf("port %d, %v, %g Gb/s, MTU %d, GID %d is %v",
		p.Number, p.site().network(), p.gigabits(), p.MTU.Bytes(), p.gid.Index, p.site().ip())
}
