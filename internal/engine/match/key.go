// Package match pairs messages with receives by source and tag, in the order that MPI
// prescribes and in constant time. It has no lock, I/O or clock, and allocates only for its tables.
package match

// Any is the wildcard for a source or a tag.
const Any = -1

// A Key is a source and a tag in one word. In a pattern, either may be [Any], which is all ones.
type Key uint64

// KeyOf returns the key of a message, or the pattern of a receive.
func KeyOf(source, tag int32) Key { return Key(uint32(source))<<32 | Key(uint32(tag)) }

// Source returns the first half.
func (k Key) Source() int32 { return int32(k >> 32) }

// Tag returns the second half.
func (k Key) Tag() int32 { return int32(k) }

// Valid reports whether a message may have this key: neither half is negative.
func (k Key) Valid() bool { return k&(1<<63|1<<31) == 0 }

// A shape says which halves of a pattern are wildcards. A message matches one pattern of each shape.
type shape uint8

const (
	exact shape = iota
	anyTag
	anySource
	anything // anyTag | anySource
	shapes
)

var wildcards = [shapes]Key{exact: 0, anyTag: 1<<32 - 1, anySource: (1<<32 - 1) << 32, anything: 1<<64 - 1}

func (k Key) shape() shape {
	var s shape
	if k.Tag() == Any {
		s |= anyTag
	}
	if k.Source() == Any {
		s |= anySource
	}
	return s
}

// matches spreads the sign of each half of the pattern over that half, since only a wildcard is negative.
func (k Key) matches(pattern Key) bool {
	signs := pattern & (1<<63 | 1<<31)
	return k|signs|(signs-signs>>31) == pattern
}

// longestScan is how many of the oldest entries are searched one by one, which is quicker than hashing them.
const longestScan = 8
