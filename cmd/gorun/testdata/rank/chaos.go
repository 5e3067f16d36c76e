package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

const chaosSteps = 12

// scheduleDeath has the seed choose up to all but one of the ranks, and for each
// a step and a delay after it. Step -1 is before Init, and the last is Finalize.
func scheduleDeath(step int) {
	seed, _ := strconv.ParseUint(os.Args[2], 10, 64)
	rank, _ := strconv.Atoi(os.Getenv("GORUN_RANK"))
	size, _ := strconv.Atoi(os.Getenv("GORUN_SIZE"))
	random := rand.New(rand.NewPCG(seed, 0))
	fatal := 0
	for i, victim := range random.Perm(size)[:1+random.IntN(size-1)] {
		if i == 0 || random.IntN(2) == 0 { // the others die in the wake of the one before
			fatal = random.IntN(chaosSteps+2) - 1
		}
		delay := time.Duration(random.Int64N(1 << (10 + random.IntN(14))))
		if victim == rank && fatal == step {
			go func() {
				for began := time.Now(); time.Since(began) < delay; { // a timer is too coarse
				}
				syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}()
		}
	}
}

// chaos repeats each step until the living agree that it worked. It prints who
// took part in each, which every survivor must tell alike.
func chaos(ctx context.Context, world *mpi.Comm) error {
	seed, _ := strconv.ParseUint(os.Args[2], 10, 64)
	comm, history := world, []int{}
	for step := range chaosSteps {
		scheduleDeath(step)
		var members int
		var last, err error
		comm, err = untilDone(ctx, comm, func(comm *mpi.Comm) error {
			members, last = chaosStep(ctx, comm, rand.New(rand.NewPCG(seed, uint64(step+1))))
			if last != nil && !errors.Is(last, mpi.ErrRankFailed) && !errors.Is(last, mpi.ErrRevoked) {
				giveUp(world, step, last)
			}
			return last
		})
		if err != nil || last != nil {
			giveUp(world, step, fmt.Errorf("the loop gave %v, after %v", err, last))
		}
		history = append(history, members)
	}
	fmt.Println(history)
	scheduleDeath(chaosSteps)
	if err := world.Finalize(ctx); err != nil {
		giveUp(world, chaosSteps, err)
	}
	return nil
}

// giveUp ends the whole job, which would outlive a mere error.
func giveUp(world *mpi.Comm, step int, err error) {
	fmt.Fprintf(os.Stderr, "WRONG: rank %d, step %d: %v\n", world.Rank(), step, err)
	world.Abort(99)
	os.Exit(99)
}

// chaosStep checks every element that it gets, and returns the ranks of c as a bit mask.
func chaosStep(ctx context.Context, c *mpi.Comm, random *rand.Rand) (members int, err error) {
	n, me := c.Size(), c.Rank()
	length, salt := 1+random.IntN(1<<random.IntN(17)), 1+random.IntN(1000)
	block := func(factor int) []int {
		b := make([]int, length)
		for i := range b {
			b[i] = factor * (salt + i)
		}
		return b
	}
	bit := func(rank int) int { return 1 << c.WorldRank(rank) }
	var everyone []int
	for rank := range n {
		members, everyone = members|bit(rank), append(everyone, block(bit(rank))...)
	}

	next, previous, got := (me+1)%n, (me+n-1)%n, make([]int, length)
	if _, err := mpi.Sendrecv(ctx, c, block(bit(me)), next, 0, got, previous, 0); err != nil {
		return 0, err
	}
	if !slices.Equal(got, block(bit(previous))) {
		return 0, errors.New("a message was garbled")
	}

	want, kind, root := got, random.IntN(5), random.IntN(n)
	switch kind {
	case 0:
		want, err = block(members), mpi.Allreduce(ctx, c, block(bit(me)), got, mpi.Sum)
	case 1:
		got, want = block(bit(me)), block(bit(root))
		err = mpi.Bcast(ctx, c, got, root)
	case 2:
		got, want = make([]int, n*length), everyone
		err = mpi.Allgather(ctx, c, block(bit(me)), got)
	case 3:
		got, want = make([]int, n*length), everyone
		err = mpi.Alltoall(ctx, c, slices.Repeat(block(bit(me)), n), got)
	case 4:
		err = c.Barrier(ctx)
	}
	if err == nil && !slices.Equal(got, want) {
		err = fmt.Errorf("collective %d of %d elements gave a wrong result", kind, length)
	}
	return members, err
}
