// Elastic trains a model while its ranks die, are replaced, and are joined by others.
// Every rank holds the whole model, so a newcomer takes it from a living peer, and nothing is read from disk.
//
//	go build ./examples/elastic && gorun -np 4 -respawn 100 -open job ./elastic -crash 0.0001
//	gorun -join job -np 2 ./elastic
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

func main() {
	steps := flag.Int("steps", 200_000, "train for so many steps")
	crash := flag.Float64("crash", 0, "the chance that a rank dies in a step")
	flag.Parse()

	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		return run(ctx, world, *steps, func(world *mpi.Comm, m *model) {
			if rand.Float64() < *crash {
				go os.Exit(9) // somewhere in the calls that follow
			}
			if world.Rank() == 0 && m.Step == *steps {
				fmt.Printf("after %d steps, on %d ranks: %x\n", m.Step, world.Size(), m.Weights)
			}
		})
	})
}

// run trains to the end, whoever dies. It calls afterStep with each state of the model, perhaps more than once.
func run(ctx context.Context, world *mpi.Comm, steps int, afterStep func(*mpi.Comm, *model)) error {
	var m model
	for {
		var err error
		world, err = train(ctx, world, &m, steps, afterStep)
		if err != nil && !errors.Is(err, mpi.ErrRankFailed) && !errors.Is(err, mpi.ErrRevoked) {
			return err
		}
		if err != nil {
			world.Revoke() // so that no rank goes on waiting for this one
		}
		// A call may fail on some ranks only. None may leave while another needs it for a repair.
		if done, err := world.Agree(ctx, err == nil); done || err != nil {
			return err
		}
		old := world
		if world, err = old.Repair(ctx); errors.Is(err, mpi.ErrRankFailed) {
			world, err = old.Shrink(ctx) // no replacement is left
		}
		if err != nil {
			return err
		}
		old.Free()
	}
}

// train returns the latest world, also with an error. A newcomer starts here, as the others do once it has come.
func train(ctx context.Context, world *mpi.Comm, m *model, steps int, afterStep func(*mpi.Comm, *model)) (*mpi.Comm, error) {
	if err := catchUp(ctx, world, m); err != nil {
		return world, err
	}
	for afterStep(world, m); m.Step < steps; afterStep(world, m) {
		gradient := m.gradient(world.Rank(), world.Size())
		if err := mpi.Allreduce(ctx, world, gradient, gradient, mpi.Sum); err != nil {
			return world, err
		}
		m.descend(gradient)

		grown, err := world.Grow(ctx)
		if err == nil && grown != world {
			world.Free()
			world, err = grown, catchUp(ctx, grown, m)
		}
		if err != nil {
			return world, err
		}
	}
	return world, nil
}

// catchUp gives every rank the model of the one that has come furthest.
func catchUp(ctx context.Context, world *mpi.Comm, m *model) error {
	reached := make([]int, world.Size())
	if err := mpi.Allgather(ctx, world, []int{m.Step}, reached); err != nil {
		return err
	}
	latest := []model{*m} // a Bcast that fails may have written a part
	if err := mpi.Bcast(ctx, world, latest, slices.Index(reached, slices.Max(reached))); err != nil {
		return err
	}
	*m = latest[0]
	return nil
}
