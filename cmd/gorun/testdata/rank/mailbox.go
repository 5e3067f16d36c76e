package main

import (
	"context"
	"errors"
	"slices"

	"github.com/gorun-mpi/gorun/mpi"
)

// mailbox makes Quiesce and each of a mailbox's calls once. Its handler also posts once.
func mailbox(ctx context.Context, world *mpi.Comm) error {
	var answered error
	m, err := mpi.NewMailbox(ctx, world, func(m *mpi.Mailbox[int64], source int, batch []int64) {
		if slices.Contains(batch, 1) { // the peer's answer may come before it
			answered = m.Post(ctx, 2, source)
		}
	})
	if err != nil {
		return err
	}
	if err := errors.Join(m.Post(ctx, 1, 1-world.Rank()), m.Quiesce(ctx), world.Quiesce(ctx), m.Free(ctx)); err != nil {
		return err
	}
	return answered
}
