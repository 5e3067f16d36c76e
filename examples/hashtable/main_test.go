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

func TestCountsAreTheSerialOnes(t *testing.T) {
	const limit = 500
	want := map[uint64]uint64{}
	for start := 1; start <= limit; start++ {
		want[collatzLength(start)]++
	}
	for _, opts := range [][]mpi.Option{nil, {mpi.WithTransports("tcp")}} {
		for _, ranks := range []int{1, 2, 5} {
			mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
				got, err := countLengths(ctx, world, limit, 200/ranks)
				if world.Rank() == 0 {
					assert.Equal(t, want, got)
				}
				return err
			}, opts...)
		}
	}
}

func TestAFullTableIsAnError(t *testing.T) {
	mpitest.Run(t, 1, func(ctx context.Context, world *mpi.Comm) error {
		_, err := countLengths(ctx, world, 100, 3)
		assert.ErrorIs(t, err, errFull)
		return nil
	})
}
