package main

import (
	"context"
	"errors"

	"github.com/gorun-mpi/gorun/mpi"
)

// A table counts keys in slots that are spread over all ranks. Any rank can use any
// slot, and its owner takes no part. A slot is two elements: a key, or 0, and a count.
type table struct {
	window       *mpi.Window[uint64]
	ranks, slots int // slots on each rank
}

var errFull = errors.New("the table is full; raise -slots")

func newTable(ctx context.Context, c *mpi.Comm, slots int) (*table, error) {
	window, err := mpi.NewWindow[uint64](ctx, c, 2*slots)
	return &table{window, c.Size(), slots}, err
}

// add counts one more of a key, which must not be 0.
func (t *table) add(ctx context.Context, key uint64) error {
	total := t.ranks * t.slots
	home := int(key * 0x9e3779b97f4a7c15 >> 33)
	for probe := range total {
		slot := (home + probe) % total
		rank, offset := slot/t.slots, 2*(slot%t.slots)
		found, err := t.window.CompareAndSwap(ctx, 0, key, rank, offset)
		if err != nil {
			return err
		}
		if found == 0 || found == key {
			return t.window.Accumulate(ctx, []uint64{1}, rank, offset+1)
		}
	}
	return errFull
}

// local returns the counts in this rank's slots.
func (t *table) local() map[uint64]uint64 {
	counts := map[uint64]uint64{}
	for slots := t.window.Local(); len(slots) > 0; slots = slots[2:] {
		if slots[0] != 0 {
			counts[slots[0]] = slots[1]
		}
	}
	return counts
}
