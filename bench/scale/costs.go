package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// A load is work whose cost for each item should not depend on how many there are.
type load struct {
	item  string
	usual int
	// prepare returns one pass over that many items. Ranks 0 and 1 run it.
	prepare func(pair *mpi.Comm, items int) pass
}

type pass func(context.Context) error

var loads = []load{
	{"posted receive", 1000, posted},
	{"unexpected message", 1000, unexpected},
	{"communicator", 100, communicators},
	{"KiB of a message", 1024, roundTrip},
}

// posted matches each message with the receive that was posted last.
func posted(pair *mpi.Comm, items int) pass {
	word, receives := make([]int64, items), make([]*mpi.Request, items)
	return func(ctx context.Context) error {
		if pair.Rank() == 0 {
			for tag := range receives {
				receives[tag] = mpi.Irecv(pair, word[tag:tag+1], 1, tag)
			}
			return errors.Join(pair.Barrier(ctx), mpi.WaitAll(ctx, receives...))
		}
		err := pair.Barrier(ctx)
		for tag := items - 1; tag >= 0 && err == nil; tag-- {
			err = mpi.Send(ctx, pair, word[:1], 0, tag)
		}
		return err
	}
}

// unexpected matches each receive with the message that came last.
func unexpected(pair *mpi.Comm, items int) pass {
	word := make([]int64, 1)
	return func(ctx context.Context) (err error) {
		for i := 0; i < items && err == nil; i++ {
			if pair.Rank() == 0 {
				_, err = mpi.Recv(ctx, pair, word, 1, items-1-i)
			} else {
				err = mpi.Send(ctx, pair, word, 0, i)
			}
		}
		return err
	}
}

// communicators makes them all, and then uses and frees each.
func communicators(pair *mpi.Comm, items int) pass {
	dups := make([]*mpi.Comm, items)
	return func(ctx context.Context) (err error) {
		for i := range dups {
			if dups[i], err = pair.Dup(ctx); err != nil {
				return err
			}
		}
		for _, dup := range dups {
			err = errors.Join(err, dup.Barrier(ctx))
			dup.Free()
		}
		return err
	}
}

func roundTrip(pair *mpi.Comm, kibibytes int) pass {
	message := make([]byte, kibibytes<<10)
	return func(ctx context.Context) error {
		return errors.Join(mpi.Bcast(ctx, pair, message, 0), mpi.Bcast(ctx, pair, message, 1))
	}
}

func allreduces(group *mpi.Comm, _ int) pass {
	word := make([]int64, 1)
	return func(ctx context.Context) error { return mpi.Allreduce(ctx, group, word, word, mpi.Sum) }
}

// reportCosts prints what an item of each load costs, among the usual number and among ten times as many.
func reportCosts(ctx context.Context, world *mpi.Comm, loads []load, out io.Writer) error {
	fmt.Fprintf(out, "%-22s %8s %10s %10s %6s\n", "ns for each", "among", "usual", "10 times", "ratio")
	for _, l := range loads {
		if err := l.report(ctx, world, 2, 2, out); err != nil {
			return err
		}
	}
	few := world.Size() / 10
	if few < 2 {
		fmt.Fprintln(out, "the cost of a rank needs 20 ranks or more")
		return nil
	}
	return load{"rank of an Allreduce", few, allreduces}.report(ctx, world, few, 10*few, out)
}

func (l load) report(ctx context.Context, world *mpi.Comm, usualRanks, tenfoldRanks int, out io.Writer) error {
	usual, err := l.cost(ctx, world, usualRanks, l.usual)
	if err != nil {
		return err
	}
	tenfold, err := l.cost(ctx, world, tenfoldRanks, 10*l.usual)
	if err == nil {
		fmt.Fprintf(out, "%-22s %8d %10.1f %10.1f %6.2f\n", l.item, l.usual, usual, tenfold, tenfold/usual)
	}
	return err
}

// cost returns the nanoseconds for each item in the median pass. The first ranks work, and the rest wait.
func (l load) cost(ctx context.Context, world *mpi.Comm, ranks, items int) (float64, error) {
	const passes = 21
	color := mpi.Undefined
	if world.Rank() < ranks {
		color = 0
	}
	group, err := world.Split(ctx, color, 0)
	if err != nil {
		return 0, err
	}
	times := make([]time.Duration, passes)
	if group != nil {
		defer group.Free()
		run := l.prepare(group, items)
		if ranks < world.Size() {
			time.Sleep(100 * time.Millisecond) // for the rest to fall asleep
		}
		for i := range times {
			start := time.Now()
			// The barrier keeps a sender from running ahead into the next pass.
			if err := errors.Join(run(ctx), group.Barrier(ctx)); err != nil {
				return 0, err
			}
			times[i] = time.Since(start)
		}
	}
	slices.Sort(times)
	return float64(times[passes/2]) / float64(items), world.Barrier(ctx)
}
