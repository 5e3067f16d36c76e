//go:build !race

package race

// A Claim makes the detector see that a pending request owns its buffers.
type Claim struct{}

// Read claims a buffer that the operation only reads, and returns the one for it to use. It follows any Write.
func (*Claim) Read(buffer []byte) []byte { return buffer }

// Write claims a buffer that the operation writes, and returns the one for it to use.
func (*Claim) Write(buffer []byte) []byte { return buffer }

// WriteRuns is Write for the parts of a block, and returns one buffer for them all, or nil if there is no detector.
func (*Claim) WriteRuns([][]byte) []byte { return nil }

// Watch is Write for memory that the operation sets with [Store].
func (*Claim) Watch([]byte) {}

// Writes reports whether a pending operation's results are for some of this memory.
func (*Claim) Writes([]byte) bool { return false }

// Begin follows the calls that name the buffers, and comes before the operation starts.
func (*Claim) Begin(_, _ Scope) {}

// Complete puts the results in the user's buffers, up to limit bytes in each.
func (*Claim) Complete(int) {}

// Release gives the buffers back to a goroutine that has seen the request done.
func (*Claim) Release() {}

// ReleaseBy closes a channel, and gives the buffers back to those who receive from it, not to the caller.
func (*Claim) ReleaseBy(done chan struct{}) { close(done) }

// A Scope is a set of claims that end at once.
type Scope struct{}

// NewScope returns an empty one.
func NewScope() Scope { return Scope{} }

// Release gives the buffers of all its claims back to the caller.
func (Scope) Release() {}

// Store sets a slice, unseen by the detector.
func Store[T any](to *[]T, value []T) { *to = value }
