package inet

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/allow"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/host"
)

// A Network is this host's addresses, as one Config lets a transport use them. It does not change.
type Network struct {
	host         host.ID
	rules        allow.List // Config.Devices
	ports        uct.PortRange
	loopbackOnly bool

	allowed  []local // best first
	excluded []local
}

// A local is one of this host's addresses.
type local struct {
	ip     netip.Addr // with a zone, if it needs one
	subnet netip.Prefix
	device string
	speed  int
	class  class
	turn   int // among the device's addresses of its family
}

// A class says how likely an address is to be of use. Lower is better.
type class uint8

const (
	loopback class = iota
	ordinary
	linkLocal
	unlikely
)

// Survey looks at the host's interfaces. If config asks for what is not there,
// the error wraps [uct.ErrConfig].
func Survey(config uct.Config) (*Network, error) {
	if config.LoopbackOnly && len(config.Devices) == 0 {
		return newNetwork(config, host.Local(), nil) // a start on one host waits for no survey
	}
	devices, err := findDevices()
	if err != nil {
		return nil, err
	}
	return newNetwork(config, host.Local(), devices)
}

func newNetwork(config uct.Config, id host.ID, devices []device) (*Network, error) {
	if p := config.Ports; p != (uct.PortRange{}) && (p.Low < 1 || p.Low > p.High || p.High > 65535) {
		return nil, fmt.Errorf("%w: ports %d-%d are not a rising range within 1-65535", uct.ErrConfig, p.Low, p.High)
	}
	n := &Network{host: id, rules: allow.Parse(config.Devices, allow.IP), ports: config.Ports, loopbackOnly: config.LoopbackOnly}
	for _, d := range devices {
		for _, l := range d.locals() {
			if n.rules.Permits(l.matches) {
				n.allowed = append(n.allowed, l)
			} else {
				n.excluded = append(n.excluded, l)
			}
		}
	}
	if len(n.allowed) == 0 && n.rules.Restricts() {
		return nil, fmt.Errorf("%w: no network interface that is up matches %q; this host has %s",
			uct.ErrConfig, n.rules, describe(n.excluded))
	}
	// Every device gets its turn before any has a second address of one family.
	slices.SortStableFunc(n.allowed, func(a, b local) int {
		return cmp.Or(cmp.Compare(a.class, b.class), cmp.Compare(a.turn, b.turn), cmp.Compare(b.speed, a.speed))
	})
	return n, nil
}

func (d device) locals() []local {
	var locals []local
	turns := map[int]int{}
	for _, prefix := range d.prefixes {
		l := local{ip: prefix.Addr(), subnet: prefix.Masked(), device: d.name, speed: d.speed, class: ordinary}
		l.turn = turns[l.ip.BitLen()]
		turns[l.ip.BitLen()]++
		if needsZone(l.ip) {
			l.ip, l.class = l.ip.WithZone(d.name), linkLocal
		}
		if l.ip.IsLoopback() {
			l.class = loopback
		} else if d.unlikely() {
			l.class = unlikely
		}
		locals = append(locals, l)
	}
	slices.SortStableFunc(locals, func(a, b local) int { return cmp.Compare(a.ip.BitLen(), b.ip.BitLen()) })
	return locals
}

func (l local) bare() netip.Addr { return l.ip.WithZone("") }

// matches says whether rule names l's device, its address, or a block that holds it.
func (l local) matches(rule string) bool {
	if ip, err := netip.ParseAddr(rule); err == nil {
		return ip == l.ip || ip == l.bare()
	}
	if block, err := netip.ParsePrefix(rule); err == nil {
		return block.Contains(l.bare())
	}
	return rule == l.device
}

func describe(locals []local) string {
	const most = 12
	var names []string
	for _, l := range locals[:min(len(locals), most)] {
		names = append(names, fmt.Sprintf("%s (%s)", l.device, l.bare()))
	}
	if len(locals) > most {
		names = append(names, fmt.Sprintf("and %d more", len(locals)-most))
	}
	return strings.Join(names, ", ")
}

// published returns the best addresses that fit in a Site, with one of loopback at most.
func (n *Network) published() []netip.Addr {
	var ips []netip.Addr
	room := MaxSiteSize - siteHeaderSize
	for _, l := range n.allowed {
		if size := ipSize(l.ip); size <= room && !slices.Contains(ips, l.ip) && (l.class != loopback || len(ips) == 0) {
			ips, room = append(ips, l.ip), room-size
		}
	}
	return ips
}
