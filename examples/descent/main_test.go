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

func fitOn(t *testing.T, ranks int, p problem) [][]float64 {
	weights := make([][]float64, ranks)
	mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) (err error) {
		weights[world.Rank()], err = p.fit(ctx, world)
		return err
	})
	return weights
}

func TestEveryRankFindsTheSerialWeights(t *testing.T) {
	p := problem{samples: 301, features: 3, bucket: 2, steps: 25, rate: 0.4}
	want := make([]float64, p.features)
	for range p.steps {
		before := slices.Clone(want)
		for i := range p.samples {
			s := generate(i, p.features)
			for j, x := range s.x {
				want[j] -= p.rate * s.miss(before) * x / float64(p.samples)
			}
		}
	}
	assert.InDeltaSlice(t, []float64{1, 2, 3}, want, 0.05)

	for _, ranks := range []int{1, 2, 3, 7} {
		got := fitOn(t, ranks, p)
		// Near the end a rank's share of the gradient is under 0.01, and its rounding is off by a 256th of that at most.
		assert.InDeltaSlice(t, want, got[0], 1e-4, "%d ranks", ranks)
		for _, weights := range got[1:] {
			assert.Equal(t, got[0], weights, "%d ranks", ranks)
		}
	}
}

func TestTheSizeOfABucketChangesNoBit(t *testing.T) {
	p := problem{samples: 50, features: 20, bucket: 100, steps: 3, rate: 0.1}
	want := fitOn(t, 3, p)
	for _, p.bucket = range []int{1, 7} {
		assert.Equal(t, want, fitOn(t, 3, p), "buckets of %d", p.bucket)
	}
}
