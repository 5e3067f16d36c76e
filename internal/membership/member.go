// Package membership holds who is in a job, and at what address, as memberlist's gossiped state.
//
// The state is a map from a process's id to its [Entry], and only grows. The members are
// gorun and the agents, or else the ranks. One of them is the root, to which each of the others has
// a link. memberlist runs through those links, so it needs no port.
//
// An entry spreads in three ways:
//
//   - The eager push. Its member sends it to the root at once, and the root sends it on to all.
//   - Broadcasts, which each member passes to a few others at random.
//   - Push/pull, in which a member and the root swap all that they know.
//
// The first is for speed alone. The other two run while something is new or awaited, and
// after that no timer is left. Nobody is probed or suspected here: gorun declares deaths.
package membership

import (
	"io"
	"log"
	"maps"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/memberlist"

	"github.com/gorun-mpi/gorun/internal/keyproof"
)

// Root is the number of the member that all others have a link to. Theirs count from 0.
const Root = -1

// NoPush turns the eager push off for the members that this process makes from now on. It is for tests.
var NoPush atomic.Bool

// A Member is one process's part in the gossip. Any goroutine may call its methods.
type Member struct {
	list       *memberlist.Memberlist
	tunnel     *tunnel
	broadcasts memberlist.TransmitLimitedQueue
	pushes     bool
	wake       chan struct{} // there may be work for a round
	syncNow    chan struct{}
	due        chan struct{}
	gossiping  sync.WaitGroup

	mu        sync.Mutex // guards what follows
	entries   map[int]Entry
	news      map[int]bool // the ids that the root is not known to have pushed to all
	unsent    bool         // the root may lack an entry that was made here
	waits     []*wait
	callbacks []func()
}

type wait struct {
	ids   []int
	found int // so many of the first ids are known
	then  func([]Entry)
}

// NewRoot returns the first member of a job. Each other one needs a [Member.Connect].
func NewRoot(key []byte) (*Member, error) { return create(Root, key) }

// Join returns a member, which announces itself to the root in its first round. Its link is as for [Member.Connect].
func Join(number int, key []byte, send func(frame []byte)) (*Member, error) {
	m, err := create(number, key)
	if err != nil {
		return nil, err
	}
	m.Connect(Root, send)
	return m, nil
}

func nameOf(number int) string { return strconv.Itoa(number) }

func create(number int, key []byte) (m *Member, err error) {
	m = &Member{
		tunnel: newTunnel(number), pushes: !NoPush.Load(), entries: map[int]Entry{}, news: map[int]bool{},
		wake: make(chan struct{}, 1), syncNow: make(chan struct{}, 1), due: make(chan struct{}, 1),
	}
	m.broadcasts.RetransmitMult, m.broadcasts.NumNodes = retransmitMult, func() int { return m.list.NumMembers() }
	// With no intervals, memberlist starts no ticker. It could not stop one when the news is out.
	m.list, err = memberlist.Create(&memberlist.Config{
		Name:                 nameOf(number),
		Transport:            m.tunnel,
		Delegate:             delegate{m},
		ProtocolVersion:      memberlist.ProtocolVersion2Compatible,
		SecretKey:            keyproof.RankGossip.Sum(key),
		GossipVerifyIncoming: true,
		GossipVerifyOutgoing: true,
		RequireNodeNames:     true,
		RetransmitMult:       retransmitMult,
		UDPBufferSize:        packetSize,
		HandoffQueueDepth:    1024,
		QueueCheckInterval:   24 * time.Hour,
		Logger:               log.New(io.Discard, "", 0),
	})
	if err != nil {
		return nil, err
	}
	m.gossiping.Go(m.gossip)
	return m, nil
}

// Connect gives the root a link to a member, at any time. send passes a frame to the [Member.Receive]
// at the other end, reliably and in order. Any goroutine may call it, and it must not block or keep the frame.
func (m *Member) Connect(number int, send func(frame []byte)) { m.tunnel.connect(number, send) }

// Disconnect forgets the link to a member that has gone. Its entries stay.
func (m *Member) Disconnect(number int) { m.tunnel.disconnect(number) }

// Receive takes over a frame from the link to a member. What was pushed in it is known when Receive
// returns. A frame that was not sealed with the job's key changes nothing.
func (m *Member) Receive(from int, frame []byte) { m.tunnel.receive(from, frame) }

// Enter adds a process, unless its id is known. The address may have up to [MaxAddress] bytes.
//
// The push has gone into the link when Enter returns. So if a member reports a death over that link
// afterwards, the root has the address first, and all members come to hold the same entry.
func (m *Member) Enter(e Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if _, known := m.entries[e.ID]; known {
		return
	}
	m.addLocked(e, true)
	if !m.isRoot() {
		m.unsent = !m.pushLocked(nameOf(Root), e) || m.unsent
	}
	m.settleLocked()
}

// Await has [Member.RunDue] call then with the entries of these ids, in their order, once all are known.
// The root holds its push back while it waits, so that the entries go out together.
func (m *Member) Await(ids []int, then func([]Entry)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.waits = append(m.waits, &wait{ids: ids, then: then})
	m.settleLocked()
}

// Due yields when [Member.RunDue] may have work. A nil Member's never does.
func (m *Member) Due() <-chan struct{} {
	if m == nil {
		return nil
	}
	return m.due
}

// RunDue calls back, on the caller's goroutine, for each [Member.Await] that has been met.
func (m *Member) RunDue() {
	m.mu.Lock()
	callbacks := m.callbacks
	m.callbacks = nil
	m.mu.Unlock()
	for _, callback := range callbacks {
		callback()
	}
}

// Sync begins a push/pull now. It spares a member that has missed the pushes the wait for its first.
func (m *Member) Sync() { signal(m.syncNow) }

// Close frees the member, and tells nobody. It may be called again, or on nil.
func (m *Member) Close() {
	if m != nil {
		_ = m.list.Shutdown() // which shuts the tunnel, and never fails
		m.gossiping.Wait()
	}
}

func (m *Member) isRoot() bool { return m.tunnel.self == Root }

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// A source says how entries came, and so whether they are news to pass on.
type source int

const (
	gossiped source = iota
	pushed          // by the root, to all
	pulled          // from the root, where all others can pull them too
)

// merge takes entries from another member, and keeps data.
func (m *Member) merge(data []byte, from source) {
	entries, err := Decode(data)
	if err != nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range entries {
		// Without the push, gorun may enter a death while the address is on its way. Where the two meet, the death wins.
		if old, known := m.entries[e.ID]; !known || len(e.Address) == 0 && len(old.Address) > 0 {
			m.addLocked(e, from == gossiped)
		}
		if from == pushed {
			delete(m.news, e.ID)
		}
	}
	m.settleLocked()
}

func (m *Member) addLocked(e Entry, isNews bool) {
	m.entries[e.ID] = e
	if isNews {
		m.news[e.ID] = true
		m.broadcasts.QueueBroadcast(broadcast(append([]byte{forOne}, Encode(e)...)))
	}
}

// settleLocked acts on a change of the entries or of the waits.
func (m *Member) settleLocked() {
	before := len(m.waits)
	m.waits = slices.DeleteFunc(m.waits, m.meetLocked)
	met := len(m.waits) < before
	if m.isRoot() && len(m.news) > 0 && (met || len(m.waits) == 0) && m.pushLocked(nameOf(everyone), m.lookUpLocked(slices.Collect(maps.Keys(m.news)))...) {
		clear(m.news)
	}
	if len(m.news) == 0 {
		m.broadcasts.Reset()
	}
	if met {
		signal(m.due)
	}
	signal(m.wake)
}

// meetLocked makes a wait's callback due, if it can.
func (m *Member) meetLocked(w *wait) bool {
	for ; w.found < len(w.ids); w.found++ {
		if _, known := m.entries[w.ids[w.found]]; !known {
			return false
		}
	}
	entries := m.lookUpLocked(w.ids)
	m.callbacks = append(m.callbacks, func() { w.then(entries) })
	return true
}

func (m *Member) lookUpLocked(ids []int) []Entry {
	entries := make([]Entry, len(ids))
	for i, id := range ids {
		entries[i] = m.entries[id]
	}
	return entries
}

// pushLocked reports whether the entries went. A user's message does not name its receiver, so
// the root seals one for everyone.
func (m *Member) pushLocked(to string, entries ...Entry) bool {
	audience := forOne
	if m.isRoot() {
		audience = forAll
	}
	return m.pushes && m.list.SendReliable(&memberlist.Node{Name: to}, append([]byte{audience}, Encode(entries...)...)) == nil
}
