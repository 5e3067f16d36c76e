package inet

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"
)

// maxZones is on how many links a link-local address is sought.
const maxZones = 4

var (
	errPeersLoopback = errors.New("is its loopback")
	errOwnAddress    = errors.New("is this host's address too")
	errNoFamily      = errors.New("is of a family that no allowed interface here has")
	errNoLink        = errors.New("is link-local, and no allowed interface here is")
)

// Routes returns the addresses at which to try for peer, those that need no router first. A
// link-local one has its device's name as a zone. If there is none, Routes says what is
// wrong with each of the peer's addresses. It does no I/O.
func (n *Network) Routes(peer Site) ([]netip.AddrPort, error) {
	elsewhere := n.host.Shares(peer.Host)
	if elsewhere != nil && n.loopbackOnly {
		return nil, fmt.Errorf("%w, and this worker keeps to loopback", elsewhere)
	}
	var direct, others []netip.AddrPort
	var reasons []string
	for _, ip := range peer.IPs {
		sources, onLink, err := n.sources(ip, elsewhere != nil)
		if err != nil {
			reasons = append(reasons, fmt.Sprintf("%s %v", ip, err))
		}
		for _, from := range sources {
			route := netip.AddrPortFrom(ip.WithZone(from.ip.Zone()), peer.Port)
			if onLink && from.class <= ordinary {
				direct = append(direct, route)
			} else {
				others = append(others, route)
			}
		}
	}
	switch {
	case len(direct)+len(others) > 0:
		return append(direct, others...), nil
	case elsewhere != nil && len(peer.IPs) == 1 && peer.IPs[0].IsLoopback():
		return nil, fmt.Errorf("%w, and listens on loopback alone", elsewhere)
	}
	return nil, fmt.Errorf("none of the peer's addresses can be tried: %s", strings.Join(reasons, "; "))
}

// Source returns the address from which to send to ip, or zero to let the kernel choose.
func (n *Network) Source(ip netip.Addr) netip.Addr {
	if !n.rules.Restricts() {
		return netip.Addr{}
	}
	sources, _, _ := n.sources(ip.WithZone(""), false)
	if i := slices.IndexFunc(sources, func(l local) bool { return l.ip.Zone() == ip.Zone() }); i >= 0 {
		return sources[i].ip
	}
	return netip.Addr{}
}

// sources returns this host's addresses from which to try ip: one, unless ip needs a zone.
func (n *Network) sources(ip netip.Addr, elsewhere bool) (sources []local, onLink bool, err error) {
	same := func(l local) bool { return l.bare() == ip }
	neighbour := func(l local) bool { return l.subnet.Contains(ip) }
	switch {
	case ip.IsLoopback() && elsewhere:
		return nil, false, errPeersLoopback
	case ip.IsLoopback(), n.loopbackOnly:
		return []local{{}}, true, nil
	case needsZone(ip):
		for _, l := range n.allowed {
			if needsZone(l.ip) && len(sources) < maxZones {
				sources = append(sources, l)
			}
		}
		if len(sources) == 0 {
			return nil, false, errNoLink
		}
		return sources, true, nil
	case elsewhere && (slices.ContainsFunc(n.allowed, same) || slices.ContainsFunc(n.excluded, same)):
		return nil, false, errOwnAddress
	}
	if i := slices.IndexFunc(n.allowed, neighbour); i >= 0 {
		return n.allowed[i : i+1], true, nil
	}
	if slices.ContainsFunc(n.excluded, neighbour) || n.outsideBlocks(ip) {
		return nil, false, fmt.Errorf("is not on %q", n.rules)
	}
	for _, l := range n.allowed {
		if l.class != loopback && !needsZone(l.ip) && l.ip.BitLen() == ip.BitLen() {
			return []local{l}, false, nil
		}
	}
	return nil, false, errNoFamily
}

// outsideBlocks says that blocks alone rule ip out. A device's name says nothing of far networks.
func (n *Network) outsideBlocks(ip netip.Addr) bool {
	mayHold := func(rule string) bool {
		block, err := netip.ParsePrefix(rule)
		return err != nil || block.Contains(ip)
	}
	holds := func(rule string) bool {
		block, _ := netip.ParsePrefix(rule)
		return block.Contains(ip)
	}
	return len(n.rules.Only) > 0 && !slices.ContainsFunc(n.rules.Only, mayHold) || slices.ContainsFunc(n.rules.Except, holds)
}
