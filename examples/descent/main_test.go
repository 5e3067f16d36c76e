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

func TestEveryRankFindsTheSerialWeights(t *testing.T) {
	const samples, features, steps, rate = 301, 3, 25, 0.4
	want := make([]float64, features)
	for range steps {
		gradient := make([]float64, features)
		for i := range samples {
			generate(i, features).addGradient(gradient, want)
		}
		for j := range want {
			want[j] -= rate * gradient[j] / samples
		}
	}
	assert.InDeltaSlice(t, []float64{1, 2, 3}, want, 0.05)

	for _, ranks := range []int{1, 2, 3, 7} {
		got := make([][]float64, ranks)
		mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) (err error) {
			got[world.Rank()], err = fit(ctx, world, samples, features, steps, rate)
			return err
		})
		assert.InDeltaSlice(t, want, got[0], 1e-12, "%d ranks", ranks)
		for _, weights := range got[1:] {
			assert.Equal(t, got[0], weights, "%d ranks", ranks)
		}
	}
}
