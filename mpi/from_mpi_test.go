package mpi_test

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/mpi"
)

func TestPortingGuideShowsTheCodeTestedHere(t *testing.T) {
	guide, err := os.ReadFile("../docs/from-mpi.md")
	require.NoError(t, err)
	source, err := os.ReadFile("from_mpi_test.go")
	require.NoError(t, err)
	listings := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(guide, -1)
	require.Len(t, listings, 2)
	for _, listing := range listings {
		assert.Contains(t, string(source), string(listing[1]))
	}
}

// relax takes steps of a stencil on u, an array of this shape with one layer of ghost cells.
// inner computes the cells of next that need no ghosts, and outer the rest.
func relax(ctx context.Context, grid *mpi.Cart, u, next []float64, shape []int, steps int, inner, outer func(next, u []float64)) error {
	halo, err := mpi.NewHalo[float64](ctx, grid, shape, 1)
	if err != nil {
		return err
	}
	defer halo.Free()
	for range steps {
		exchange := halo.Start(u)
		inner(next, u)
		if _, err := exchange.Wait(ctx); err != nil {
			return err
		}
		outer(next, u)
		u, next = next, u
	}
	return nil
}

func TestRelaxHasFacesEdgesAndCornersForItsOuterCells(t *testing.T) {
	shape := [3]int{4, 5, 6}
	for _, ranks := range []int{1, 3, 8} {
		onGrid(t, ranks, []int{0, 0, 0}, []bool{true, true, false}, func(ctx context.Context, grid *mpi.Cart) error {
			dims, at := grid.Dims(), grid.Coords(grid.Rank())
			u, want := make([]float64, 4*5*6), make([]float64, 4*5*6)
			for i := range u {
				value, ghost := 1, false // the value spells out the cell's global coordinates
				for dim, local := range [3]int{i / 30, i / 6 % 5, i % 6} {
					inner := shape[dim] - 2
					global, extent := at[dim]*inner+local-1, dims[dim]*inner
					value = 100*value + (global+extent)%extent
					ghost = ghost || local == 0 || local > inner
					if dim == 2 && (global < 0 || global == extent) {
						value = 0
					}
				}
				if want[i] = float64(value); !ghost {
					u[i] = want[i]
				}
			}
			next := make([]float64, len(u))
			err := relax(ctx, grid, u, next, shape[:], 2, func(_, _ []float64) {}, func(next, u []float64) { copy(next, u) })
			assert.Equal(t, want, next, "rank %d of %d", grid.Rank(), ranks)
			return err
		})
	}
}

// checkpoint saves or loads the interior of u, a 3-D array of this shape with one layer of ghost cells.
// Its first interior cell lies at origin in the whole grid.
func checkpoint(ctx context.Context, c *mpi.Comm, save bool, path string, u []float64, shape, origin, whole [3]int) error {
	interior, place := mpi.Array(shape[:]...), mpi.Array(whole[:]...)
	for dim, n := range shape {
		interior = interior.Slice(dim, 1, n-1)
		place = place.Slice(dim, origin[dim], origin[dim]+n-2)
	}
	if save {
		return mpi.SaveArray(ctx, c, path, u, interior, place)
	}
	return mpi.LoadArray(ctx, c, path, u, interior, place)
}

func TestCheckpointOfAGridRestoresOnAnotherDivision(t *testing.T) {
	path, whole := filepath.Join(t.TempDir(), "grid.npy"), [3]int{6, 6, 6}
	for turn, dims := range [][]int{{1, 2, 2}, {3, 1, 1}} {
		onGrid(t, dims[0]*dims[1]*dims[2], dims, nil, func(ctx context.Context, grid *mpi.Cart) error {
			var shape, origin [3]int
			for dim, at := range grid.Coords(grid.Rank()) {
				shape[dim], origin[dim] = whole[dim]/dims[dim]+2, whole[dim]/dims[dim]*at
			}
			var want []float64 // each interior cell spells out its place
			for x := range shape[0] {
				for y := range shape[1] {
					for z := range shape[2] {
						value := 100*(origin[0]+x) + 10*(origin[1]+y) + origin[2] + z
						if x%(shape[0]-1) == 0 || y%(shape[1]-1) == 0 || z%(shape[2]-1) == 0 {
							value = 0
						}
						want = append(want, float64(value))
					}
				}
			}
			u := make([]float64, len(want))
			if turn == 0 {
				copy(u, want)
			}
			err := checkpoint(ctx, grid.Comm, turn == 0, path, u, shape, origin, whole)
			assert.Equal(t, want, u)
			return err
		})
	}
}
