package mpi_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gorun-mpi/gorun/mpi"
)

// Each rank saves some rows of a matrix, without its ghost cells. Any number of ranks can then load any parts of it.
func ExampleSaveArray() {
	dir, _ := os.MkdirTemp("", "")
	defer os.RemoveAll(dir)
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		path, err := mpi.BcastValue(ctx, world, filepath.Join(dir, "matrix.npy"), 0) // all must name the same file
		if err != nil {
			return err
		}

		padded := []float64{
			-1, 1, 2, 3, -1,
			-1, 4, 5, 6, -1,
		}
		interior := mpi.Array(2, 5).Slice(1, 1, 4)
		place := mpi.Array(2*world.Size(), 3).Slice(0, 2*world.Rank(), 2*world.Rank()+2)
		if err := mpi.SaveArray(ctx, world, path, padded, interior, place); err != nil {
			return err
		}

		shape, err := mpi.ArrayShape(path)
		if err != nil {
			return err
		}
		column := make([]float64, shape[0])
		err = mpi.LoadArray(ctx, world, path, column, mpi.Array(shape[0]), mpi.Array(shape...).Face(1, 2))
		fmt.Println(shape, column)
		return err
	})
	// Output: [2 3] [3 6]
}
