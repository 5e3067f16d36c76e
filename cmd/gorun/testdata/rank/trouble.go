package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// outlive waits for the rank in $VICTIM to die, and then counts the survivors.
// With arguments the victim dies as in the scene fail. Without, it waits for ever.
func outlive(ctx context.Context, world *mpi.Comm) error {
	victim, _ := strconv.Atoi(os.Getenv("VICTIM"))
	if world.Rank() == victim && len(os.Args) > 2 {
		return die(world)
	}
	if len(os.Args) == 2 {
		fmt.Println(os.Getpid())
	}
	if _, err := mpi.Recv(ctx, world, []byte{0}, victim, 0); !errors.Is(err, mpi.ErrRankFailed) {
		return fmt.Errorf("receiving from a dead rank gave %v", err)
	}
	rest, err := world.Shrink(ctx)
	if err != nil {
		return err
	}
	count := []int{1}
	if err := mpi.Allreduce(ctx, rest, count, count, mpi.Sum); err != nil {
		return err
	}
	fmt.Println(count[0], "outlived", world.Failed())
	return nil
}

// deadlock has each rank wait for the next, which has sent with another tag.
func deadlock(ctx context.Context, world *mpi.Comm) error {
	next, previous := (world.Rank()+1)%world.Size(), (world.Rank()+world.Size()-1)%world.Size()
	if err := mpi.Send(ctx, world, []float64{1, 2, 3}, previous, 8); err != nil {
		return err
	}
	fmt.Println(os.Getpid())
	if world.Rank() == 0 {
		go func() { // a line of input ends the deadlock
			if n, _ := os.Stdin.Read([]byte{0}); n > 0 {
				mpi.Send(ctx, world, []float64{0}, previous, 7)
			}
		}()
	}
	if _, err := mpi.Recv(ctx, world, []float64{0}, next, 7); err != nil {
		return err
	}
	if _, _, err := mpi.RecvAlloc[float64](ctx, world, next, 8); err != nil || world.Rank() == 0 {
		return err
	}
	return mpi.Send(ctx, world, []float64{0}, previous, 7)
}

// chatter makes so many calls that cost nothing.
func chatter(ctx context.Context, world *mpi.Comm) error {
	calls, _ := strconv.Atoi(os.Args[2])
	for range calls {
		if _, err := mpi.Sendrecv(ctx, world, []byte{1}, world.Rank(), 0, []byte{0}, world.Rank(), 0); err != nil {
			return err
		}
	}
	return nil
}

// retry waits for the next rank, which never sends, for half a second at a time.
func retry(ctx context.Context, world *mpi.Comm) error {
	for {
		brief, cancel := context.WithTimeout(ctx, 500*time.Millisecond)
		_, err := mpi.Recv(brief, world, []int{0}, (world.Rank()+1)%world.Size(), 7)
		if cancel(); !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
}

// badTag waits for a message whose Isend has failed.
func badTag(ctx context.Context, world *mpi.Comm) error {
	peer := 1 - world.Rank()
	return mpi.WaitAll(ctx, mpi.Irecv(world, []int{0}, peer, -1), mpi.Isend(world, []int{0}, peer, -1))
}

// awaitMany waits for many messages from the last rank, which dies, and for one that never comes.
func awaitMany(ctx context.Context, world *mpi.Comm) error {
	last := world.Size() - 1
	if world.Rank() == last {
		os.Exit(1)
	}
	requests := []*mpi.Request{mpi.Irecv(world, []int{0}, (world.Rank()+1)%last, 0)}
	for tag := range 100 {
		requests = append(requests, mpi.Irecv(world, []int{0}, last, tag))
	}
	return mpi.WaitAll(ctx, requests...)
}

// spin has two ranks poll for each other without a pause, one by Iprobe and one by Test.
func spin(_ context.Context, world *mpi.Comm) error {
	fmt.Println(os.Getpid())
	for world.Rank() == 0 {
		world.Iprobe(1, 7)
	}
	for request := mpi.Irecv(world, []int{0}, 0, 7); ; {
		request.Test()
	}
}
