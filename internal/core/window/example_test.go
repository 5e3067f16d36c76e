package window_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/mpi"
)

func ExampleExposeWindow() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		// Every rank lowers the distances that rank 0 keeps in a slice of its own.
		distances := []int{9, 2, 9}
		w, err := mpi.ExposeWindow(ctx, world, distances)
		if err != nil {
			return err
		}
		if err := errors.Join(w.Update(ctx, []int{4, 4, 4}, 0, 0, mpi.Min), w.Free(ctx)); err != nil {
			return err
		}
		fmt.Println(distances)
		return nil
	})
	// Output: [4 2 4]
}
