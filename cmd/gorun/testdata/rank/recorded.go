package main

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

func compute(d time.Duration) {
	for began := time.Now(); time.Since(began) < d; {
	}
}

// overlap has rank 0 compute while another of its goroutines receives. Rank 1 receives
// on another goroutine too, but only waits for that. Rank 2 sleeps, and then sends to both.
func overlap(ctx context.Context, world *mpi.Comm) (err error) {
	const work = 500 * time.Millisecond
	if world.Rank() == 2 {
		time.Sleep(work)
		return errors.Join(mpi.Send(ctx, world, []int{0}, 0, 0), mpi.Send(ctx, world, []int{0}, 1, 0))
	}
	var listener sync.WaitGroup
	listener.Go(func() { _, err = mpi.Recv(ctx, world, []int{0}, 2, 0) })
	if world.Rank() == 0 {
		compute(work)
	}
	listener.Wait()
	return err
}

// compound makes, once each, the calls that are made of others.
func compound(ctx context.Context, world *mpi.Comm) error {
	var errs []error
	check := func(_ any, err error) { errs = append(errs, err) }
	peer, array := 1-world.Rank(), make([]int, 2)
	check(mpi.BcastValue(ctx, world, "text", 0))
	check(mpi.GatherValue(ctx, world, "text", 0))
	check(mpi.AllgatherValue(ctx, world, "text"))
	check(mpi.ScatterValue(ctx, world, []string{"a", "b"}, 0))
	check(mpi.SendrecvBlock(ctx, world, array, mpi.Array(2), peer, 0, mpi.Array(2), peer, 0))
	check(nil, mpi.AllreduceHalf[mpi.Float16](ctx, world, nil, nil))
	check(world.Dup(ctx))
	check(world.Split(ctx, 0, 0))
	check(world.SplitHost(ctx))
	check(world.Agree(ctx, true))
	check(world.Shrink(ctx))
	grid, err := world.Cart(ctx, []int{2}, []bool{true})
	check(nil, err)
	check(grid.Sub(ctx, []bool{true}))
	w, err := mpi.NewWindow[int](ctx, world, 2)
	return errors.Join(append(errs, err, w.Lock(ctx, peer), w.Put(ctx, array, peer, 0), w.Unlock(ctx, peer), w.Fence(ctx), w.Free(ctx))...)
}

// pingpong sends 100 messages each way, and then keeps three requests over a pause. It collects a fourth by its channel.
func pingpong(ctx context.Context, world *mpi.Comm) error {
	peer, buf := 1-world.Rank(), []int{0}
	for turn := range 200 {
		var err error
		if turn%2 == world.Rank() {
			err = mpi.Send(ctx, world, buf, peer, 0)
		} else {
			_, err = mpi.Recv(ctx, world, buf, peer, 0)
		}
		if err != nil {
			return err
		}
	}
	selected := mpi.Irecv(world, []int{0}, peer, 1)
	requests := []*mpi.Request{mpi.Irecv(world, []int{0}, peer, 2), mpi.Isend(world, buf, peer, 2), world.Ibarrier()}
	if err := mpi.Ssend(ctx, world, buf, peer, 1); err != nil {
		return err
	}
	<-selected.Done()
	<-requests[0].Done()
	time.Sleep(50 * time.Millisecond)
	return mpi.WaitAll(ctx, requests...)
}

// cancelled has rank 0 make a Send and a Sendrecv whose messages never arrive, and then an Ssend.
func cancelled(ctx context.Context, world *mpi.Comm) error {
	buf := []int{0}
	if world.Rank() == 1 {
		_, err := mpi.Recv(ctx, world, buf, 0, 0)
		return err
	}
	over, cancel := context.WithCancel(ctx)
	cancel()
	mpi.Send(over, world, buf, 1, 0)
	mpi.Sendrecv(over, world, buf, 1, 0, []int{0}, 1, 0)
	return mpi.Ssend(ctx, world, buf, 1, 0)
}

// neighbours makes each of the calls among neighbours once.
func neighbours(ctx context.Context, world *mpi.Comm) error {
	peer := 1 - world.Rank()
	_, exchangeErr := mpi.Exchange(ctx, world, map[int][]int{peer: {1}})
	_, subsetErr := world.Subset(ctx, []int{1, 0})
	graph, err := world.Graph(ctx, []int{peer})
	return errors.Join(exchangeErr, subsetErr, err, mpi.NeighborAlltoallv(ctx, graph, [][]int{{1}}, [][]int{nil}))
}

// file saves an array at $ARRAY, and loads it.
func file(ctx context.Context, world *mpi.Comm) error {
	path, array, column := os.Getenv("ARRAY"), []int{1, 2}, mpi.Array(2, 2).Face(1, world.Rank())
	return errors.Join(mpi.SaveArray(ctx, world, path, array, mpi.Array(2), column), mpi.LoadArray(ctx, world, path, array, mpi.Array(2), column))
}
