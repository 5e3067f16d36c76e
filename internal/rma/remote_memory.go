package rma

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/reclaim"
)

// A RemoteMemory is a peer's [Memory]. The peer makes no call for an access to it.
// It is safe for concurrent use.
//
// Put and Add return once their buffer may be reused, and take effect by the next
// Flush, in any order. An error in them may also wait for that Flush.
type RemoteMemory struct {
	endpoint *engine.Endpoint
	key      memoryKey
	// transfers and atomics are the lanes. Where the memory is mapped here, both are a mapping.
	transfers transferLane
	atomics   atomicLane
	// mapped is that mapping, unless its writes must be counted. Then counted is, which the fast paths do not look at.
	mapped, counted mapping
	closed          atomic.Bool
	// pinned is memory in which the accesses' buffers may lie. Each keeps r alive to its end, and so this mapped.
	pinned *region
	// interrupt ends the accesses that wait for the peer. It is nil if the memory is mapped.
	interrupt context.CancelFunc
}

type transferLane interface {
	put(ctx context.Context, src []byte, offset int) error
	get(ctx context.Context, dst []byte, offset int) error
	flush(ctx context.Context) error
}

type atomicLane interface {
	add(ctx context.Context, word Word, operands []byte, offset int) error
	fetch(ctx context.Context, op atomicOp, offset int) (uint64, error)
	load(ctx context.Context, word Word, dst []byte, offset int) error
	update(ctx context.Context, word Word, op elem.Op, operands []byte, offset int) error
	flush(ctx context.Context) error
}

// Unpack gives access to the memory whose [Memory.Key] the peer sent. It may wait until the endpoint is connected.
func (s *Service) Unpack(ctx context.Context, ep *engine.Endpoint, packed []byte) (*RemoteMemory, error) {
	return s.UnpackAs(ctx, ep, packed, noUser)
}

// noUser cannot map an [Exposure].
const noUser = -1

// UnpackAs is Unpack by one of the users of an [Exposure]. For other memory the number does not matter.
func (s *Service) UnpackAs(ctx context.Context, ep *engine.Endpoint, packed []byte, user int) (*RemoteMemory, error) {
	var sharesMemory bool
	key, err := unpackMemoryKey(packed)
	if err == nil {
		sharesMemory, err = s.awaitPeer(ctx, ep)
	}
	if err == nil && key.worker != ep.Peer() {
		err = fmt.Errorf("the key is worker %#x's, but the endpoint leads to %#x", key.worker, ep.Peer())
	}
	if err != nil {
		return nil, fmt.Errorf("ucp: unpack key: %w", err)
	}
	if err := s.start(); err != nil {
		return nil, err
	}
	r := &RemoteMemory{endpoint: ep, key: key}
	var region *region
	own := key.worker == s.worker.ID()
	switch {
	case own:
		region = s.find(key.id)
	case len(key.segment) == 0 || !sharesMemory:
	case key.data == nil:
		region = attach(ctx, s.worker, key)
	case user != noUser:
		region = attachExposed(ctx, s.worker, key, user)
	}
	if region != nil && !region.unaligned {
		m := &r.mapped
		if region.writes != nil {
			m = &r.counted
		}
		m.region.Store(region)
		r.transfers, r.atomics, m.attached = m, m, !own
		return r, nil
	}
	if err := ctx.Err(); err != nil { // the mapping may have failed for that alone
		return nil, accessError("unpack key", err)
	}
	var open context.Context
	open, r.interrupt = context.WithCancel(context.Background())
	emulated := &emulation{service: s, endpoint: ep, id: key.id, open: open}
	r.transfers, r.atomics = emulated, emulated
	device, err := newDeviceLane(ctx, open, s.worker, ep, key.device)
	if err != nil {
		return nil, accessError("unpack key", err)
	}
	if device != nil {
		if r.transfers = device; key.deviceAtomics {
			r.atomics = deviceAtomics{device, emulated}
		}
	}
	return r, nil
}

// awaitPeer returns once a dial or an accept has learnt who the peer is, and whether it can map memory from there.
func (s *Service) awaitPeer(ctx context.Context, ep *engine.Endpoint) (sharesMemory bool, err error) {
	if err := ctx.Err(); err != nil {
		return false, err
	}
	s.worker.Driver().Lock()
	defer s.worker.Driver().Unlock()
	lanes := ep.LanesLocked()
	if err := ep.WatchUnlocking(ctx, func() bool { return lanes.Known || ep.Ended() }); err != nil || !lanes.Known {
		return false, cmp.Or(err, ep.ErrLocked())
	}
	return lanes.SharesMemory(), nil
}

// attach maps the memory if it can. If not, the emulation will tell whether the key is stale.
func attach(ctx context.Context, w *engine.Worker, key memoryKey) *region {
	segment, err := w.AttachSegment(ctx, key.segment)
	if err != nil {
		return nil
	}
	if len(segment.Bytes()) < sharedRegionSize(key.size) {
		_ = segment.Close()
		return nil
	}
	return sharedRegion(segment, key.size)
}

// Size returns the length of the memory in bytes.
func (r *RemoteMemory) Size() int { return r.key.size }

// Mapped reports whether accesses are plain loads and stores.
func (r *RemoteMemory) Mapped() bool { return r.interrupt == nil }

// Bytes returns the memory itself, until Close. It is nil unless that is mapped, and its owner still has it.
func (r *RemoteMemory) Bytes() []byte {
	region := cmp.Or(r.mapped.region.Load(), r.counted.region.Load())
	if region == nil || r.endpoint.Ended() || region.check() != nil {
		return nil
	}
	return region.bytes
}

// admits is all that an access to mapped memory must check, in a form that is inlined.
func (r *RemoteMemory) admits(offset, size int) bool {
	return uint(offset) <= uint(r.key.size) && size <= r.key.size-offset && !r.closed.Load() && !r.endpoint.Ended()
}

func (r *RemoteMemory) refusal(call string, offset, size int) error {
	err := fmt.Errorf("%d bytes at offset %d are %w: the memory has %d", size, offset, ErrOutOfBounds, r.key.size)
	if r.closed.Load() {
		err = errRemoteClosed
	} else if r.endpoint.Ended() {
		err = r.endpoint.ErrLocked() // it no longer changes
	}
	return accessError(call, err)
}

func accessError(call string, err error) error {
	if err == nil {
		return nil
	}
	if failure, ok := errors.AsType[*engine.OpError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("ucp: %s: %w", call, err)
}

// Put copies src into the memory at offset.
func (r *RemoteMemory) Put(ctx context.Context, src []byte, offset int) error {
	region := r.mapped.region.Load() // nil once r is closed
	if region == nil || uint(offset) > uint(len(region.bytes)) || len(src) > len(region.bytes)-offset ||
		r.endpoint.Ended() || region.state.Load() == closed {
		return r.putSlow(ctx, src, offset)
	}
	copy(region.bytes[offset:], src)
	runtime.KeepAlive(region)
	runtime.KeepAlive(r)
	return nil
}

func (r *RemoteMemory) putSlow(ctx context.Context, src []byte, offset int) error {
	if !r.admits(offset, len(src)) {
		return r.refusal("put", offset, len(src))
	}
	err := r.transfers.put(ctx, src, offset)
	if runtime.KeepAlive(r); err != nil {
		return accessError("put", err)
	}
	return nil
}

// Get fills dst from the memory at offset, and returns with the data.
func (r *RemoteMemory) Get(ctx context.Context, dst []byte, offset int) error {
	if !r.admits(offset, len(dst)) {
		return r.refusal("get", offset, len(dst))
	}
	err := r.transfers.get(ctx, dst, offset)
	if runtime.KeepAlive(r); err != nil {
		return accessError("get", err)
	}
	return nil
}

// Add adds the words in operands to those from offset on, each atomically.
func (r *RemoteMemory) Add(ctx context.Context, word Word, operands []byte, offset int) error {
	switch {
	case !r.admits(offset, len(operands)):
		return r.refusal("add", offset, len(operands))
	case !word.aligns(offset | len(operands)):
		return accessError("add", word.misaligned(offset, len(operands)))
	}
	err := r.atomics.add(ctx, word, operands, offset)
	runtime.KeepAlive(r)
	return accessError("add", err)
}

// FetchAdd adds delta to the word at offset, and returns the old value. Both are
// given by their bits, in the low end of a uint64.
func (r *RemoteMemory) FetchAdd(ctx context.Context, word Word, delta uint64, offset int) (uint64, error) {
	if region := r.mapped.region.Load(); word == Int64 && !r.endpoint.Ended() {
		if p := region.longWord(offset); p != nil {
			old := p.Add(delta) - delta
			return old, r.checkFetched(region)
		}
	}
	return r.fetch(ctx, atomicOp{verb: fetchAdd, word: word, operand: delta}, offset)
}

// Swap replaces the word at offset, and returns the old value.
func (r *RemoteMemory) Swap(ctx context.Context, word Word, value uint64, offset int) (uint64, error) {
	if region := r.mapped.region.Load(); word == Int64 && !r.endpoint.Ended() {
		if p := region.longWord(offset); p != nil {
			old := p.Swap(value)
			return old, r.checkFetched(region)
		}
	}
	return r.fetch(ctx, atomicOp{verb: swap, word: word, operand: value}, offset)
}

// CompareAndSwap replaces the word at offset if it has the bits of expected, and returns the old value.
func (r *RemoteMemory) CompareAndSwap(ctx context.Context, word Word, expected, value uint64, offset int) (uint64, error) {
	if region := r.mapped.region.Load(); word == Int64 && !r.endpoint.Ended() {
		if p := region.longWord(offset); p != nil && p.CompareAndSwap(expected, value) {
			return expected, r.checkFetched(region)
		}
	}
	return r.fetch(ctx, atomicOp{verb: compareAndSwap, word: word, operand: value, expected: expected}, offset)
}

// checkFetched follows the use of a region's longWord, which may have met the zero pages that Close leaves.
func (r *RemoteMemory) checkFetched(region *region) error {
	if runtime.KeepAlive(region); r.closed.Load() {
		return errFetchedLate
	}
	return nil
}

var errFetchedLate = accessError("atomic", errRemoteClosed)

func (r *RemoteMemory) fetch(ctx context.Context, op atomicOp, offset int) (uint64, error) {
	switch {
	case !r.admits(offset, op.word.Size()):
		return 0, r.refusal("atomic", offset, op.word.Size())
	case !op.word.aligns(offset):
		return 0, accessError("atomic", op.word.misaligned(offset, op.word.Size()))
	}
	old, err := r.atomics.fetch(ctx, op, offset)
	if err != nil {
		return 0, accessError("atomic", err)
	}
	return old, nil
}

// Flush returns once all earlier accesses through r have taken effect.
func (r *RemoteMemory) Flush(ctx context.Context) error {
	if !r.admits(0, 0) {
		return r.refusal("flush", 0, 0)
	}
	if region := r.mapped.region.Load(); region != nil && region.flush(ctx) == nil {
		runtime.KeepAlive(region)
		return nil
	}
	err := r.transfers.flush(ctx)
	if err == nil && !r.Mapped() {
		err = r.atomics.flush(ctx)
	}
	if err != nil {
		return accessError("flush", err)
	}
	return nil
}

// Fence makes all earlier accesses through r take effect before any later one. It
// waits only where the lanes do not keep that order by themselves.
func (r *RemoteMemory) Fence(ctx context.Context) error {
	if e, emulated := r.transfers.(*emulation); emulated && r.atomics == atomicLane(e) && r.admits(0, 0) {
		return nil
	}
	return r.Flush(ctx)
}

// Close gives up the access. It does not flush. Calls that wait for the peer end as
// they would with their contexts, and give [ErrClosed].
func (r *RemoteMemory) Close() error {
	err := r.Retire()
	reclaim.CollectIfDue()
	return err
}

// Retire is Close that leaves the addresses to the next Close, so that many share one collection.
func (r *RemoteMemory) Retire() error {
	if r.interrupt != nil {
		r.interrupt()
	}
	r.closed.Store(true)
	return errors.Join(r.mapped.close(), r.counted.close())
}

// Pin lets accesses whose buffers lie in m race with its Close. It comes before the first access.
func (r *RemoteMemory) Pin(m *Memory) { r.pinned = m.region.Load() }
