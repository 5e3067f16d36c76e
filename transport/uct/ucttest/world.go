package ucttest

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// patience is how long a check waits for something that must happen.
const patience = 30 * time.Second

// A world is the workers of one check. The check's goroutine drives them all.
type world struct {
	*testing.T
	suite
	nodes []*node
}

// A node is one worker.
type node struct {
	uct.Interface
	world       *world
	id          uct.WorkerID
	bell        *uct.Bell
	accepted    []*end
	refusing    bool // Accept returns nil
	progressing bool
	closed      bool
}

func (w *world) open() *node { return w.openWith(func(*uct.Config) {}) }

func (w *world) openWithKey(key string) *node {
	return w.openWith(func(config *uct.Config) { config.Key = []byte(key) })
}

func (w *world) openWith(change func(*uct.Config)) *node {
	bell, err := uct.NewBell()
	require.NoError(w, err)
	n := &node{world: w, id: uct.WorkerID(len(w.nodes) + 1), bell: bell}
	config := uct.Config{Worker: n.id, Key: []byte("the key of this job"), Encrypt: w.encrypted, LoopbackOnly: true, Bell: bell, Accept: n.accept}
	change(&config)
	n.Interface, err = w.transport.Open(config)
	require.NoError(w, err)
	w.nodes = append(w.nodes, n)
	return n
}

// openTwo opens two workers that reach each other, which may be one and the same.
func (w *world) openTwo() (*node, *node) {
	a := w.open()
	if w.loopsBack {
		return a, a
	}
	return a, w.open()
}

func (w *world) close() {
	for _, n := range w.nodes {
		n.close()
		assert.NoError(w, n.bell.Close())
	}
}

func (n *node) close() {
	if !n.closed {
		n.closed = true
		assert.NoError(n.world, n.Close())
	}
}

func (n *node) accept(peer uct.Peer, endpoint uct.Endpoint) uct.Receiver {
	assert.True(n.world, n.progressing, "Accept ran outside Progress")
	if n.refusing {
		return nil
	}
	e := &end{Endpoint: endpoint, node: n, peer: peer}
	n.accepted = append(n.accepted, e)
	return e
}

func (n *node) progress() int {
	if n.closed {
		return 0
	}
	n.progressing = true
	events := n.Progress()
	n.progressing = false
	return events
}

// until drives every worker until done.
func (w *world) until(what string, done func() bool) {
	w.Helper()
	deadline := time.Now().Add(patience)
	for idle := 0; !done(); {
		events := 0
		for _, n := range w.nodes {
			events += n.progress()
		}
		if idle++; events > 0 {
			idle = 0
		} else if idle < 200 {
			runtime.Gosched()
		} else {
			for _, n := range w.nodes {
				_ = n.closed || n.Arm() // a transport may look for deaths only now and then, or here
			}
			time.Sleep(50 * time.Microsecond)
		}
		if time.Now().After(deadline) {
			w.Fatalf("gave up waiting for %s", what)
		}
	}
}

// settle gives something that must not happen the chance to.
func (w *world) settle() {
	end := time.Now().Add(20 * time.Millisecond)
	w.until("a moment", func() bool { return time.Now().After(end) })
}

// sleepUntil drives one worker as package uct says to, so a lost wake-up fails
// the check. It may run on a goroutine of its own.
func (n *node) sleepUntil(what string, done func() bool) bool {
	alarm := time.AfterFunc(patience, n.bell.Ring)
	defer alarm.Stop()
	for deadline := time.Now().Add(patience - time.Second); !done(); {
		if n.progress() == 0 && !done() && n.Arm() {
			n.bell.Sleep()
		}
		if time.Now().After(deadline) {
			n.world.Errorf("worker %d slept through %s", n.id, what)
			return false
		}
	}
	return true
}

func (n *node) newEnd(to *node, link uint64) *end {
	return &end{node: n, peer: uct.Peer{Worker: to.id, Link: link}}
}

func (n *node) connect(to *node, link uint64) *end {
	e := n.newEnd(to, link)
	var err error
	e.Endpoint, err = n.Connect(e.peer, to.Address(), e)
	require.NoError(n.world, err)
	return e
}

func (n *node) newPaired(to *node, link uint64) (*end, uct.PairedEndpoint) {
	e := n.newEnd(to, link)
	paired, err := n.Interface.(uct.Pairer).NewEndpoint(e.peer, e)
	require.NoError(n.world, err)
	e.Endpoint = paired
	return e, paired
}

// begin starts to connect a to b. The function returns b's end, or nil if it has none yet.
func (w *world) begin(a, b *node, link uint64) (*end, func() *end) {
	if w.pairing {
		x, left := a.newPaired(b, link)
		y, right := b.newPaired(a, link)
		require.NoError(w, left.Pair(right.Address()))
		require.NoError(w, right.Pair(left.Address()))
		return x, func() *end { return y }
	}
	before := len(b.accepted)
	x := a.connect(b, link)
	return x, func() *end {
		if a == b {
			return x
		}
		if len(b.accepted) > before {
			return b.accepted[before]
		}
		return nil
	}
}

// join connects a to b, and returns both ends.
func (w *world) join(a, b *node, link uint64) (*end, *end) {
	w.Helper()
	x, far := w.begin(a, b, link)
	w.until("a connection", func() bool { return x.failure != nil || x.connected && far() != nil && far().connected })
	require.NoError(w, x.failure)
	return x, far()
}

// joinTwo opens two workers and connects them.
func (w *world) joinTwo() (*end, *end) {
	a, b := w.openTwo()
	return w.join(a, b, 0)
}
