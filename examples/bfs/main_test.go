package main

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func searchSerially(neighbours [][]int32, root int32) []int32 {
	distances := slices.Repeat([]int32{unreached}, len(neighbours))
	distances[root] = 0
	for queue := []int32{root}; len(queue) > 0; queue = queue[1:] {
		for _, next := range neighbours[queue[0]] {
			if distances[next] == unreached {
				distances[next], queue = distances[queue[0]]+1, append(queue, next)
			}
		}
	}
	return distances
}

func TestDistancesAreThoseOfASerialSearch(t *testing.T) {
	const root = 2
	for _, c := range []struct{ ranks, vertices, degree int }{{1, 500, 3}, {2, 3000, 8}, {5, 2000, 2}, {3, 300, 1}, {4, 3, 0}} {
		got := make([]int32, c.vertices)
		mpitest.Strict(t, c.ranks, func(ctx context.Context, world *mpi.Comm) error {
			distances, err := search(ctx, world, randomGraph(c.vertices, c.degree, world.Rank(), c.ranks), root)
			for i, distance := range distances {
				got[i*c.ranks+world.Rank()] = distance
			}
			return err
		})
		assert.Equal(t, searchSerially(randomGraph(c.vertices, c.degree, 0, 1), root), got, "%+v", c)
	}
}
