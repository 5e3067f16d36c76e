//go:build heavy

package mpi_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func init() {
	programs["alltoall-short"], programs["alltoall-long"] = program(alltoallOf(1)), program(alltoallOf(512))
}

// The times are for the reader: the aim is 15 s on two cores.
func TestHeavy512RanksStartRunAnAlltoallAndEnd(t *testing.T) {
	if !harness.Available("shm") {
		t.Skip("this needs shared memory")
	}
	gorun := buildGorun(t)
	for _, name := range []string{"alltoall-short", "alltoall-long"} {
		t.Run(name, func(t *testing.T) {
			start := time.Now()
			output, status := runProgram(t, name, gorun, "-np", "512")
			took := time.Since(start)
			require.Zero(t, status, output)
			require.Contains(t, output, "ok")
			t.Log(took)
		})
	}
}

func alltoallOf(length int) func(context.Context, *mpi.Comm) error {
	return func(ctx context.Context, world *mpi.Comm) error {
		total := world.Size() * length
		out, in := make([]int, total), make([]int, total)
		for i := range out {
			out[i] = world.Rank()*total + i
		}
		if err := mpi.Alltoall(ctx, world, out, in); err != nil {
			return err
		}
		for i, got := range in {
			if want := i/length*total + world.Rank()*length + i%length; got != want {
				return fmt.Errorf("element %d is %d, not %d", i, got, want)
			}
		}
		if world.Rank() == 0 {
			fmt.Println("ok")
		}
		return nil
	}
}
