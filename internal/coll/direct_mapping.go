package coll

import (
	"context"
	"encoding/binary"

	"github.com/gorun-mpi/gorun/internal/arena"
)

// The ranks post what maps their arenas: | worker 8 | the source's key | the target's key |. A key begins with its length.
const (
	keyField = 256
	keysSize = 8 + 2*keyField
)

func (r *directRank) locations() [2]arena.Location {
	return [...]arena.Location{r.sourceAt, r.targetAt}
}

// unmapped has a bit for each arena that the rank's offer names for the first time.
func (r *directRank) unmapped() (arenas uint64) {
	for _, at := range r.locations() {
		if !at.IsZero() {
			arenas |= 1 << at.Arena()
		}
	}
	return arenas &^ r.mapped
}

// mapArenas reports whether every rank has mapped all that the offers name. If some arena is new, that takes two steps.
func (t *Team) mapArenas() bool {
	d := &t.direct
	isNew := false
	for rank := range d.ranks {
		isNew = isNew || d.ranks[rank].unmapped() != 0
	}
	if !isNew {
		return true
	}
	if t.postKeys(); !t.step() {
		return false
	}
	attached := t.attachArenas()
	if t.segment.Next(1)[0] = byteOf(attached); !t.step() {
		return false
	}
	for rank := range d.ranks {
		d.ranks[rank].mapped |= d.ranks[rank].unmapped()
		d.unmappable = d.unmappable || t.segment.Posted(rank, 1)[0] == 0
	}
	return !d.unmappable
}

func (t *Team) postKeys() {
	worker, next := t.hub.worker, t.segment.Next(keysSize)
	binary.LittleEndian.PutUint64(next, uint64(worker.ID()))
	for i, at := range t.direct.ranks[t.rank].locations() {
		if field := blockOf(next[8:], i, keyField); !at.IsZero() {
			field[0] = byte(copy(field[1:], worker.Heap().Key(at.Arena())))
		}
	}
}

func (t *Team) attachArenas() bool {
	// A peer that is stopped does not answer, and a revocation must end the wait for it.
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	go func() {
		select {
		case <-t.faulted:
			cancel()
		case <-ctx.Done():
		}
	}()
	for steps := 1; steps < t.size; steps++ {
		rank := t.all.ahead(steps)
		r, posted := &t.direct.ranks[rank], t.segment.Posted(rank, keysSize)
		r.peer = t.hub.worker.Heap().Peer(binary.LittleEndian.Uint64(posted))
		for i, at := range r.locations() {
			field := blockOf(posted[8:], i, keyField)
			if !at.IsZero() && r.peer.Attach(ctx, at.Arena(), field[1:1+int(field[0])]) != nil {
				return false
			}
		}
	}
	return true
}
