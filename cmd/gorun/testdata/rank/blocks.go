package main

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/mpi"
)

// blocks makes, once each, the calls that take a block, and Issend and a halo's.
func blocks(ctx context.Context, world *mpi.Comm) error {
	ring, err := world.Cart(ctx, []int{2}, []bool{true})
	if err != nil {
		return err
	}
	halo, err := mpi.NewHalo[int](ctx, ring, []int{3}, 1)
	if err != nil {
		return err
	}
	peer, array, pick := 1-world.Rank(), []int{0}, mpi.Pick(0)
	requests := []*mpi.Request{
		halo.Start(make([]int, 3)), mpi.Issend(world, array, peer, 1), mpi.IsendBlock(world, array, pick, peer, 2),
		mpi.IrecvBlock(world, []int{0}, pick, peer, 1), mpi.Irecv(world, []int{0}, peer, 3),
	}
	_, err = mpi.RecvBlock(ctx, world, []int{0}, pick, peer, 2)
	return errors.Join(err, mpi.SendBlock(ctx, world, array, pick, peer, 3), mpi.WaitAll(ctx, requests...))
}
