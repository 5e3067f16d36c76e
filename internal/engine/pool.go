package engine

import (
	"math/bits"
	"sync"

	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/list"
)

// pools recycle all that a message needs, so that steady traffic allocates nothing.
type pools struct {
	worker         *Worker
	operations     *operation
	operationsMade int
	outbounds      list.Stack[outbound]
	inbounds       list.Stack[inbound]
	buffers        [bufferClasses][][]byte
	// spare is the capacity of all pooled buffers.
	spare int
	// recent is a short buffer in front of those, since a program that probes needs only one, again and again.
	recent    []byte
	slab      *slab
	slabsMade int
	uncut     int // handles left in it
	// copies holds the sends that go on from a copy, by where their payloads were.
	copies map[*byte]*outbound
	// heldBack is the request of every send that a transport holds back for a batch.
	heldBack Request
	// staging lists the receives whose messages wait to be unpacked.
	staging []*blockState
	// packedAhead holds a short block on its way to the transport.
	packedAhead *[longestPackedAhead]byte
}

// Buffers come in four sizes to each power of two, so at most a fifth of one is waste.
const (
	minBuffer       = 32
	maxPooledBuffer = 4 << 20
	bufferClasses   = 4*(22-5) + 1
)

func bufferClass(size int) (class, capacity int) {
	if size <= minBuffer {
		return 0, minBuffer
	}
	step := bits.Len(uint(size-1)) - 3
	steps := (size-1)>>step + 1 // 5 to 8
	return 4*(step-3) + steps - 4, steps << step
}

// BufferLocked returns a buffer, which may come back by [Worker.RecycleLocked].
func (w *Worker) BufferLocked(size int) []byte {
	p := &w.pools
	if size > maxPooledBuffer {
		return make([]byte, size)
	}
	class, capacity := bufferClass(size)
	last := len(p.buffers[class]) - 1
	if last < 0 {
		return make([]byte, size, capacity)
	}
	b := p.buffers[class][last]
	p.buffers[class] = p.buffers[class][:last]
	p.spare -= capacity
	return b[:size]
}

// takeRecent returns the recent buffer if it wastes no more than one of the size's own class would, and otherwise nil.
func (p *pools) takeRecent(size int) []byte {
	b := p.recent
	if b == nil || size > cap(b) || cap(b) > max(minBuffer, size+size/4) {
		return nil
	}
	p.recent = nil
	return b[:size]
}

// swapRecent makes b the recent buffer, if it is short. It returns the one that is left over, or nil.
func (p *pools) swapRecent(b []byte) []byte {
	const longest = 4 << 10
	if cap(b) <= longest {
		b, p.recent = p.recent, b
	}
	return b
}

// RecycleLocked takes a buffer back.
func (w *Worker) RecycleLocked(b []byte) { w.pools.putBuffer(b, w.budget.Held()) }

// putBuffer keeps b unless that would take the worker past its bound. Dropping
// buffers sooner would be worse: garbage makes the collector double the heap.
func (p *pools) putBuffer(b []byte, held int) {
	if cap(b) > maxPooledBuffer || p.spare+held > flow.Limit+flow.MaxCredit {
		return
	}
	class, capacity := bufferClass(cap(b))
	p.buffers[class] = append(p.buffers[class], b)
	p.spare += capacity
}

// trim gives back what a flood left behind, once the worker is idle.
func (p *pools) trim(held int) {
	const keptBytes, keptItems = 8 << 20, 16 << 10
	if held == 0 && (p.spare > keptBytes || len(p.inbounds)+len(p.outbounds)+p.operationsMade > keptItems) {
		p.release()
	}
}

func (p *pools) release() {
	p.operations, p.operationsMade, p.outbounds, p.inbounds = nil, 0, nil, nil
	p.buffers, p.spare, p.recent = [bufferClasses][][]byte{}, 0, nil
}

// Go collects a small heap after every 3 MiB or so, which a stream of requests fills in 10 ms,
// and a tenth to a half of its time would go to that. So a process that has made very many
// takes ballast: memory that is never touched, but counts as live, and spaces collections out.
const (
	slabsBeforeBallast = 256
	ballastSize        = 8 << 20
)

var takeBallast = sync.OnceValue(func() *[ballastSize]byte { return new([ballastSize]byte) })

// reviewBallast is the background's job, so that cutting a handle stays short enough to inline.
func (p *pools) reviewBallast() {
	if p.slabsMade >= slabsBeforeBallast {
		takeBallast()
	}
}
