package mpi_test

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/mpi"
)

// The ranks count the last digits of some squares. Each digit has one owner, whose handler keeps its count.
func ExampleMailbox() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		var counts [10]int
		digits, err := mpi.NewMailbox(ctx, world, func(_ *mpi.Mailbox[int], _ int, batch []int) {
			for _, digit := range batch {
				counts[digit]++
			}
		})
		if err != nil {
			return err
		}
		for n := world.Rank(); n < 1000; n += world.Size() {
			digit := n * n % 10
			if err := digits.Post(ctx, digit, digit%world.Size()); err != nil {
				return err
			}
		}
		if err := digits.Quiesce(ctx); err != nil {
			return err
		}
		fmt.Println(counts)
		return digits.Free(ctx)
	})
	// Output: [100 200 0 0 200 100 200 0 0 200]
}

// A message goes round the ranks, and loses a byte at each. No rank needs to know where it ends.
func ExampleComm_Quiesce() {
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		const id = 1
		next := (world.Rank() + 1) % world.Size()
		world.Handle(id, func(_ int, payload []byte) {
			if fmt.Println(string(payload)); len(payload) > 1 {
				if err := world.SendActive(ctx, payload[1:], next, id); err != nil {
					fmt.Println(err)
				}
			}
		})
		if err := world.SendActive(ctx, []byte("abc"), next, id); err != nil {
			return err
		}
		err := world.Quiesce(ctx)
		fmt.Println("quiet")
		return err
	})
	// Output:
	// abc
	// bc
	// c
	// quiet
}
