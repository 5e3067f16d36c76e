// Package hostwatch finds a host that vanishes without closing its sockets.
//
// gorun watches each agent on another host, and each of those watches gorun.
// A peer can show three signs of life, and is lost only if it shows none:
//
//   - the link, on which each side sends ten beats in a timeout;
//   - gossip, in which all members probe each other through memberlist;
//   - its kernel, which holds a connection open for a process that is merely stopped.
//
// So neither a firewall that blocks the gossip nor a debugger that holds gorun
// ends a job. Time is counted in ticks, so a watcher that was stopped itself
// blames nobody for the time that it missed.
//
// This memberlist is not that of package membership, which runs through the links. memberlist packs
// probes and broadcasts into the same sealed packets, so both would have to take the same path.
package hostwatch

import (
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// Root is gorun's name among the members.
const Root = "gorun"

// A Config describes one member.
type Config struct {
	// Name is Root, or an agent's own.
	Name string
	// Timeout is how long a peer may be silent.
	Timeout time.Duration
	// Key is the job's.
	Key []byte
	// Addresses lists those that the member may use. Nil means no gossip.
	Addresses func() ([]netip.Addr, error)
	// Restricted says that the user chose the addresses, so a wildcard will not do.
	Restricted bool
	// Ports are those that it may take, both ends included. Zero allows any.
	Ports struct{ Low, High int }
}

// A Peer is the other end of a link. Its methods may be called from any goroutine.
type Peer struct {
	Name string
	// Beat sends data to the peer's TakeBeat. It must not block.
	Beat func(data []byte)
	// Lost is called at most once.
	Lost func()

	heard, suspended, unwatched atomic.Bool
	probing, held               atomic.Bool
	rootAddresses               atomic.Pointer[[]byte]
	silence                     silence // belongs to Run
}

// Heard notes that something has come over the link.
func (p *Peer) Heard() { p.heard.Store(true) }

// TakeBeat takes the data of a beat. The peer is watched from the first on.
func (p *Peer) TakeBeat(data []byte) { p.rootAddresses.Store(&data) }

// SetSuspended says whether the peer has announced that it stops itself.
func (p *Peer) SetSuspended(suspended bool) { p.suspended.Store(suspended) }

// Unwatch ends the watch over a peer that has gone.
func (p *Peer) Unwatch() { p.unwatched.Store(true) }

// Peers are those that a member watches. Any goroutine may add one, at any time.
type Peers struct {
	mu   sync.Mutex
	list []*Peer // guarded by mu
}

// Add takes a peer whose fields are set.
func (ps *Peers) Add(p *Peer) {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.list = append(ps.list, p)
}

// watched forgets the peers that have gone, and returns the others.
func (ps *Peers) watched() []*Peer {
	ps.mu.Lock()
	defer ps.mu.Unlock()
	ps.list = slices.DeleteFunc(ps.list, func(p *Peer) bool { return p.unwatched.Load() })
	return slices.Clone(ps.list)
}

// Run watches the peers until stop is closed. It opens no socket before its
// first tick, so a job's start does not wait for it.
func Run(config Config, peers *Peers, stop <-chan struct{}) {
	g := &gossip{Config: config, members: map[string]member{}}
	var joining sync.WaitGroup
	defer g.close()
	defer joining.Wait()
	ticker := time.NewTicker(config.Timeout / ticksPerTimeout)
	defer ticker.Stop()
	for tick := 0; ; tick++ {
		select {
		case <-stop:
			return
		case <-ticker.C:
		}
		if tick == 0 && config.Name == Root {
			g.openRoot()
		}
		for _, p := range peers.watched() {
			if p.rootAddresses.Load() == nil {
				continue
			}
			p.Beat(g.rootAddresses)
			heard, m := p.heard.Swap(false), g.member(p.Name)
			if rootAddresses := *p.rootAddresses.Load(); heard && !m.alive && g.mayJoin(rootAddresses) {
				joining.Go(func() { g.join(rootAddresses) })
			}
			switch p.silence.tick(signs{link: heard || p.suspended.Load(), gossip: m.alive, kernel: p.held.Load()}) {
			case suspected:
				if m.address != "" && !p.probing.Swap(true) {
					go p.probeKernel(m.address, config.Timeout)
				}
			case lost:
				p.Unwatch()
				p.Lost()
			}
		}
	}
}
