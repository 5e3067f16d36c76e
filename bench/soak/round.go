package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// A round is one rank's part in a stretch of traffic on one communicator.
type round struct {
	comm       *mpi.Comm
	rank, size int
	plan       *rand.Rand // gives every rank the same numbers, so all must draw alike
}

// An activity is collective, checks all that it receives, and leaves nothing in flight.
type activity struct {
	name string
	run  func(*round, context.Context) error
}

var (
	traffic = []activity{
		{"ring", (*round).ring},
		{"posted receives", (*round).posted},
		{"unexpected messages", (*round).unexpected},
		{"cancelled receives", (*round).cancelled},
		{"values", (*round).values},
		{"active messages", (*round).active},
		{"collectives", (*round).collectives},
		{"non-blocking collectives", (*round).overlapped},
		{"window", (*round).window},
		{"pause", (*round).pause},
	}
	// settings run traffic on communicators that they make and free.
	settings = []activity{
		{"split", (*round).split},
		{"goroutines", (*round).concurrent},
	}
)

func newRound(comm *mpi.Comm, seed, number uint64) *round {
	return &round{comm, comm.Rank(), comm.Size(), rand.New(rand.NewPCG(seed, number))}
}

func runRound(ctx context.Context, world *mpi.Comm, seed, number uint64) error {
	ctx, cancel := context.WithTimeout(ctx, roundLimit)
	defer cancel()
	r := newRound(world, seed, number)
	if err := r.run(ctx, traffic, 4); err != nil {
		return err
	}
	return r.run(ctx, settings, 1)
}

func (r *round) run(ctx context.Context, choices []activity, count int) error {
	for range count {
		a := choices[r.plan.IntN(len(choices))]
		if err := a.run(r, ctx); err != nil {
			return fmt.Errorf("%s: %w", a.name, err)
		}
	}
	return nil
}

func (r *round) split(ctx context.Context) error {
	part, err := r.comm.Split(ctx, (r.rank+r.plan.IntN(2))/2%2, -r.rank)
	if err != nil {
		return err
	}
	defer part.Free()
	return newRound(part, r.plan.Uint64(), 0).run(ctx, traffic, 2)
}

func (r *round) concurrent(ctx context.Context) error {
	var group sync.WaitGroup
	errs := make([]error, 3)
	for i := range errs {
		dup, err := r.comm.Dup(ctx)
		if errs[i] = err; err != nil {
			break
		}
		own := newRound(dup, r.plan.Uint64(), 0)
		group.Go(func() {
			defer dup.Free()
			if errs[i] = own.run(ctx, traffic, 2); errs[i] != nil {
				dup.Revoke() // or the other ranks would wait for this one
			}
		})
	}
	group.Wait()
	return errors.Join(errs...)
}

// pause makes one rank late, so that the others go to sleep and must be woken.
func (r *round) pause(ctx context.Context) error {
	if late, by := r.plan.IntN(r.size), r.plan.IntN(20); late == r.rank {
		time.Sleep(time.Duration(by) * time.Millisecond)
	}
	return r.comm.Barrier(ctx)
}

// neighbours draws a distance, and returns the ranks that far before and after this one.
func (r *round) neighbours() (source, dest int) {
	steps := r.plan.IntN(r.size)
	return (r.rank + r.size - steps) % r.size, (r.rank + steps) % r.size
}

// A message has a length and, for each sender, contents that any rank can work out.
type message struct {
	length int
	salt   byte
}

// message draws one of under 2^bits bytes. Each order of magnitude is as likely as the next.
func (r *round) message(bits int) message {
	return message{r.plan.IntN(1 << r.plan.IntN(bits+1)), byte(r.plan.Uint32())}
}

func (r *round) messages(most, bits int) []message {
	list := make([]message, 1+r.plan.IntN(most))
	for i := range list {
		list[i] = r.message(bits)
	}
	return list
}

func (m message) from(sender int) []byte {
	const period = 251 // a prime, so that a piece in the wrong place shows
	data := make([]byte, m.length)
	for i := range min(period, m.length) {
		data[i] = m.salt + byte(i*(2*sender+1)+sender)
	}
	for filled := period; filled < m.length; filled *= 2 {
		copy(data[filled:], data[:filled])
	}
	return data
}

func (m message) check(got []byte, sender int) error {
	if !bytes.Equal(got, m.from(sender)) {
		return fmt.Errorf("the %d bytes from rank %d are not the %d that it sent", len(got), sender, m.length)
	}
	return nil
}

func expect[T comparable](what string, got, want T) error {
	if got != want {
		return fmt.Errorf("%s is %v, not %v", what, got, want)
	}
	return nil
}
