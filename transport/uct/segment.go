package uct

import "context"

// A Sharer is an Interface with memory that the peers it reaches can map. Unlike
// the rest of an interface, its methods are safe for concurrent use, may block,
// and need no Progress on either side.
type Sharer interface {
	// Allocate makes a zeroed segment of size bytes.
	Allocate(size int) (Segment, error)
	// Attach maps the segment whose Key is key. It fails if the owner has closed
	// the segment or its interface, or has another Config.Key.
	Attach(ctx context.Context, key []byte) (Segment, error)
}

// A Segment is one mapping of shared memory. It outlives its interface.
type Segment interface {
	// Bytes is the memory, which starts on a page boundary. It is valid until Close.
	Bytes() []byte
	// Key is what a peer passes to Attach.
	Key() []byte
	// Close unmaps the memory here. Other mappings of it stay valid.
	Close() error
	// Retire is Close that leaves zero pages at the address, so that a late access does no
	// harm. They stay while the Segment is reachable, which a slice of Bytes does not make it.
	Retire() error
}
