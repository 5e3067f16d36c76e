package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestFarmCountsEachPrimeOnce(t *testing.T) {
	const limit, want = 10_000, 1229
	assert.Equal(t, want, task{0, limit}.countPrimes())

	for _, ranks := range []int{1, 2, 6} {
		for _, chunk := range []int{331, 7000} { // the second leaves workers with no task
			mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
				if world.Rank() != farmer {
					return work(ctx, world)
				}
				primes, err := farm(ctx, world, limit, chunk)
				assert.Equal(t, want, primes, "%d ranks, tasks of %d", ranks, chunk)
				return err
			})
		}
	}
}
