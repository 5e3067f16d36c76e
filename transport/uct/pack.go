package uct

// A Cursor is a payload that need not be contiguous. It hands out its bytes once, in order.
type Cursor interface {
	// Pack copies the next bytes to dst. Like copy, it stops at the shorter, and returns how many it copied.
	Pack(dst []byte) int
}

// A Packer is an Endpoint that lets a payload be packed in the transport's own memory, which saves a copy.
// Its interface declares [Attributes.MaxPack].
type Packer interface {
	// StreamFrom is [Endpoint.Stream] of a payload of 1 to MaxPack bytes. The source holds those from sent up to
	// size, and is asked for exactly those that are taken. Only StreamFrom can finish what it has begun.
	StreamFrom(id MessageID, header Header, source Cursor, size, sent int) (int, error)
}

// An Unpacker is a Receiver that can take a payload to places that are not contiguous. A transport that has a
// piece in its own memory may offer it before it asks for a Buffer, which saves a copy.
type Unpacker interface {
	// Unpack offers the announced payload's bytes from offset on, which are valid until it returns. It takes
	// them all, or else none and returns false.
	Unpack(offset int, piece []byte) bool
}
