package main

import (
	"context"
	"image/color"
	"image/png"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func serial(n, steps int) []float64 {
	u := make([]float64, n*n)
	for i := range u {
		u[i] = initial(i/n, i%n, n)
	}
	at := func(row, col int) float64 {
		if row < 0 || row >= n || col < 0 || col >= n {
			return 0
		}
		return u[row*n+col]
	}
	for range steps {
		next := make([]float64, n*n)
		for i := range next {
			row, col := i/n, i%n
			next[i] = (at(row, col) + at(row-1, col) + at(row+1, col) + at(row, col-1) + at(row, col+1)) / 5
		}
		u = next
	}
	return u
}

func TestPlateHasTheSerialBits(t *testing.T) {
	const n, steps = 23, 15
	want := serial(n, steps)
	for _, ranks := range []int{1, 2, 4, 6, 9} {
		mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
			plate, err := simulate(ctx, world, options{n: n, steps: steps})
			if world.Rank() == 0 {
				assert.Equal(t, want, plate, "%d ranks", ranks)
			}
			return err
		})
	}
}

func TestARestartOnOtherRanksEndsWithTheSameBits(t *testing.T) {
	const n, steps = 23, 5
	o := options{n: n, steps: steps, save: filepath.Join(t.TempDir(), "plate.npy")}
	for run, ranks := range []int{4, 6, 1} {
		mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
			plate, err := simulate(ctx, world, o)
			if world.Rank() == 0 {
				assert.Equal(t, serial(n, (run+1)*steps), plate, "%d ranks", ranks)
			}
			return err
		})
		o.load = o.save
	}
}

func TestPlateSmallerThanTheGridIsRefused(t *testing.T) {
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		_, err := simulate(ctx, world, options{n: 2, steps: 1})
		assert.EqualError(t, err, "-n 2 is too few cells for 3×1 ranks")
		return nil
	})
}

func TestPictureShowsHotCellsBright(t *testing.T) {
	path := filepath.Join(t.TempDir(), "heat.png")
	require.NoError(t, draw(path, []float64{0, 1, 0, 0}, 2))
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	picture, err := png.Decode(file)
	require.NoError(t, err)
	assert.Equal(t, color.RGBA{R: 255, G: 255, B: 255, A: 255}, picture.At(1, 0))
	assert.Equal(t, color.RGBA{A: 255}, picture.At(0, 1))
}
