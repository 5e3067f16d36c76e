// Package buffered implements MPI's buffered mode, in which a send goes on from a copy.
//
// The copies lie in Go's heap, and the program's buffer only says how much they may take. So nothing is
// lost to headers or gaps, and whatever fits in the standard's model of that buffer fits here.
package buffered

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Unlimited is the capacity of a buffer that is never full.
const Unlimited = math.MaxInt

// A Buffer accounts for the messages that have not left yet.
type Buffer struct {
	Capacity int

	mu    sync.Mutex // guards what follows
	sends []send
	used  int
	// kept is how many sends the last sweep left.
	kept int
	// failure is that of the first send that has failed.
	failure error
}

type send struct {
	request *engine.Request
	size    int
}

// A FullError says that a message has found no room.
type FullError struct{ Size, Used, Capacity int }

func (e *FullError) Error() string {
	return fmt.Sprintf("the message has %d bytes, but the attached buffer holds %d, of which earlier messages still take %d", e.Size, e.Capacity, e.Used)
}

// Send starts to send a copy of a block. It never waits.
func (b *Buffer) Send(c *core.Comm, to *core.Target, block *core.Block) error {
	cursor := block.Cursor()
	size := cursor.Len()
	if b.reserve(size) != nil {
		// The program may know that a message was received, while the word of that is still to be read here.
		for _, r := range b.Pending() {
			_, _, _ = r.Test()
		}
		if err := b.reserve(size); err != nil {
			return err
		}
	}
	packed := make([]byte, size)
	cursor.Pack(packed)
	r := c.Isend(to, core.Buffer{Bytes: packed, Type: block.Type, Count: block.Count, Unit: block.Unit})
	_, done, err := r.Test() // nobody will wait for it, so it must not be held back for a batch
	core.MarkReturned(err)
	b.mu.Lock()
	defer b.mu.Unlock()
	if done {
		b.used -= size
	} else {
		b.sends = append(b.sends, send{r, size})
	}
	return err
}

func (b *Buffer) reserve(size int) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if size > b.Capacity-b.used || len(b.sends) > 2*b.kept {
		b.sweepLocked()
	}
	if size > b.Capacity-b.used {
		return &FullError{size, b.used, b.Capacity}
	}
	b.used += size
	return nil
}

// sweepLocked forgets the sends that are done.
func (b *Buffer) sweepLocked() {
	b.sends = slices.DeleteFunc(b.sends, func(s send) bool {
		_, done, err := s.request.Peek()
		if done {
			b.used, b.failure = b.used-s.size, cmp.Or(b.failure, err)
		}
		return done
	})
	b.kept = len(b.sends)
}

// Pending returns the sends that a flush must wait for.
func (b *Buffer) Pending() (requests []*engine.Request) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sweepLocked()
	for _, s := range b.sends {
		requests = append(requests, s.request)
	}
	return requests
}

// TakeFailure returns the error of the first send that has failed since it was last called, or nil.
func (b *Buffer) TakeFailure() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.sweepLocked()
	err, b.failure = b.failure, nil
	return err
}
