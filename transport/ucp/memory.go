package ucp

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/rma"
)

// A Memory is some of this worker's memory, which peers that have its key may read and write.
type Memory rma.Memory

// RegisterMemory exposes a buffer of the caller's. For atomics it must be aligned to 8 bytes.
func (w *Worker) RegisterMemory(buffer []byte) (*Memory, error) {
	m, err := w.memory.Register(buffer)
	return (*Memory)(m), err
}

// AllocateMemory exposes size zeroed bytes. Peers on this host can map them, which
// makes their accesses far faster than to registered memory.
func (w *Worker) AllocateMemory(size int) (*Memory, error) {
	m, err := w.memory.Allocate(size)
	return (*Memory)(m), err
}

// Bytes returns the memory itself. Of allocated memory it returns nil after Close.
func (m *Memory) Bytes() []byte { return (*rma.Memory)(m).Bytes() }

// Key returns what a peer passes to [Endpoint.UnpackKey].
func (m *Memory) Key() []byte { return (*rma.Memory)(m).Key() }

// Close makes the key stale. A registered buffer is the caller's alone again. Allocated
// memory loses its contents, and a slice from [Memory.Bytes] must not be used again. An access
// through a [RemoteMemory] may come late, and does no harm.
func (m *Memory) Close() (err error) { return (*rma.Memory)(m).Close() }

// A Word is the type of the numbers in an atomic operation. Integers wrap, so signed and unsigned are alike.
type Word uint8

// The words.
const (
	Int8 Word = iota
	Int16
	Int32
	Int64
	Float32
	Float64
)

// Size returns the word's size in bytes, to which it must be aligned.
func (w Word) Size() int { return rma.Word(w).Size() }

// A RemoteMemory is a peer's [Memory]. The peer makes no call for an access to it.
// It is safe for concurrent use.
//
// Put and Add return once their buffer may be reused, and take effect by the next
// Flush, in any order. An error in them may also wait for that Flush.
type RemoteMemory rma.RemoteMemory

func (r *RemoteMemory) inner() *rma.RemoteMemory { return (*rma.RemoteMemory)(r) }

// UnpackKey gives access to the memory whose [Memory.Key] the peer sent. Memory that
// a worker on this host allocated is mapped, and then an access is a plain load or
// store. Any other is reached by an RDMA device, or else through active messages.
// UnpackKey may wait until the endpoint is connected.
func (ep *Endpoint) UnpackKey(ctx context.Context, packed []byte) (*RemoteMemory, error) {
	r, err := ep.worker.memory.Unpack(ctx, ep.inner, packed)
	return (*RemoteMemory)(r), err
}

// Size returns the length of the memory in bytes.
func (r *RemoteMemory) Size() int { return r.inner().Size() }

// Mapped reports whether accesses are plain loads and stores.
func (r *RemoteMemory) Mapped() bool { return r.inner().Mapped() }

// Put copies src into the memory at offset.
func (r *RemoteMemory) Put(ctx context.Context, src []byte, offset int) error {
	return r.inner().Put(ctx, src, offset)
}

// Get fills dst from the memory at offset, and returns with the data.
func (r *RemoteMemory) Get(ctx context.Context, dst []byte, offset int) error {
	return r.inner().Get(ctx, dst, offset)
}

// Add adds the words in operands to those from offset on, each atomically.
func (r *RemoteMemory) Add(ctx context.Context, word Word, operands []byte, offset int) error {
	return r.inner().Add(ctx, rma.Word(word), operands, offset)
}

// FetchAdd adds delta to the word at offset, and returns the old value. Both are
// given by their bits, in the low end of a uint64.
func (r *RemoteMemory) FetchAdd(ctx context.Context, word Word, delta uint64, offset int) (uint64, error) {
	return r.inner().FetchAdd(ctx, rma.Word(word), delta, offset)
}

// Swap replaces the word at offset, and returns the old value.
func (r *RemoteMemory) Swap(ctx context.Context, word Word, value uint64, offset int) (uint64, error) {
	return r.inner().Swap(ctx, rma.Word(word), value, offset)
}

// CompareAndSwap replaces the word at offset if it has the bits of expected, and returns the old value.
func (r *RemoteMemory) CompareAndSwap(ctx context.Context, word Word, expected, value uint64, offset int) (uint64, error) {
	return r.inner().CompareAndSwap(ctx, rma.Word(word), expected, value, offset)
}

// Flush returns once all earlier accesses through r have taken effect.
func (r *RemoteMemory) Flush(ctx context.Context) error { return r.inner().Flush(ctx) }

// Fence makes all earlier accesses through r take effect before any later one. It
// waits only where the lanes do not keep that order by themselves.
func (r *RemoteMemory) Fence(ctx context.Context) error { return r.inner().Fence(ctx) }

// Close gives up the access. It does not flush. Calls that wait for the peer end as
// they would with their contexts, and give [ErrClosed].
func (r *RemoteMemory) Close() error { return r.inner().Close() }
