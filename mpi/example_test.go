package mpi_test

import (
	"context"
	"fmt"
	"log"

	"github.com/gorun-mpi/gorun/mpi"
)

// Without a launcher a program is a world of one, as in all these examples. They work with any number of ranks.
func ExampleMain() {
	mpi.Main(func(_ context.Context, world *mpi.Comm) error {
		fmt.Println("rank", world.Rank(), "of", world.Size())
		return nil
	})
	// Output: rank 0 of 1
}

func ExampleInit() {
	ctx := context.Background()
	world, err := mpi.Init(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("ranks:", world.Size())
	if err := world.Finalize(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: ranks: 1
}

// Each rank passes a message to the next, in a ring.
func ExampleSend() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		const tag = 7
		if err := mpi.Send(ctx, world, []float64{1.5, 2.5}, (world.Rank()+1)%world.Size(), tag); err != nil {
			return err
		}
		buf := make([]float64, 8)
		status, err := mpi.Recv(ctx, world, buf, mpi.AnySource, tag)
		fmt.Println(buf[:status.Count], "from rank", status.Source)
		return err
	})
	// Output: [1.5 2.5] from rank 0
}

func ExampleSendValue() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		counts := map[string][]int{"go": {1, 2}}
		if err := mpi.SendValue(ctx, world, counts, (world.Rank()+1)%world.Size(), 0); err != nil {
			return err
		}
		got, _, err := mpi.RecvValue[map[string][]int](ctx, world, mpi.AnySource, 0)
		fmt.Println(got)
		return err
	})
	// Output: map[go:[1 2]]
}

// A halo exchange on a ring.
func ExampleWaitAll() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		left, right := (world.Rank()+world.Size()-1)%world.Size(), (world.Rank()+1)%world.Size()
		cells := []int{0, 1, 2, 3, 0}
		requests := []*mpi.Request{
			mpi.Irecv(world, cells[:1], left, 0), mpi.Isend(world, cells[3:4], right, 0),
			mpi.Irecv(world, cells[4:], right, 1), mpi.Isend(world, cells[1:2], left, 1),
		}
		// The inner cells could be worked on here.
		err := mpi.WaitAll(ctx, requests...)
		fmt.Println(cells)
		return err
	})
	// Output: [3 1 2 3 1]
}

func ExampleComm_Probe() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		sending := mpi.Isend(world, make([]int32, 100_000), (world.Rank()+1)%world.Size(), 3)
		status, err := world.Probe(ctx, mpi.AnySource, mpi.AnyTag)
		if err != nil {
			return err
		}
		fmt.Println(status.Count, "elements with tag", status.Tag)
		return mpi.WaitAll(ctx, sending, mpi.Irecv(world, make([]int32, status.Count), status.Source, status.Tag))
	})
	// Output: 100000 elements with tag 3
}

func ExampleComm_Handle() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		const greet = 1
		world.Handle(greet, func(source int, payload []byte) { fmt.Printf("rank %d says %s\n", source, payload) })
		if err := world.SendActive(ctx, []byte("hello"), 0, greet); err != nil {
			return err
		}
		return world.FlushActive(ctx)
	})
	// Output: rank 0 says hello
}

func ExampleAllreduce() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		x := []float64{1, float64(world.Rank())}
		err := mpi.Allreduce(ctx, world, x, x, mpi.Sum)
		fmt.Println(x[0], "ranks, whose numbers add up to", x[1])
		return err
	})
	// Output: 1 ranks, whose numbers add up to 0
}

func ExampleIallreduce() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		residual := []float64{0.25}
		request := mpi.Iallreduce(world, residual, residual, mpi.Max)
		// The reduction goes on while this rank computes.
		_, err := request.Wait(ctx)
		fmt.Println(residual)
		return err
	})
	// Output: [0.25]
}

func ExampleScatter() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		var all []int
		if world.Rank() == 0 {
			for i := range 3 * world.Size() {
				all = append(all, i+1)
			}
		}
		mine := make([]int, 3)
		if err := mpi.Scatter(ctx, world, all, mine, 0); err != nil {
			return err
		}
		mpi.Prod(mine, mine, mine)
		err := mpi.Gather(ctx, world, mine, all, 0)
		if world.Rank() == 0 {
			fmt.Println(all)
		}
		return err
	})
	// Output: [1 4 9]
}

// Nil entries are allocated to the length that was sent.
func ExampleAllgatherv() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		blocks := make([][]int, world.Size())
		err := mpi.Allgatherv(ctx, world, make([]int, world.Rank()+2), blocks)
		fmt.Println(blocks)
		return err
	})
	// Output: [[0 0]]
}

func ExampleBcastValue() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		var files []string
		if world.Rank() == 0 {
			files = []string{"a.csv", "b.csv"}
		}
		files, err := mpi.BcastValue(ctx, world, files, 0)
		fmt.Println(files)
		return err
	})
	// Output: [a.csv b.csv]
}

func ExampleComm_Split() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		row, err := world.Split(ctx, world.Rank()/4, world.Rank())
		if err != nil {
			return err
		}
		defer row.Free()
		fmt.Println("rank", row.Rank(), "of a row that starts at", row.WorldRank(0))
		return row.Barrier(ctx)
	})
	// Output: rank 0 of a row that starts at 0
}
