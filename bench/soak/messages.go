package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/mpi"
)

// ring passes one message of up to 8 MiB along, with blocking calls.
func (r *round) ring(ctx context.Context) error {
	m := r.message(23)
	source, dest := r.neighbours()
	in := make([]byte, m.length)
	status, err := mpi.Sendrecv(ctx, r.comm, m.from(r.rank), dest, 0, in, source, 0)
	if err != nil {
		return err
	}
	if err := m.check(in[:status.Count], source); err != nil {
		return err
	}
	send := mpi.Send[byte]
	if r.plan.IntN(2) == 0 {
		send = mpi.Ssend[byte]
	}
	clear(in)
	back := mpi.Irecv(r.comm, in, dest, 0)
	if err := errors.Join(send(ctx, r.comm, m.from(r.rank), source, 0), mpi.WaitAll(ctx, back)); err != nil {
		return err
	}
	return m.check(in, dest)
}

func (r *round) sendAll(list []message, dest int) (sends []*mpi.Request) {
	for tag, m := range list {
		sends = append(sends, mpi.Isend(r.comm, m.from(r.rank), dest, tag))
	}
	return sends
}

// posted has receives wait for their messages, in the opposite order.
func (r *round) posted(ctx context.Context) error {
	list := r.messages(64, 19)
	source, dest := r.neighbours()
	in := make([][]byte, len(list))
	var requests []*mpi.Request
	for tag, m := range slices.Backward(list) {
		in[tag] = make([]byte, m.length)
		requests = append(requests, mpi.Irecv(r.comm, in[tag], source, tag))
	}
	if err := r.comm.Barrier(ctx); err != nil {
		return err
	}
	err := mpi.WaitAll(ctx, append(requests, r.sendAll(list, dest)...)...)
	for tag, m := range list {
		err = errors.Join(err, m.check(in[tag], source))
	}
	return err
}

// unexpected has messages from every rank wait for wildcards, which must keep each sender's order.
func (r *round) unexpected(ctx context.Context) error {
	list := r.messages(32, 18)
	var sends []*mpi.Request
	for dest := range r.size {
		sends = append(sends, r.sendAll(list, dest)...)
	}
	if err := r.comm.Barrier(ctx); err != nil {
		return err
	}
	next := make([]int, r.size)
	for range sends {
		in, status, err := mpi.RecvAlloc[byte](ctx, r.comm, mpi.AnySource, mpi.AnyTag)
		if err != nil {
			return err
		}
		if err := expect("the tag", status.Tag, next[status.Source]); err != nil {
			return err
		}
		if err := list[status.Tag].check(in, status.Source); err != nil {
			return err
		}
		next[status.Source]++
	}
	// Without the barrier, a wildcard could take a message of the next activity.
	return errors.Join(mpi.WaitAll(ctx, sends...), r.comm.Barrier(ctx))
}

// cancelled withdraws receives that nothing matches. Their tags seldom repeat.
func (r *round) cancelled(ctx context.Context) error {
	source, _ := r.neighbours()
	unusedTag := func() int { return 1<<20 + r.plan.IntN(1<<30) }
	for _, from := range slices.Repeat([]int{source, mpi.AnySource}, 16) {
		if !mpi.Irecv(r.comm, make([]byte, 64), from, unusedTag()).Cancel() {
			return errors.New("a receive that nothing matches could not be cancelled")
		}
	}
	brief, cancel := context.WithTimeout(ctx, time.Millisecond)
	defer cancel()
	if _, err := mpi.Recv(brief, r.comm, make([]byte, 64), source, unusedTag()); !errors.Is(err, context.DeadlineExceeded) {
		return errors.Join(errors.New("a receive that nothing matches did not time out"), err)
	}
	return nil
}

func (r *round) values(ctx context.Context) error {
	type record struct {
		Sender int
		Parts  map[string][]byte
	}
	m := r.message(13) // short enough to need no receive
	source, dest := r.neighbours()
	if err := mpi.SendValue(ctx, r.comm, record{r.rank, map[string][]byte{"body": m.from(r.rank)}}, dest, 0); err != nil {
		return err
	}
	got, _, err := mpi.RecvValue[record](ctx, r.comm, source, 0)
	if err != nil {
		return err
	}
	return errors.Join(expect("the sender", got.Sender, source), m.check(got.Parts["body"], source))
}

// active sends to a handler that may not be there yet, under an id that seldom repeats.
func (r *round) active(ctx context.Context) error {
	list, id := r.messages(32, 18), r.plan.IntN(1<<30)
	source, dest := r.neighbours()
	results := make(chan error, len(list))
	handled := 0
	r.comm.Handle(id, func(from int, payload []byte) {
		m := list[handled%len(list)]
		handled++
		results <- errors.Join(expect("the source", from, source), m.check(payload, source))
	})
	defer r.comm.Handle(id, nil)
	for _, m := range list {
		if err := r.comm.SendActive(ctx, m.from(r.rank), dest, id); err != nil {
			return err
		}
	}
	if err := errors.Join(r.comm.FlushActive(ctx), r.comm.Barrier(ctx)); err != nil {
		return err
	}
	if len(results) != len(list) {
		return fmt.Errorf("%d of %d were handled after the flush", len(results), len(list))
	}
	var err error
	for range list {
		err = errors.Join(err, <-results)
	}
	return err
}
