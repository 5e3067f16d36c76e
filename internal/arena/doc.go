// Package arena is memory that the processes of one host can copy into and out of, with each other's leave.
// It knows no message and no transport.
//
// A [Heap] cuts its allocations from a few large shared segments, the arenas. A peer maps an arena once, and
// keeps it. Freeing gives the pages back to the kernel in every mapping at once, so it needs no peer's help.
//
// The owner opens a buffer to a peer by a [Grant], and sends it the grant's [Location]. The peer turns that into
// a [View]. Both then share one word, the gate, by which the owner takes the buffer back:
//
//   - A reader copies first, and then looks whether the gate is still open. So the owner never waits for it.
//   - A writer marks the gate while it copies. So an owner that has closed it knows when the last write has ended.
package arena

import "context"

// A Segment is one mapping of shared memory, as a transport makes it.
type Segment interface {
	Bytes() []byte
	Key() []byte
	Close() error
	Retire() error
}

// A Sharer makes and maps segments. Its calls may block.
type Sharer interface {
	Allocate(size int) (Segment, error)
	Attach(ctx context.Context, key []byte) (Segment, error)
}
