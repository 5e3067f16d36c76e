// Pool times an 8-byte Allreduce beside goroutines that compute, as a program with a pool of workers has them.
// The ranks take turns to arrive 200 µs late, so the others have begun to wait.
//
//	go build ./bench/pool && gorun -np 2 ./pool
//
// It prints the mean, since the cost lies in the few steps that wait for a P. It fails if a pool that takes every P
// makes a step over 1.5 times as long as one that leaves a P free.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

const (
	lateness = 200 * time.Microsecond
	target   = 1.5
	turns    = 4 // for each size of pool, so that a change in the machine touches all alike
)

func main() {
	each := flag.Duration("time", 1600*time.Millisecond, "how long each size of pool is timed for")
	flag.Parse()
	mpi.Main(func(ctx context.Context, world *mpi.Comm) error {
		procs := runtime.GOMAXPROCS(0)
		tallies := []tally{{workers: 0}, {workers: procs - 1}, {workers: procs}}
		if err := measure(ctx, world, tallies, *each); err != nil || world.Rank() != 0 {
			return err
		}
		return report(os.Stdout, tallies)
	})
}

// A tally is the steps that were taken beside so many workers on each rank.
type tally struct {
	workers, steps int
	took           time.Duration
}

func (t tally) mean() float64 { return t.took.Seconds() * 1e6 / float64(t.steps) }

func measure(ctx context.Context, world *mpi.Comm, tallies []tally, each time.Duration) error {
	for turn := range turns * len(tallies) {
		if err := tallies[turn%len(tallies)].add(ctx, world, each/turns); err != nil {
			return err
		}
	}
	return nil
}

// add takes steps until the time of some rank is up. The sum that each step makes says so.
func (t *tally) add(ctx context.Context, world *mpi.Comm, lasting time.Duration) error {
	defer startPool(t.workers)()
	if err := world.Barrier(ctx); err != nil {
		return err
	}
	began := time.Now()
	for over := []int64{0}; over[0] == 0; t.steps++ {
		if t.steps%world.Size() == world.Rank() {
			for start := time.Now(); time.Since(start) < lateness; {
				continue // a sleep would give up the P
			}
		}
		if time.Since(began) >= lasting {
			over[0] = 1
		}
		if err := mpi.Allreduce(ctx, world, over, over, mpi.Sum); err != nil {
			return err
		}
	}
	t.took += time.Since(began)
	return nil
}

// startPool starts goroutines that never yield, so only preemption takes their Ps away.
func startPool(workers int) (stop func()) {
	var stopped atomic.Bool
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for !stopped.Load() {
				continue
			}
		})
	}
	return func() {
		stopped.Store(true)
		running.Wait()
	}
}

// report prints a Markdown table of no pool, one that leaves a P free, and a full one.
func report(out io.Writer, tallies []tally) error {
	fmt.Fprint(out, "| computing goroutines on each rank | steps | mean, µs |\n| --- | --- | --- |\n")
	for i, name := range []string{"", ", one fewer than `GOMAXPROCS`", ", which is `GOMAXPROCS`"} {
		fmt.Fprintf(out, "| %d%s | %d | %.0f |\n", tallies[i].workers, name, tallies[i].steps, tallies[i].mean())
	}
	ratio := tallies[2].mean() / tallies[1].mean()
	fmt.Fprintf(out, "\nWith every P taken, a step is %.2f times as long as with one free. The target is %g.\n", ratio, target)
	if ratio > target {
		return fmt.Errorf("the target was missed: %.2f>%g", ratio, target)
	}
	return nil
}
