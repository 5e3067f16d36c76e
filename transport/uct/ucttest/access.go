package ucttest

import (
	"bytes"
	"encoding/binary"
	"runtime"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// RunAccess checks the contract of a transport whose interfaces are [uct.Registrar]s.
func RunAccess(t *testing.T, transport uct.Transport) {
	s := suite{transport: transport}.probe(t)
	s.pairing = !s.connects
	s.run(t, []check{
		putsAndGetsMoveEverySize, accessesNeedNoHelpFromTheOwner, atomicsReturnTheOldWord, ownerAndPeersExcludeEachOther,
		refusalHarmsNoOtherAccess, closedMemoryIsLeftAlone, endedEndpointCompletesNothing,
	})
}

func (n *node) register(buffer []byte, use uct.Use) uct.Registration {
	r, err := n.Interface.(uct.Registrar).Register(buffer, use)
	require.NoError(n.world, err)
	n.world.Cleanup(r.Close) // after the interface has closed
	return r
}

// An outcome is what an access has reported.
type outcome struct {
	world  *world
	end    *end
	done   bool
	result []byte
	err    error
}

func (e *end) access(a uct.Access) *outcome {
	o := &outcome{world: e.node.world, end: e}
	a.Done = func(result []byte, err error) {
		e.enter()
		e.expect(!o.done, "Done ran twice")
		o.done, o.result, o.err = true, bytes.Clone(result), err
	}
	if o.err = e.Endpoint.(uct.Accessor).Access(a); o.err != nil {
		o.done = true
	}
	return o
}

func (o *outcome) wait() error {
	o.world.until("an access", func() bool { return o.done || o.end.failure != nil })
	require.NoError(o.world, o.end.failure)
	return o.err
}

func (o *outcome) bytes() []byte {
	require.NoError(o.world, o.wait())
	return o.result
}

func (o *outcome) word() uint64 { return binary.NativeEndian.Uint64(o.bytes()) }

func putsAndGetsMoveEverySize(w *world) {
	x, y := w.joinTwo()
	memory := make([]byte, longest+2)
	key := y.node.register(memory, uct.Exposed).Key()
	runtime.GC()
	for i, size := range []int{1, 100, x.node.Attributes().MaxCopy} {
		want := sample(i, size).payload
		data := slices.Clone(want)
		put := x.access(uct.Access{Verb: uct.Put, Key: key, Offset: 1, Data: data})
		clear(data) // the endpoint keeps no reference
		require.NoError(w, put.wait())
		assert.Equal(w, want, x.access(uct.Access{Verb: uct.Get, Key: key, Offset: 1, Size: size}).bytes())
	}
	for i, size := range []int{1, 100_001, longest} {
		want, got := sample(i, size).payload, make([]byte, size)
		require.NoError(w, x.access(uct.Access{Verb: uct.Put, Key: key, Offset: 1, Local: x.node.register(want, uct.Source)}).wait())
		require.NoError(w, x.access(uct.Access{Verb: uct.Get, Key: key, Offset: 1, Local: x.node.register(got, uct.Sink)}).wait())
		assert.True(w, bytes.Equal(want, memory[1:][:size]) && bytes.Equal(want, got), "%d bytes differ", size)
	}
	assert.Zero(w, memory[0]|memory[longest+1], "a neighbour was written")
}

func accessesNeedNoHelpFromTheOwner(w *world) {
	x, y := w.joinTwo()
	const count = 200 // more than a device is likely to be given at once
	memory := make([]byte, count)
	key := y.node.register(memory, uct.Exposed).Key()
	require.NoError(w, x.access(uct.Access{Verb: uct.Get, Key: key, Size: 1}).wait())
	w.alone(func() {
		var puts []*outcome
		for i := range count {
			puts = append(puts, x.access(uct.Access{Verb: uct.Put, Key: key, Offset: i, Data: noise()[i:][:1]}))
		}
		for _, put := range puts {
			require.NoError(w, put.wait())
		}
	}, x.node)
	assert.Equal(w, noise()[:count], memory)
}

// words exposes 16 aligned bytes for atomics.
func (n *node) words() uct.Registration {
	if n.Interface.(uct.Registrar).Atomicity() == uct.NoAtomics {
		n.world.Skip("the device has no atomics")
	}
	return n.register(make([]byte, 16), uct.Exposed)
}

func atomicsReturnTheOldWord(w *world) {
	x, y := w.joinTwo()
	key := y.node.words().Key()
	do := func(verb uct.Verb, operand, expected uint64) uint64 {
		return x.access(uct.Access{Verb: verb, Key: key, Offset: 8, Operand: operand, Expected: expected}).word()
	}
	assert.EqualValues(w, 0, do(uct.FetchAdd, 1<<40+5, 0))
	assert.EqualValues(w, 1<<40+5, do(uct.CompareAndSwap, 9, 5))
	assert.EqualValues(w, 1<<40+5, do(uct.CompareAndSwap, 9, 1<<40+5))
	assert.EqualValues(w, 9, x.access(uct.Access{Verb: uct.Get, Key: key, Offset: 8, Size: 8}).word())
}

func ownerAndPeersExcludeEachOther(w *world) {
	const each = 200
	x, y := w.joinTwo()
	memory := y.node.words()
	add := uct.Access{Verb: uct.FetchAdd, Key: memory.Key(), Operand: 1}
	var own, seen []uint64
	var owner sync.WaitGroup
	owner.Go(func() {
		for range each {
			old, err := memory.Modify(add)
			assert.NoError(w, err) //nolint:testifylint // require may not run on this goroutine
			own = append(own, old)
		}
	})
	for range each {
		seen = append(seen, x.access(add).word())
	}
	owner.Wait()
	for i, old := range slices.Sorted(slices.Values(append(seen, own...))) {
		require.EqualValues(w, i, old, "each count is seen once")
	}
	for _, add.Offset = range []int{-8, 4, 16} {
		_, err := memory.Modify(add)
		require.ErrorIs(w, err, uct.ErrAccess)
	}
}

func refusalHarmsNoOtherAccess(w *world) {
	x, y := w.joinTwo()
	key, stale := y.node.words().Key(), y.node.words()
	stale.Close()
	readOnly, private := y.node.register(make([]byte, 8), uct.Source), y.node.register(make([]byte, 8), uct.Sink)
	add := uct.Access{Verb: uct.FetchAdd, Key: key, Operand: 1}
	for i, bad := range []uct.Access{
		{Verb: uct.Get, Key: stale.Key(), Size: 8},
		{Verb: uct.Put, Key: stale.Key(), Data: []byte{1}},
		{Verb: uct.FetchAdd, Key: stale.Key()},
		{Verb: uct.Get, Key: key, Offset: 9, Size: 8},
		{Verb: uct.Put, Key: key, Offset: -1, Data: []byte{1}},
		{Verb: uct.FetchAdd, Key: key, Offset: 4},
		{Verb: uct.Put, Key: readOnly.Key(), Data: []byte{1}},
		{Verb: uct.Get, Key: private.Key(), Size: 8},
	} {
		before, refused, after := x.access(add), x.access(bad), x.access(add)
		require.ErrorIs(w, refused.wait(), uct.ErrAccess, "access %d", i)
		require.ElementsMatch(w, []uint64{2 * uint64(i), 2*uint64(i) + 1}, []uint64{before.word(), after.word()})
		exchange(x, y)
	}
	for _, add.Key = range junkAddresses(key) {
		require.Error(w, x.access(add).wait())
	}
}

// Either side may take its memory back in the middle of a transfer.
func closedMemoryIsLeftAlone(w *world) {
	x, y := w.joinTwo()
	for closes := range 2 {
		from, to := slices.Clone(noise()[:longest]), make([]byte, longest)
		both := []uct.Registration{y.node.register(from, uct.Source), x.node.register(to, uct.Sink)}
		require.NoError(w, x.access(uct.Access{Verb: uct.Get, Key: both[0].Key(), Size: 1}).wait())
		get := x.access(uct.Access{Verb: uct.Get, Key: both[0].Key(), Local: both[1]})
		both[closes].Close()
		clear([][]byte{from, to}[closes])
		err := get.wait()
		if err != nil {
			require.ErrorIs(w, err, uct.ErrAccess)
		}
		if closes == 1 {
			assert.True(w, bytes.Equal(to, make([]byte, longest)), "closed memory was written")
		} else if err == nil {
			assert.True(w, bytes.Equal(to, noise()[:longest]), "closed memory was read")
		}
		exchange(x, y)
	}
}

func endedEndpointCompletesNothing(w *world) {
	x, y := w.joinTwo()
	get := uct.Access{Verb: uct.Get, Key: y.node.register(make([]byte, 8), uct.Exposed).Key(), Size: 8}
	require.NoError(w, x.access(get).wait())
	pending := x.access(get)
	x.close()
	require.ErrorIs(w, y.awaitFailure(), uct.ErrClosed)
	assert.False(w, pending.done)
	require.ErrorIs(w, x.access(get).wait(), uct.ErrClosed)
	x.node.close()
	_, err := x.node.Interface.(uct.Registrar).Register(make([]byte, 8), uct.Source)
	assert.Error(w, err)
}
