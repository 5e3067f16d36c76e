package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

const chaosSteps = 12

// A history says who took part in each step that has worked.
type history struct {
	Steps int
	// Members are bit masks of world ranks, and Incarnations the sums of those ranks' incarnations.
	Members, Incarnations [chaosSteps]int
}

// chaos repeats each step until the living agree that it worked, and repairs, shrinks and grows its world
// on the way. It prints the history, which every survivor must tell alike.
func chaos(ctx context.Context, first *mpi.Comm) error {
	var past history
	check := func(err error) {
		if err != nil {
			giveUp(first, past.Steps, err)
		}
	}
	world := first
	moveTo := func(next *mpi.Comm) {
		if world != first {
			world.Free()
		}
		world = next
	}
	faults.reach(afterInit)
	for incarnations := unknown; past.Steps < chaosSteps; {
		var members int
		var failure error
		if incarnations == unknown {
			incarnations, failure = catchUp(ctx, world, &past)
		}
		if failure == nil {
			faults.beginStep(past.Steps)
			// What a dead incarnation has sent fits no later try.
			members, failure = chaosStep(ctx, world, rand.New(rand.NewPCG(faults.seed, uint64(1+past.Steps+incarnations*chaosSteps))))
		}
		if failure == nil {
			if faults.holds(past.Steps) {
				faults.reach(inGrow)
			}
			var grown *mpi.Comm
			if grown, failure = world.Grow(ctx); failure == nil && grown != world {
				check(keepsRanks(world, grown))
				moveTo(grown)
				incarnations = unknown
				continue
			}
		}
		if errors.Is(failure, mpi.ErrRankFailed) || errors.Is(failure, mpi.ErrRevoked) {
			world.Revoke()
		} else {
			check(failure)
		}
		worked, err := world.Agree(ctx, failure == nil)
		check(err)
		switch {
		case worked:
			check(failure)
			past.Members[past.Steps], past.Incarnations[past.Steps] = members, incarnations
			past.Steps++
		case len(world.Failed()) == 0:
			check(fmt.Errorf("the step failed though nobody died: %v", failure))
		default:
			next, err := repairOrShrink(ctx, world)
			check(err)
			moveTo(next)
			incarnations = unknown
		}
	}
	var last []int
	for rank := range world.Size() {
		last = append(last, world.WorldRank(rank))
	}
	fmt.Printf("rank %d of %v tells %v\n", faults.rank, last, past)
	faults.reach(inFinalize)
	check(first.Finalize(ctx))
	return nil
}

const unknown = -1

// catchUp gives the history to the newcomers, and checks it among the others. It returns the sum of the incarnations.
func catchUp(ctx context.Context, world *mpi.Comm, past *history) (incarnations int, err error) {
	type state struct {
		Past              history
		Rank, Incarnation int
	}
	all := make([]state, world.Size())
	if err := mpi.Allgather(ctx, world, []state{{*past, faults.rank, faults.incarnation}}, all); err != nil {
		return unknown, err
	}
	for rank, s := range all {
		switch {
		case s.Rank != world.WorldRank(rank):
			return unknown, fmt.Errorf("world rank %d calls itself %d", world.WorldRank(rank), s.Rank)
		case s.Past.Steps == 0 && faults.isNewcomer(s.Rank, s.Incarnation):
		case past.Steps == 0 && world.Newcomer():
			*past = s.Past
		case s.Past != *past:
			return unknown, fmt.Errorf("the job has split: rank %d tells %v, and this one %v", s.Rank, s.Past, *past)
		}
		incarnations += s.Incarnation
	}
	return incarnations, nil
}

// repairOrShrink does not try Repair if $SHRINK is set.
func repairOrShrink(ctx context.Context, world *mpi.Comm) (*mpi.Comm, error) {
	faults.reach(inRepair)
	if os.Getenv("SHRINK") == "" {
		switch next, err := world.Repair(ctx); {
		case err == nil:
			return next, keepsRanks(world, next)
		case !errors.Is(err, mpi.ErrRankFailed):
			return nil, err
		}
	}
	next, err := world.Shrink(ctx)
	if err == nil && next.Size() >= world.Size() {
		err = errors.New("Shrink has kept a rank that was known to be dead")
	}
	return next, err
}

func keepsRanks(old, next *mpi.Comm) error {
	for rank := range old.Size() {
		if next.Rank() != old.Rank() || rank >= next.Size() || next.WorldRank(rank) != old.WorldRank(rank) {
			return fmt.Errorf("the new world does not keep rank %d in its place", rank)
		}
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
