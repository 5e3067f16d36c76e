//go:build rdma && linux

package engine

import (
	"bytes"
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
)

func joinByRDMA(t *testing.T) (a, b *side) {
	if !enginetest.HasRDMA() {
		t.Skip("run this in testbeds/with-rdma")
	}
	a, b = join(t, enginetest.OverRDMA)
	catchUp(a, b)
	return a, b
}

// beginRead starts a long message, and returns once its key has left. Its receiver is then held still, until resume.
func beginRead(a, b *side, send func() error, into []byte) (sent <-chan error, received *Request, resume func()) {
	sent = start(send)
	b.until("the ready-to-send has come", func() bool { return len(b.peer.rendezvousIn) == 1 })
	a.driver.Lock()
	received = b.ch.Irecv(b.peer, tag(1), into)
	b.driver.Lock()
	a.driver.Unlock()
	a.until("the key has left", func() bool { return a.peer.sends.First().stage == beingRead })
	return sent, received, b.driver.Unlock
}

func TestRDMALongMessageIsReadFromTheSendersBuffer(t *testing.T) {
	a, b := joinByRDMA(t)
	payload, got := make([]byte, long), make([]byte, long)
	sent, received, resume := beginRead(a, b, func() error { return a.ch.Send(a.ctx, a.peer, tag(1), payload) }, got)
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
	sent, received, resume := beginRead(a, b, func() error { return a.ch.Send(ctx, a.peer, tag(1), payload) }, got)
	cancel()
	err := await(a, sent)
	clear(payload)
	resume()
	require.ErrorIs(t, err, context.Canceled)
	b.finish(received)
	assert.True(t, bytes.Equal(content(1, long), got))
	catchUp(a, b)
}

func TestRDMARanksAfterSharedMemoryAndBeforeTCP(t *testing.T) {
	joinByRDMA(t)
	for want, allowed := range map[string][]string{"shm": nil, "rdma": {"tcp", "ud", "rdma"}} {
		a, _ := join(t, enginetest.Setup{Allowed: allowed})
		for _, r := range []wireup.Role{wireup.Messages, wireup.Bulk} {
			assert.Equal(t, want, locked(a, func() string { return a.peer.lanes.For(r).Transport }))
		}
	}
}
