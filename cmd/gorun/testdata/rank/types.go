package main

import (
	"context"
	"errors"
	"os"

	"github.com/gorun-mpi/gorun/mpi"
)

// Only rank 0 uses a particle, and only rank 1 a cell.
type (
	particle struct{ X, Y, Z float64 }
	cell     struct{ Index int32 }
)

// mistyped has two ranks disagree on a type, in the way that the arguments name.
func mistyped(ctx context.Context, world *mpi.Comm) error {
	if world.Rank() == 0 {
		return sendParticles(ctx, world, make([]particle, 2))
	}
	cells := make([]cell, 2)
	var err error
	switch os.Args[2] {
	case "Recv":
		_, err = mpi.Recv(ctx, world, cells, mpi.AnySource, 0)
	case "Irecv":
		_, err = mpi.Irecv(world, cells, 0, 0).Wait(ctx)
	case "RecvValue":
		_, _, err = mpi.RecvValue[string](ctx, world, 0, 0)
	case "namesake":
		type particle struct{ X, Y float64 }
		_, err = mpi.Recv(ctx, world, make([]particle, 2), 0, 0)
	case "late":
		_, err = mpi.Recv(ctx, world, cells, 0, 0)
		err = errors.Join(err, world.Finalize(ctx))
	case "stall":
		_, err = mpi.Recv(ctx, world, cells, 0, 1)
	case "Bcast":
		err = mpi.Bcast(ctx, world, cells, 0)
	case "NewWindow":
		_, err = mpi.NewWindow[cell](ctx, world, 1)
	}
	return err
}

func sendParticles(ctx context.Context, world *mpi.Comm, particles []particle) (err error) {
	switch os.Args[2] {
	case "Bcast":
		return mpi.Bcast(ctx, world, particles, 0)
	case "NewWindow":
		_, err = mpi.NewWindow[particle](ctx, world, 1)
		return err
	}
	if err = mpi.Send(ctx, world, particles, 1, 0); err == nil && os.Args[2] == "stall" {
		_, err = mpi.Recv(ctx, world, particles, 1, 0)
	}
	return err
}
