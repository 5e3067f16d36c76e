package main

import (
	"context"
	"math/rand/v2"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

// cmd/gorun runs the program itself, with real deaths and with joiners.
func TestTrainingEndsWithTheSameBitsWhoeverDies(t *testing.T) {
	const steps = 100
	var want model
	for want.Step < steps {
		want.descend(want.gradient(0, 1))
	}
	assert.InDeltaSlice(t, truth[:], want.Weights[:], 0.1)

	var processes atomic.Uint64
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		var last model
		random := rand.New(rand.NewPCG(1, processes.Add(1)))
		err := run(ctx, world, steps, func(world *mpi.Comm, m *model) {
			if last = *m; random.IntN(40) == 0 {
				mpitest.Kill(world)
			}
		})
		assert.Equal(t, want, last)
		return err
	})
	assert.Greater(t, processes.Load(), uint64(3))
}

func TestTheDocsShowThisLoop(t *testing.T) {
	source, err := os.ReadFile("main.go")
	require.NoError(t, err)
	page, err := os.ReadFile("../../docs/elastic.md")
	require.NoError(t, err)
	_, loop, found := strings.Cut(string(source), "// run trains")
	require.True(t, found)
	assert.Contains(t, string(page), loop)
}
