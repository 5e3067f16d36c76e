package rma

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

// A side is a worker, its service, and its endpoint for the other side.
type side struct {
	*Service
	*engine.Worker
	ctx  context.Context
	peer *engine.Endpoint
}

func newSide(t *testing.T, config engine.Config) *side {
	config.LoopbackOnly = true
	w, err := engine.NewWorker(config)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), enginetest.Patience)
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, w.Close())
	})
	return &side{Service: NewService(w), Worker: w, ctx: ctx}
}

// join returns two sides that are connected by this transport.
func join(t *testing.T, transport string) (a, b *side) {
	config := engine.Config{Allowed: []string{transport}}
	a, b = newSide(t, config), newSide(t, config)
	var errA, errB error
	a.peer, errA = a.Connect(b.Address())
	b.peer, errB = b.Connect(a.Address())
	require.NoError(t, errors.Join(errA, errB))
	require.NoError(t, errors.Join(a.peer.Ready(a.ctx), b.peer.Ready(b.ctx)))
	return a, b
}
