package main

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestFarmGivesTheFullAnswerHoweverManyWorkersDie(t *testing.T) {
	const limit, want = 10_000, 1229
	for seed := range 30 {
		ranks, mortals := 1+seed%5, seed%6
		mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
			if world.Rank() == farmer {
				primes, err := farm(ctx, world, split(limit, 20))
				assert.Equal(t, want, primes, "seed %d", seed)
				return err
			}
			random := rand.New(rand.NewPCG(uint64(seed), uint64(world.Rank())))
			return work(ctx, world, func(t task) int {
				switch choice := random.IntN(6); {
				case world.Rank() > mortals:
				case choice == 0:
					mpitest.Kill(world)
				case choice == 1: // at about the time that it sends its result
					go mpitest.Kill(world)
				}
				return t.countPrimes()
			})
		})
	}
}
