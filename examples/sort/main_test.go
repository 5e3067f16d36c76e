package main

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

// sortAcross sorts count(rank) keys below limit from each rank, and checks the parts against a serial sort.
func sortAcross(t *testing.T, ranks, limit int, count func(rank int) int) [][]int {
	t.Helper()
	rng := rand.New(rand.NewPCG(1, 2))
	parts := make([][]int, ranks)
	for rank := range parts {
		for range count(rank) {
			parts[rank] = append(parts[rank], rng.IntN(limit))
		}
	}
	want := slices.Concat(parts...)
	slices.Sort(want)

	mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) (err error) {
		parts[world.Rank()], err = sampleSort(ctx, world, parts[world.Rank()])
		return err
	})
	assert.Equal(t, want, slices.Concat(parts...), "%d ranks", ranks)
	return parts
}

func TestKeysEndUpSortedAndEvenlySpread(t *testing.T) {
	for _, ranks := range []int{1, 2, 5, 8} {
		for _, part := range sortAcross(t, ranks, 1e9, func(int) int { return 1000 }) {
			assert.InDelta(t, 1000, len(part), 150, "%d ranks", ranks)
		}
	}
}

func TestDuplicatesAndEmptyRanksSort(t *testing.T) {
	sortAcross(t, 4, 3, func(rank int) int { return rank % 2 * 50 })
	sortAcross(t, 3, 1, func(int) int { return 0 })
}
