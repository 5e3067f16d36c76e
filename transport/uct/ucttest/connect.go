package ucttest

import (
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

func acceptNamesThePeer(w *world) {
	a, b := w.openTwo()
	x, far := w.begin(a, b, 77)
	require.Equal(w, uct.ErrBusy, x.Send(0, uct.Header{}, nil), "the endpoint is still connecting")
	w.until("Accept", func() bool { return far() != nil })
	assert.Equal(w, uct.Peer{Worker: a.id, Link: 77}, far().peer)
	assert.Empty(w, a.accepted)
}

func acceptMayRefuse(w *world) {
	a, b := w.openTwo()
	b.refusing = true
	require.ErrorIs(w, a.connect(b, 0).awaitFailure(), uct.ErrClosed)
	b.refusing = false
	exchange(w.join(a, b, 0))
}

func nilAcceptRefuses(w *world) {
	a, b := w.open(), w.openWith(func(config *uct.Config) { config.Accept = nil })
	require.ErrorIs(w, a.connect(b, 0).awaitFailure(), uct.ErrClosed)
	exchange(w.join(b, a, 1))
}

func crossedConnectsShareOneConnection(w *world) {
	a, b := w.openTwo()
	for link := range uint64(40) {
		x := a.connect(b, link)
		for start := time.Now(); time.Since(start) < time.Duration(link)*10*time.Microsecond; {
			a.progress()
		}
		y := b.connect(a, link)
		exchange(x, y)
		a, b = b, a
	}
	w.settle()
	assert.Empty(w, a.accepted)
	assert.Empty(w, b.accepted)
}

func connectTakesAWaitingConnection(w *world) {
	a, b := w.openTwo()
	for link := range uint64(2) {
		x := a.connect(b, link)
		w.alone(w.settle, a)
		exchange(x, b.connect(a, link))
		assert.Empty(w, b.accepted)
		a, b = b, a
	}
}

func abandonedConnectsLeaveNoTrace(w *world) {
	a, b := w.openTwo()
	for i := range 40 {
		x := a.connect(b, 0)
		for start := time.Now(); time.Since(start) < time.Duration(i)*20*time.Microsecond; {
			b.progress()
		}
		x.close()
	}
	x := a.connect(b, 0)
	x.send(sample(1, 8))
	w.until("the last connection", func() bool { return len(b.accepted) > 0 && len(b.accepted[len(b.accepted)-1].received) > 0 })
	for _, old := range b.accepted[:len(b.accepted)-1] {
		require.ErrorIs(w, old.failure, uct.ErrClosed)
	}
}

func wrongWorkerIsNotConnected(w *world) {
	a, b := w.openTwo()
	x := a.newEnd(w.open(), 0)
	var err error
	if x.Endpoint, err = a.Connect(x.peer, b.Address(), x); err == nil {
		require.Error(w, x.awaitFailure())
	}
	assert.False(w, x.connected)
	assert.Empty(w, b.accepted)
}

func pairingWaitsForBothSides(w *world) {
	a, b := w.openTwo()
	for link := range uint64(2) {
		x, left := a.newPaired(b, link)
		y, right := b.newPaired(a, link)
		require.NoError(w, left.Pair(right.Address()))
		w.settle()
		require.False(w, x.connected || y.connected)
		require.Equal(w, uct.ErrBusy, x.Send(0, uct.Header{}, nil))
		require.NoError(w, right.Pair(left.Address()))
		exchange(x, y)
		assert.Empty(w, b.accepted)
		a, b = b, a
	}
}

func pairingWithAClosedEndpointFails(w *world) {
	a, b := w.openTwo()
	x, left := a.newPaired(b, 0)
	y, right := b.newPaired(a, 0)
	address := right.Address()
	y.close()
	b.newPaired(a, 0) // the same Peer, but not the endpoint that was asked for
	require.NoError(w, left.Pair(address))
	require.Error(w, x.awaitFailure())
	assert.False(w, x.connected)
	assert.Empty(w, b.accepted)
}

func pairRefusesJunk(w *world) {
	a, b := w.openTwo()
	x, left := a.newPaired(b, 0)
	y, right := b.newPaired(a, 0)
	for _, junk := range junkAddresses(right.Address()) {
		require.Error(w, left.Pair(junk))
	}
	require.NoError(w, left.Pair(right.Address()))
	require.Error(w, left.Pair(right.Address()), "an endpoint pairs once")
	require.NoError(w, right.Pair(left.Address()))
	exchange(x, y)
}
