package uct

import (
	"fmt"

	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
)

// A Bell is where a driver sleeps until one of its interfaces has work, or
// another goroutine wants it awake. It is safe for concurrent use.
type Bell struct{ bell bell }

// NewBell makes a bell, which holds two descriptors until Close.
func NewBell() (*Bell, error) {
	b := new(Bell)
	if err := b.bell.open(); err != nil {
		return nil, fmt.Errorf("uct: making a bell: %w", fdlimit.Explain(err))
	}
	return b, nil
}

// Ring ends the current Sleep, or else the next one. After Close it does nothing.
func (b *Bell) Ring() { b.bell.ring() }

// Sleep waits until the bell rings or closes, or a watched descriptor is ready.
// It may also return for no reason. One goroutine sleeps at a time; others may
// use the interfaces meanwhile.
func (b *Bell) Sleep() { b.bell.sleep() }

// Watch makes the current or next Sleep end once fd is readable or, if asked,
// writable. A transport calls it in every [Interface.Arm].
func (b *Bell) Watch(fd int, writable bool) error { return b.bell.watch(fd, writable) }

// Unwatch withdraws a Watch. A transport calls it before it closes fd.
func (b *Bell) Unwatch(fd int) { b.bell.unwatch(fd) }

// Close wakes the sleeper and frees the descriptors. Later sleeps return at once.
func (b *Bell) Close() error { return b.bell.close() }
