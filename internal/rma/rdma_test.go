//go:build rdma && linux

package rma

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sync/errgroup"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/kernel"
)

func joinByRDMA(t *testing.T) (a, b *side) {
	if !enginetest.HasRDMA() {
		t.Skip("run this in testbeds/with-rdma")
	}
	return join(t, "rdma")
}

func TestRDMAAtomicsExcludeTheOwnersAndEmulatedOnes(t *testing.T) {
	const each = 50
	a, b := joinByRDMA(t)
	memory, err := a.Allocate(16)
	require.NoError(t, err)
	defer memory.Close()
	itself, err := a.Connect(a.Address())
	require.NoError(t, err)
	withoutDevice := memory.key
	withoutDevice.device = nil
	var accessors errgroup.Group
	for i, from := range []*engine.Endpoint{itself, b.peer, b.peer} {
		r, err := []*side{a, b, b}[i].Unpack(a.ctx, from, []memoryKey{memory.key, memory.key, withoutDevice}[i].pack())
		require.NoError(t, err)
		_, transfers := r.transfers.(*deviceLane)
		_, atomics := r.atomics.(deviceAtomics)
		require.Equal(t, [2]bool{i == 1, i == 1}, [2]bool{transfers, atomics})
		accessors.Go(func() (err error) {
			for n := 0; n < each && err == nil; n++ {
				if _, err = r.FetchAdd(a.ctx, Int64, 1, 0); err == nil {
					_, err = r.FetchAdd(a.ctx, Float64, math.Float64bits(1), 8)
				}
				if err == nil {
					err = r.Update(a.ctx, Int64, elem.OpOf(kernel.Sum[int64]), elem.Bytes([]int64{1, 0}), 0)
				}
			}
			return err
		})
	}
	require.NoError(t, accessors.Wait())
	assert.EqualValues(t, 6*each, binary.LittleEndian.Uint64(memory.Bytes()))
	assert.Equal(t, math.Float64bits(3*each), binary.LittleEndian.Uint64(memory.Bytes()[8:]))
}

// The test runs again as its own peer, which exposes some memory and waits to be killed.
func TestRDMAStoppedPeerIsAliveAndKilledPeerFails(t *testing.T) {
	const peerVariable = "UCP_TEST_RDMA_PEER"
	joinByRDMA(t)
	s := newSide(t, engine.Config{Allowed: []string{"rdma"}, Patient: true})
	if os.Getenv(peerVariable) != "" {
		memory, err := s.Allocate(8)
		require.NoError(t, err)
		fmt.Printf("%x %x\n", s.Address(), memory.Key())
		time.Sleep(time.Minute)
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	child := exec.CommandContext(ctx, os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), peerVariable+"=1")
	output, err := child.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, child.Start())
	t.Cleanup(func() { _ = child.Wait() })
	var address, key []byte
	_, err = fmt.Fscanf(bufio.NewReader(output), "%x %x", &address, &key)
	require.NoError(t, err)
	peer, err := s.Connect(address)
	require.NoError(t, err)
	r, err := s.Unpack(ctx, peer, key)
	require.NoError(t, err)
	require.NoError(t, r.Get(ctx, make([]byte, 8), 0))

	require.NoError(t, child.Process.Signal(syscall.SIGSTOP))
	for want := range uint64(20) {
		old, err := r.FetchAdd(ctx, Int64, 1, 0)
		require.NoError(t, err, "the device serves a stopped process")
		require.Equal(t, want, old)
	}

	require.NoError(t, child.Process.Kill())
	_, err = s.channel.Recv(ctx, peer, engine.Envelope{Tag: 1 << 20}, nil)
	require.ErrorIs(t, err, engine.ErrReset)
}
