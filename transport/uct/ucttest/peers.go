package ucttest

import (
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// alone runs f while only the given workers are driven.
func (w *world) alone(f func(), nodes ...*node) {
	all := w.nodes
	defer func() { w.nodes = all }()
	w.nodes = nodes
	f()
}

func flushedMessagesPrecedeFailure(w *world) {
	x, y := w.joinTwo()
	x2, y2 := w.join(x.node, w.open(), 0)
	y.send(sample(0, 8)) // never read
	y.flush()
	messages := []message{sample(1, 8), sample(2, 40_000), sample(3, 0), sample(4, 9000)}
	x.send(messages...)
	x.flush()
	x.close()
	// Whatever the endpoint used may now serve another.
	w.alone(func() {
		x2.send(sample(5, 1<<20))
		y2.receive(sample(5, 1<<20))
	}, x2.node, y2.node)

	require.ErrorIs(w, y.awaitFailure(), uct.ErrClosed)
	y.receive(messages...)
	y.requireClosed()
}

func closedInterfaceFailsItsPeers(w *world) {
	x, y := w.joinTwo()
	messages := []message{sample(1, 8), sample(2, 40_000)}
	x.send(messages...)
	x.flush()
	_, _ = x.Stream(0, uct.Header{}, noise()[:longest], 0) // cut short
	x.node.close()
	x.requireClosed()
	require.ErrorIs(w, y.awaitFailure(), uct.ErrClosed)
	y.received = y.received[:min(len(y.received), len(messages))]
	y.receive(messages...)
}

func sendingToADeadPeerEnds(w *world) {
	x, y := w.joinTwo()
	y.node.close()
	w.until("a failure", func() bool {
		err := x.Send(0, uct.Header{}, noise()[:1000])
		if x.failure == nil && err != nil {
			require.Equal(w, uct.ErrBusy, err, "the receiver must hear first")
		}
		return x.failure != nil
	})
	require.ErrorIs(w, x.failure, uct.ErrClosed)
}

func peerMayConnectAgain(w *world) {
	a, b := w.openTwo()
	for range 10 {
		x, y := w.join(a, b, 0)
		exchange(x, y)
		x.close()
		if w.pairing {
			require.ErrorIs(w, y.awaitFailure(), uct.ErrClosed)
			continue
		}
		// The far side has not noticed yet.
		x, next := w.join(a, b, 0)
		require.ErrorIs(w, y.failure, uct.ErrClosed, "a Peer had two endpoints at once")
		exchange(x, next)
		x.close()
		next.close()
		a, b = b, a
	}
}

func wrongKeyDeliversNothing(w *world) {
	x, y := w.joinTwo()
	accepted := len(y.node.accepted)
	outsider, far := w.begin(w.openWithKey("the key of another job"), y.node, 0)
	require.Error(w, outsider.awaitFailure())
	assert.False(w, outsider.connected)
	assert.False(w, far() != nil && far().connected)
	assert.Len(w, y.node.accepted, accepted)
	exchange(x, y)
}

func deadInterfaceFailsTheConnection(w *world) {
	a, b := w.openTwo()
	var x *end
	if w.pairing {
		_, right := b.newPaired(a, 0)
		address := right.Address()
		var left uct.PairedEndpoint
		x, left = a.newPaired(b, 0)
		require.NoError(w, left.Pair(address))
		w.settle() // a now waits for b to pair
		b.close()
	} else {
		b.close()
		x = a.connect(b, 0)
	}
	require.Error(w, x.awaitFailure())
	assert.False(w, x.connected)
	x.requireClosed()
}

func noPeerIsStarved(w *world) {
	hub := w.open()
	var near, far []*end
	for range 6 {
		x, y := w.join(w.open(), hub, 0)
		far, near = append(far, x), append(near, y)
	}
	for quiet := 2; quiet < len(far); quiet++ {
		far[quiet].send(sample(quiet, 8))
		w.until("the quiet peer's message", func() bool {
			for loud := range 2 {
				near[loud].received = nil
				for range 100 {
					far[loud].try(sample(0, 8), nil)
				}
			}
			return len(near[quiet].received) > 0
		})
		near[quiet].receive(sample(quiet, 8))
	}
}
