//go:build rdma && linux

package engine

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The test runs again as its own peer, which exposes some memory and waits to be killed.
func TestRDMAStoppedPeerIsAliveAndKilledPeerFails(t *testing.T) {
	const peerVariable = "UCP_TEST_RDMA_PEER"
	joinByRDMA(t)
	s := newSide(t, Config{Allowed: []string{"rdma"}, Patient: true})
	if os.Getenv(peerVariable) != "" {
		memory, err := s.AllocateMemory(8)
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
	r, err := peer.UnpackKey(ctx, key)
	require.NoError(t, err)
	require.NoError(t, r.Get(ctx, make([]byte, 8), 0))

	require.NoError(t, child.Process.Signal(syscall.SIGSTOP))
	for want := range uint64(20) {
		old, err := r.FetchAdd(ctx, Int64, 1, 0)
		require.NoError(t, err, "the device serves a stopped process")
		require.Equal(t, want, old)
	}

	require.NoError(t, child.Process.Kill())
	_, err = s.ch.Recv(ctx, peer, tag(1), nil)
	require.ErrorIs(t, err, ErrReset)
}
