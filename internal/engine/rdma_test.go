//go:build rdma && linux

package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"math"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/rdmacm"
)

// Librdmacm keeps devices open from its first use on, which must come before leaks are counted.
func init() {
	if l, err := (rdmacm.Manager{}).Listen(netip.AddrPort{}, uct.ListenConfig{}); err == nil {
		_ = l.Close()
	}
}

func joinByRDMA(t *testing.T) (a, b *side) {
	if !hasRDMA() {
		t.Skip("run this in testbeds/with-rdma")
	}
	a, b = overRDMA.join(t)
	catchUp(a, b)
	return a, b
}

// lend starts a long message, and returns once it is lent. Its receiver is then held still, until resume.
func lend(a, b *side, send func() error, into []byte) (sent <-chan error, received *Request, resume func()) {
	sent = start(send)
	b.until("the offer has come", func() bool { return len(b.peer.offersIn) == 1 })
	a.mu.Lock()
	received = b.ch.Irecv(b.peer, tag(1), into)
	b.mu.Lock()
	a.mu.Unlock()
	a.until("the payload is lent", func() bool { return len(a.peer.lent) == 1 })
	return sent, received, b.mu.Unlock
}

func TestRDMALongMessageIsReadFromTheSendersBuffer(t *testing.T) {
	a, b := joinByRDMA(t)
	payload, got := make([]byte, long), make([]byte, long)
	sent, received, resume := lend(a, b, func() error { return a.ch.Send(a.ctx, a.peer, tag(1), payload) }, got)
	copy(payload, content(1, long)) // no copy of it was made
	resume()
	b.finish(received)
	require.NoError(t, await(a, sent))
	assert.True(t, bytes.Equal(content(1, long), got))
}

func TestRDMACancelledSendTakesItsBufferBackAndStillArrives(t *testing.T) {
	a, b := joinByRDMA(t)
	ctx, cancel := context.WithCancel(a.ctx)
	payload, got := slices.Clone(content(1, long)), make([]byte, long)
	sent, received, resume := lend(a, b, func() error { return a.ch.Send(ctx, a.peer, tag(1), payload) }, got)
	cancel()
	err := await(a, sent)
	clear(payload)
	resume()
	require.ErrorIs(t, err, context.Canceled)
	b.finish(received)
	assert.True(t, bytes.Equal(content(1, long), got))
	catchUp(a, b)
}

func TestRDMAAtomicsExcludeTheOwnersAndEmulatedOnes(t *testing.T) {
	const each = 50
	a, b := joinByRDMA(t)
	memory, err := a.AllocateMemory(16)
	require.NoError(t, err)
	defer memory.Close()
	itself, err := a.Connect(a.Address())
	require.NoError(t, err)
	withoutDevice := memory.key
	withoutDevice.device = nil
	var accessors errgroup.Group
	for i, from := range []*Endpoint{itself, b.peer, b.peer} {
		r, err := from.UnpackKey(a.ctx, []memoryKey{memory.key, memory.key, withoutDevice}[i].pack())
		require.NoError(t, err)
		_, transfers := r.transfers.(*deviceLane)
		_, atomics := r.atomics.(deviceAtomics)
		require.Equal(t, [2]bool{i == 1, i == 1}, [2]bool{transfers, atomics})
		accessors.Go(func() (err error) {
			for n := 0; n < each && err == nil; n++ {
				if _, err = r.FetchAdd(a.ctx, Int64, 1, 0); err == nil {
					_, err = r.FetchAdd(a.ctx, Float64, math.Float64bits(1), 8)
				}
			}
			return err
		})
	}
	require.NoError(t, accessors.Wait())
	assert.EqualValues(t, 3*each, binary.LittleEndian.Uint64(memory.Bytes()))
	assert.Equal(t, math.Float64bits(3*each), binary.LittleEndian.Uint64(memory.Bytes()[8:]))
}

func TestRDMARanksAfterSharedMemoryAndBeforeTCP(t *testing.T) {
	joinByRDMA(t)
	for want, allowed := range map[string][]string{"shm": nil, "rdma": {"tcp", "ud", "rdma"}} {
		a, _ := setup{config: Config{Allowed: allowed}}.join(t)
		for _, r := range []role{matchedRole, bulkRole} {
			assert.Equal(t, want, locked(a, func() string { return a.peer.laneFor(r).carrier.name }))
		}
	}
}

func TestRDMAManagerIsTriedFirstAndTCPWhereThereIsNoDevice(t *testing.T) {
	joinByRDMA(t)
	for address, want := range map[string]string{"10.77.0.1:0": "rdmacm", "127.0.0.1:0": "tcp"} {
		var sides [2]*side
		for i := range sides {
			w, err := NewWorker(overRDMA.config)
			require.NoError(t, err)
			t.Cleanup(func() { assert.NoError(t, w.Close()) })
			sides[i] = &side{Worker: w, t: t, ctx: t.Context()}
		}
		l, err := sides[0].Listen(address)
		require.NoError(t, err)
		s := server{sides[0], l}
		ep := sides[1].dial(s)
		s.accept()
		require.NoError(t, ep.Ready(t.Context()))
		assert.Equal(t, want, locked(sides[1], func() string { return ep.session.manager.Name() }))
		assert.Equal(t, "rdma", ep.Transport())
	}
}
