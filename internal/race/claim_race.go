//go:build race

package race

import (
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Claim makes the detector see that a pending request owns its buffers.
//
// The real accesses cannot do that, since they are mostly made on the user's own goroutine,
// or ordered with it by a lock. So the operation writes to copies. A goroutine that stands
// for it touches the user's buffers, and only Release orders that before what follows.
type Claim struct{ state *claimState }

type claimState struct {
	read, written [][]byte
	copies        [][]byte // of written
	end           Scope
}

func (c *Claim) open() *claimState {
	if c.state == nil {
		c.state = &claimState{end: NewScope()}
	}
	return c.state
}

// Read claims a buffer that the operation only reads, and returns the one for it to use. It follows any Write.
func (c *Claim) Read(buffer []byte) []byte {
	s := c.open()
	s.read = append(s.read, buffer)
	for _, written := range s.written {
		if _, overlap := elem.Offset(written, buffer); overlap {
			return slices.Clone(buffer)
		}
	}
	return buffer
}

// Write claims a buffer that the operation writes, and returns the one for it to use.
func (c *Claim) Write(buffer []byte) []byte {
	s := c.open()
	own := make([]byte, len(buffer))
	copyUnseen(own, buffer)
	s.written, s.copies = append(s.written, buffer), append(s.copies, own)
	return own
}

// WriteRuns is Write for the parts of a block, and returns one buffer for them all. What lies between them stays the user's.
func (c *Claim) WriteRuns(runs [][]byte) []byte {
	s, size := c.open(), 0
	for _, run := range runs {
		size += len(run)
	}
	packed := make([]byte, size)
	rest := packed
	for _, run := range runs {
		copyUnseen(rest, run) // a short message leaves the rest as it was
		s.written, s.copies, rest = append(s.written, run), append(s.copies, rest[:len(run)]), rest[len(run):]
	}
	return packed
}

// Watch is Write for memory that the operation sets with [Store].
func (c *Claim) Watch(memory []byte) {
	s := c.open()
	s.written, s.copies = append(s.written, memory), append(s.copies, nil)
}

// Writes reports whether a pending operation's results are for some of this memory.
func (c *Claim) Writes(memory []byte) bool {
	return c.state != nil && slices.ContainsFunc(c.state.written, func(b []byte) bool {
		_, overlap := elem.Offset(memory, b)
		return overlap
	})
}

// Begin follows the calls that name the buffers, and comes before the operation starts.
// Releasing either scope releases the claim.
func (c *Claim) Begin(inner, outer Scope) {
	if c.state != nil {
		touched := make(chan struct{})
		go c.state.pendingRequest(inner, outer, touched)
		awaitUnseen(touched)
	}
}

func awaitUnseen(c <-chan struct{}) {
	runtime.RaceDisable()
	<-c
	runtime.RaceEnable()
}

// The detector drops a race with a goroutine that has long ended, so some stay until their release.
// Fewer do for requests that only read, since programs leave sends unawaited for good.
var readersLeft, writersLeft = newQuota(256), newQuota(4096)

type quota struct{ left atomic.Int32 }

func newQuota(n int32) *quota {
	q := &quota{}
	q.left.Store(n)
	return q
}

// add orders nothing, as the detector sees it.
func (q *quota) add(n int32) int32 {
	runtime.RaceDisable()
	defer runtime.RaceEnable()
	return q.left.Add(n)
}

// pendingRequest is named for the detector's report, which also shows where the request was made.
func (s *claimState) pendingRequest(inner, outer Scope, touched chan<- struct{}) {
	touch(s.read, runtime.RaceReadRange)
	// Receives may be posted into one buffer, of which only one is meant to match.
	for _, b := range s.written {
		if len(b) > 0 {
			runtime.RaceAcquire(unsafe.Pointer(&b[0]))
		}
	}
	touch(s.written, runtime.RaceWriteRange)
	for _, b := range s.written {
		if len(b) > 0 {
			runtime.RaceReleaseMerge(unsafe.Pointer(&b[0]))
		}
	}
	for _, scope := range [...]Scope{s.end, inner, outer} {
		runtime.RaceReleaseMerge(unsafe.Pointer(&scope.state.released))
	}
	q := readersLeft
	if slices.ContainsFunc(s.written, func(b []byte) bool { return len(b) > 0 }) {
		q = writersLeft
	}
	close(touched)
	if q.add(-1) >= 0 {
		select {
		case <-s.end.state.released:
		case <-inner.state.released:
		case <-outer.state.released:
		}
	}
	q.add(1)
}

// touch is the frame that the detector leaves out of its report.
//
//go:noinline
func touch(buffers [][]byte, access func(unsafe.Pointer, int)) {
	for _, b := range buffers {
		access(unsafe.Pointer(unsafe.SliceData(b)), len(b))
	}
}

// Complete puts the results in the user's buffers, up to limit bytes in each.
//
//go:norace
func (c *Claim) Complete(limit int) {
	if s := c.state; s != nil {
		for i, own := range s.copies {
			copyUnseen(s.written[i], own[:min(limit, len(own))])
		}
		s.read, s.written, s.copies = nil, nil, nil
	}
}

// copyUnseen is copy, which the detector would see even here.
//
//go:norace
//go:noinline
func copyUnseen(to, from []byte) {
	const step = 256
	for ; len(from) >= step; to, from = to[step:], from[step:] {
		*(*[step]byte)(to) = [step]byte(from)
	}
	for i, b := range from { //nolint:staticcheck // see above
		to[i] = b
	}
}

// Release gives the buffers back to a goroutine that has seen the request done.
func (c *Claim) Release() {
	if c.state != nil {
		c.state.end.Release()
	}
}

// ReleaseBy closes a channel, and gives the buffers back to those who receive from it, not to the caller.
func (c *Claim) ReleaseBy(done chan struct{}) {
	go func() {
		c.Release()
		close(done)
	}()
	awaitUnseen(done)
}

// A Scope is a set of claims that end at once.
type Scope struct{ state *scopeState }

type scopeState struct {
	once     sync.Once
	released chan struct{}
}

// NewScope returns an empty one.
func NewScope() Scope { return Scope{&scopeState{released: make(chan struct{})}} }

// Release gives the buffers of all its claims back to the caller.
func (s Scope) Release() {
	runtime.RaceAcquire(unsafe.Pointer(&s.state.released))
	s.state.once.Do(func() { close(s.state.released) })
}

// Store sets a slice, unseen by the detector.
//
//go:norace
func Store[T any](to *[]T, value []T) { *to = value }
