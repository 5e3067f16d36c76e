package hostwatch

import (
	"io"
	"log"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/gorun-mpi/gorun/internal/keyproof"
)

// gossip is this process's part in the memberlist of hosts. Whatever fails here
// leaves the link as the only sign of life, and so is no error.
type gossip struct {
	Config
	// rootAddresses lists gorun's addresses, with blanks between. It belongs to Run, as does lastJoin.
	rootAddresses []byte
	lastJoin      time.Time

	joining atomic.Bool // its holder owns list and root
	list    *memberlist.Memberlist
	root    string // where an agent reached gorun

	mu      sync.Mutex
	members map[string]member // guarded by mu
}

type member struct {
	address string
	alive   bool
}

var quiet = log.New(io.Discard, "", 0)

// openRoot makes gorun the first member.
func (g *gossip) openRoot() {
	if g.Addresses == nil {
		return
	}
	ips, err := g.Addresses()
	if err != nil {
		return
	}
	bound := []netip.Addr{netip.IPv4Unspecified()} // Go takes that for both families
	if g.Restricted {
		bound = ips
	}
	if g.open(bound, ips[0], "") != nil {
		return
	}
	for _, ip := range ips {
		g.rootAddresses = append(netip.AddrPortFrom(ip, g.list.LocalNode().Port).AppendTo(g.rootAddresses), ' ')
	}
}

// mayJoin allows one try at a time, and one in a timeout. If it does, join must follow.
func (g *gossip) mayJoin(rootAddresses []byte) bool {
	if g.Addresses == nil || len(rootAddresses) == 0 || time.Since(g.lastJoin) < g.Timeout || g.joining.Swap(true) {
		return false
	}
	g.lastJoin = time.Now()
	return true
}

// join tries gorun's addresses in turn, each from the local address that leads there.
func (g *gossip) join(rootAddresses []byte) {
	defer g.joining.Store(false)
	if g.list != nil {
		_, _ = g.list.Join([]string{Root + "/" + g.root})
		return
	}
	allowed, _ := g.Addresses()
	for _, r := range routes(string(rootAddresses)) {
		if !slices.Contains(allowed, r.from) || g.open([]netip.Addr{r.from}, r.from, r.to.String()) != nil {
			continue
		}
		if _, err := g.list.Join([]string{Root + "/" + g.root}); err == nil {
			return
		}
		g.close()
	}
}

type route struct {
	from netip.Addr
	to   netip.AddrPort
}

// routes puts last the addresses that this host has too, as it does loopback's or a container bridge's.
func routes(rootAddresses string) []route {
	var foreign, shared []route
	for address := range strings.FieldsSeq(rootAddresses) {
		to, err := netip.ParseAddrPort(address)
		if err != nil {
			continue
		}
		socket, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(to)) // sends nothing
		if err != nil {
			continue
		}
		if from := socket.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap(); from == to.Addr() {
			shared = append(shared, route{from, to})
		} else {
			foreign = append(foreign, route{from, to})
		}
		_ = socket.Close()
	}
	return append(foreign, shared...)
}

func (g *gossip) open(bound []netip.Addr, advertised netip.Addr, root string) error {
	sockets, err := g.listen(bound)
	if err != nil {
		return err
	}
	c := memberlist.DefaultLANConfig()
	c.Name, c.SecretKey, c.RequireNodeNames, c.Logger = g.Name, keyproof.HostGossip.Sum(g.Key), true, quiet
	c.AdvertiseAddr, c.AdvertisePort = advertised.String(), sockets.GetAutoBindPort()
	c.Transport, c.Events = transport{sockets, root}, events{g, root}
	// Suspicion lasts 3 to 6 probes, times log10 of the members if there are over ten.
	c.ProbeInterval, c.ProbeTimeout, c.GossipInterval = g.Timeout/20, g.Timeout/40, g.Timeout/40
	c.SuspicionMult, c.SuspicionMaxTimeoutMult, c.AwarenessMaxMultiplier = 3, 2, 1
	c.TCPTimeout, c.PushPullInterval = g.Timeout/4, 3*g.Timeout
	if g.list, err = memberlist.Create(c); err != nil {
		_ = sockets.Shutdown()
	}
	g.root = root
	return err
}

// listen takes the highest allowed port that is free for both TCP and UDP.
func (g *gossip) listen(ips []netip.Addr) (sockets *memberlist.NetTransport, err error) {
	config := memberlist.NetTransportConfig{Logger: quiet}
	for _, ip := range ips {
		config.BindAddrs = append(config.BindAddrs, ip.String())
	}
	const mostTries = 1024 // even a port of the system's choice may be taken for UDP
	for try := range mostTries {
		if g.Ports.High > 0 {
			if config.BindPort = g.Ports.High - try; config.BindPort < g.Ports.Low {
				break
			}
		}
		if sockets, err = memberlist.NewNetTransport(&config); err == nil {
			break
		}
	}
	return sockets, err
}

func (g *gossip) close() {
	if g.list != nil {
		_ = g.list.Shutdown()
		g.list = nil
	}
}

func (g *gossip) member(name string) member {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.members[name]
}

// A transport sends what is for gorun to the address that this host found for
// it, since gorun can advertise only one.
type transport struct {
	*memberlist.NetTransport
	root string
}

func locate(name, advertised, root string) string {
	if name == Root && root != "" {
		return root
	}
	return advertised
}

func (t transport) WriteToAddress(packet []byte, to memberlist.Address) (time.Time, error) {
	return t.WriteTo(packet, locate(to.Name, to.Addr, t.root))
}

func (t transport) DialAddressTimeout(to memberlist.Address, limit time.Duration) (net.Conn, error) {
	return t.DialTimeout(locate(to.Name, to.Addr, t.root), limit)
}

// events keeps a gossip's members as memberlist sees them.
type events struct {
	gossip *gossip
	root   string
}

func (e events) NotifyJoin(node *memberlist.Node)  { e.note(node, true) }
func (e events) NotifyLeave(node *memberlist.Node) { e.note(node, false) }
func (events) NotifyUpdate(*memberlist.Node)       {}

func (e events) note(node *memberlist.Node, alive bool) {
	e.gossip.mu.Lock()
	defer e.gossip.mu.Unlock()
	e.gossip.members[node.Name] = member{locate(node.Name, node.Address(), e.root), alive}
}
