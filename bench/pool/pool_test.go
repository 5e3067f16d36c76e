package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestEveryPoolGetsItsTurnsAndARankIsLateInEachStep(t *testing.T) {
	mpitest.Run(t, 1, func(ctx context.Context, world *mpi.Comm) error {
		tallies := []tally{{workers: 0}, {workers: 1}}
		err := measure(ctx, world, tallies, 0)
		for _, got := range tallies {
			assert.Equal(t, turns, got.steps)
			assert.GreaterOrEqual(t, got.took, turns*lateness)
		}
		return err
	})
}

func TestAFullPoolIsJudgedAgainstOneThatLeavesAPFree(t *testing.T) {
	tallies := []tally{{0, 10, 2 * time.Millisecond}, {1, 10, 10 * time.Millisecond}, {2, 5, 7 * time.Millisecond}}
	var out strings.Builder
	require.NoError(t, report(&out, tallies))
	assert.Contains(t, out.String(), "| 2, which is `GOMAXPROCS` | 5 | 1400 |\n")
	tallies[2].steps = 4
	assert.ErrorContains(t, report(&out, tallies), "1.75>1.5")
}
