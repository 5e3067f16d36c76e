package ucttest

import (
	"context"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

func devicesAndAttributesAreSane(w *world) {
	name := w.transport.Name()
	assert.NotEmpty(w, name)
	assert.Equal(w, strings.ToLower(name), name)
	devices, err := w.transport.Devices()
	require.NoError(w, err)
	require.NotEmpty(w, devices)
	for _, device := range devices {
		assert.NotEmpty(w, device.Name)
	}

	n := w.open()
	attributes := n.Attributes()
	assert.GreaterOrEqual(w, attributes.MaxCopy, 1<<10)
	assert.GreaterOrEqual(w, attributes.MaxCopy, attributes.MaxShort)
	assert.Positive(w, attributes.Latency)
	assert.Positive(w, attributes.Bandwidth)
	assert.LessOrEqual(w, len(n.Address()), 256, "a worker's addresses must all fit in its gossip record")
	assert.Equal(w, w.loopsBack, n.Reach(n.id, n.Address()) == nil, "only a transport that loops back reaches its own worker")
}

func junkAddresses(good []byte) [][]byte {
	return [][]byte{nil, good[:len(good)-1], append(slices.Clone(good), 0xFF), noise()[:300]}
}

func junkAddressesAreRefused(w *world) {
	a, b := w.openTwo()
	for _, junk := range junkAddresses(b.Address()) {
		require.Error(w, a.Reach(b.id, junk))
		_, err := a.Connect(uct.Peer{Worker: b.id}, junk, a.newEnd(b, 0))
		require.Error(w, err)
	}
	if !w.connects {
		_, err := a.Connect(uct.Peer{Worker: b.id}, b.Address(), a.newEnd(b, 0))
		require.Error(w, err, "Connect must refuse unless ConnectsToInterface")
	}
}

func idleInterfaceCanSleep(w *world) {
	n := w.open()
	assert.Zero(w, n.progress())
	assert.True(w, n.Arm())
}

func closeMayBeRepeated(w *world) {
	a, b := w.openTwo()
	a.close()
	require.NoError(w, a.Close())
	assert.Zero(w, a.Progress())
	_, err := a.Connect(uct.Peer{Worker: b.id}, b.Address(), a.newEnd(b, 0))
	assert.Error(w, err)
}

func (n *node) sharer() uct.Sharer {
	sharer, ok := n.Interface.(uct.Sharer)
	if !ok {
		n.world.Skip("the interface is not a Sharer")
	}
	return sharer
}

func (n *node) allocate(size int) uct.Segment {
	segment, err := n.sharer().Allocate(size)
	require.NoError(n.world, err)
	n.world.Cleanup(func() { assert.NoError(n.world, segment.Close()) })
	return segment
}

func (n *node) attach(key []byte) uct.Segment {
	segment, err := n.sharer().Attach(n.world.Context(), key)
	require.NoError(n.world, err)
	n.world.Cleanup(func() { assert.NoError(n.world, segment.Close()) })
	return segment
}

func segmentsAreShared(w *world) {
	const size = 10_000
	a, b := w.openTwo()
	own := a.allocate(size)
	for _, other := range []uct.Segment{b.attach(own.Key()), a.attach(own.Key())} {
		require.Equal(w, make([]byte, size), other.Bytes())
		assert.Zero(w, reflect.ValueOf(other.Bytes()).Pointer()%uintptr(os.Getpagesize()))
		assert.Equal(w, own.Key(), other.Key())
		other.Bytes()[size-1] = 7
		assert.EqualValues(w, 7, own.Bytes()[size-1])
		own.Bytes()[size-1] = 0
	}

	ctx, cancel := context.WithCancel(w.Context())
	cancel()
	_, err := b.sharer().Attach(ctx, own.Key())
	require.ErrorIs(w, err, context.Canceled)
	_, err = a.sharer().Allocate(-1)
	require.Error(w, err)
	require.NoError(w, own.Close())
	for _, key := range append(junkAddresses(own.Key()), own.Key()) {
		_, err = b.sharer().Attach(w.Context(), key)
		require.Error(w, err)
	}
}

func segmentsOutliveTheirInterface(w *world) {
	a, b := w.openTwo()
	own := a.allocate(1)
	other := b.attach(own.Key())
	a.close()
	_, err := b.sharer().Attach(w.Context(), own.Key())
	require.Error(w, err)
	b.close()
	own.Bytes()[0] = 7
	require.NoError(w, own.Close())
	assert.Equal(w, []byte{7}, other.Bytes())
}

func segmentsNeedTheKey(w *world) {
	own := w.open().allocate(1)
	_, err := w.openWithKey("the key of another job").sharer().Attach(w.Context(), own.Key())
	assert.Error(w, err)
}
