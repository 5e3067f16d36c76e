package membership

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/hashicorp/memberlist"
)

const (
	// These three are memberlist's own for a LAN.
	roundTime  = 200 * time.Millisecond
	fanOut     = 3
	packetSize = 1400
	// retransmitMult is half of memberlist's own, since links lose nothing.
	retransmitMult = 2
	// A push/pull carries the whole state, so the pause before each is twice that before the last.
	firstSyncPause = 4 * roundTime
	lastSyncPause  = 30 * time.Second
)

// gossip is the clock that memberlist was not given. Each timer runs only while it has work.
func (m *Member) gossip() {
	var announce, round, sync <-chan time.Time
	if !m.isRoot() {
		announce = time.After(roundTime) // the push does not need it, so a start need not pay for it
	}
	pause := firstSyncPause
	for {
		if round == nil && m.broadcasts.NumQueued() > 0 {
			round = time.After(roundTime)
		}
		if !m.needsSync() {
			sync, pause = nil, firstSyncPause
		} else if sync == nil {
			sync, pause = time.After(pause), min(2*pause, lastSyncPause)
		}
		select {
		case <-m.tunnel.closed:
			return
		case <-m.wake:
		case <-announce: // memberlist's own Join would have the root answer each member with a list of all before it
			m.gossipTo(nameOf(Root))
		case <-round:
			round = nil
			m.spread()
		case <-sync:
			sync = nil
			m.pushPull()
		case <-m.syncNow:
			m.pushPull()
		}
	}
}

// spread sends the broadcasts to a few members at random.
func (m *Member) spread() {
	var peers []string
	if !m.isRoot() {
		peers = append(peers, nameOf(Root)) // which this member may not have heard from yet
	}
	for _, node := range m.list.Members() {
		if node.Name != nameOf(Root) && node.Name != nameOf(m.tunnel.self) {
			peers = append(peers, node.Name)
		}
	}
	if len(peers) == 0 {
		m.broadcasts.Reset() // whoever joins later pulls
	}
	rand.Shuffle(len(peers), func(i, j int) { peers[i], peers[j] = peers[j], peers[i] })
	for _, peer := range peers[:min(fanOut, len(peers))] {
		if m.broadcasts.NumQueued() > 0 {
			m.gossipTo(peer)
		}
	}
}

// gossipTo swaps broadcasts with a member: memberlist fills a ping and its answer with those of
// its own, about members, and then with the delegate's. With no timeout set, Ping does not wait.
func (m *Member) gossipTo(name string) { _, _ = m.list.Ping(name, placeholder) }

func (m *Member) needsSync() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return !m.isRoot() && (m.unsent || len(m.waits) > 0)
}

// pushPull makes certain what broadcasts make likely: the root comes to know every entry, and so does whoever waits.
func (m *Member) pushPull() {
	m.setUnsent(false)
	m.tunnel.dropAnswer()
	if _, err := m.list.Join([]string{nameOf(Root) + "/" + placeholder.String()}); err != nil {
		m.setUnsent(true)
	}
}

func (m *Member) setUnsent(unsent bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.unsent = unsent
}

// A user's message is one of these bytes, and then entries.
const (
	forOne byte = iota
	forAll
)

// A delegate gives memberlist the state.
type delegate struct{ *Member }

func (delegate) NodeMeta(int) []byte { return nil }

func (d delegate) NotifyMsg(message []byte) {
	switch {
	case len(message) == 0:
	case message[0] == forAll:
		d.merge(bytes.Clone(message[1:]), pushed)
	default:
		d.merge(bytes.Clone(message[1:]), gossiped)
	}
}

func (d delegate) GetBroadcasts(overhead, limit int) [][]byte {
	return d.broadcasts.GetBroadcasts(overhead, limit)
}

func (d delegate) LocalState(bool) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	return Encode(slices.Collect(maps.Values(d.entries))...)
}

func (d delegate) MergeRemoteState(state []byte, _ bool) {
	if d.isRoot() {
		d.merge(state, gossiped)
	} else {
		d.merge(state, pulled)
	}
}

// A broadcast is a user's message that replaces no other, so memberlist need not search its queue.
type broadcast []byte

var _ memberlist.UniqueBroadcast = broadcast(nil)

func (b broadcast) Message() []byte                     { return b }
func (broadcast) Invalidates(memberlist.Broadcast) bool { return false }
func (broadcast) Finished()                             {}
func (broadcast) UniqueBroadcast()                      {}
