//go:build linux

package main

import (
	"bytes"
	"context"
	"os"
	"runtime"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestEveryActivityPassesItsChecks(t *testing.T) {
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		for i, a := range slices.Concat(traffic, settings) {
			if err := newRound(world, 1, uint64(i)).run(ctx, []activity{a}, 1); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestSoakSamplesAndReports(t *testing.T) {
	var out bytes.Buffer
	mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		samples, err := soak(ctx, world, options{duration: 1, seed: 1, label: "x"}, linesEvery, &out)
		assert.Len(t, samples, linesEvery)
		return err
	})
	assert.Regexp(t, `^x: \w+, 4 rounds: [1-9]\d* KiB live(, [1-9]\d* [a-zA-Z ]+){5}\n$`, out.String())
}

func TestWrongBytesAreCaught(t *testing.T) {
	m := message{length: 5000, salt: 7}
	data := m.from(1)
	require.NoError(t, m.check(data, 1))
	require.Error(t, m.check(data, 2))
	require.Error(t, m.check(data[:4999], 1))
	copy(data[4096:], data)
	require.Error(t, m.check(data, 1))
}

func series(gauge int, values ...int) []sample {
	samples := make([]sample, len(values))
	for i, value := range values {
		samples[i][gauge] = value
	}
	return samples
}

func TestOnlyLastingGrowthAfterTheWarmUpCounts(t *testing.T) {
	for g, gauge := range gauges {
		most, over := gauge.tolerance, gauge.tolerance+1
		assert.Empty(t, growth(series(g, 0, over, over, over)), "warm-up")
		assert.Empty(t, growth(series(g, 0, 0, 0, most)), "within the tolerance")
		assert.Empty(t, growth(series(g, 0, over, 0, 0)), "a fall")
		assert.Empty(t, growth(series(g, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, over)), "a peak")
		findings := growth(series(g, 9*over, 0, 0, over))
		require.Len(t, findings, 1)
		assert.Contains(t, findings[0], gauge.name)
	}
}

func TestGrowthOnAnyRankFailsTheSoak(t *testing.T) {
	for leaked, want := range []string{"x: level on all 2 ranks\n", "x: rank 1: grew from 0 to 1 goroutines, by more than 0\n"} {
		var out bytes.Buffer
		mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
			err := conclude(ctx, world, series(goroutines, 0, 0, 0, leaked*world.Rank()), "x", &out)
			assert.Equal(t, leaked > 0 && world.Rank() == 0, err != nil)
			return nil
		})
		assert.Equal(t, want, out.String())
	}
}

func TestSampleSeesWhatIsHeld(t *testing.T) {
	before, err := takeSample()
	require.NoError(t, err)
	file, err := os.Open(os.DevNull)
	require.NoError(t, err)
	defer file.Close()
	held := make([]byte, 4<<20)
	after, err := takeSample()
	require.NoError(t, err)
	assert.Greater(t, after[descriptors], before[descriptors])
	assert.Greater(t, after[heap]-before[heap], gauges[heap].tolerance)
	runtime.KeepAlive(held)
}
