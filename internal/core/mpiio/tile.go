package mpiio

import (
	"encoding/binary"
	"iter"
	"math/bits"
)

// A client tells an aggregator of its runs in a tile as pairs of varints: the gap since the last run, and the length.
// Those take at most one byte more than the tile has. The answer to a read is the data, as far as the file has it.
//
//	write  | size of the data 4 | data | runs |
//	read   | runs |
const dataAt = 4

// appendRuns encodes ascending runs that lie in the tile at an address.
func appendRuns(b []byte, start int, runs iter.Seq2[int, int]) []byte {
	for address, length := range runs {
		b = binary.AppendUvarint(binary.AppendUvarint(b, uint64(address-start)), uint64(length))
		start = address + length
	}
	return b
}

// eachRun visits the encoded runs of a tile of some size while visit agrees, and reports whether all were good.
func eachRun(b []byte, size int, visit func(start, end int) bool) bool {
	for end := 0; len(b) > 0; {
		gap, n := binary.Uvarint(b)
		if n <= 0 || gap > uint64(size-end) {
			return false
		}
		start := end + int(gap)
		length, m := binary.Uvarint(b[n:])
		if m <= 0 || length > uint64(size-start) {
			return false
		}
		if b, end = b[n+m:], start+int(length); !visit(start, end) {
			return false
		}
	}
	return true
}

// A tile is the part of the file that an aggregator holds.
type tile struct {
	address int
	memory  []byte
	// loaded is where the bytes that were read end.
	loaded int
	// written has a bit for each byte that a client has put.
	written []uint64
}

// load reads what the tile has of a footprint, which it touches.
func (t *tile) load(file *systemFile, address int, needed footprint) error {
	start, end := max(needed.low-address, 0), min(needed.high-address, len(t.memory))
	n, err := file.read(t.memory[start:end], address+start)
	t.address, t.loaded = address, start+n
	return err
}

// get appends the answer to a read.
func (t *tile) get(answer, runs []byte) (_ []byte, ok bool) {
	ok = eachRun(runs, len(t.memory), func(start, end int) bool {
		answer = append(answer, t.memory[min(start, t.loaded):min(end, t.loaded)]...)
		return true
	})
	return answer, ok
}

// clear makes the tile ready for writes.
func (t *tile) clear(address int) {
	if t.address = address; t.written == nil {
		t.written = make([]uint64, ceilDiv(len(t.memory), 64))
	} else {
		clear(t.written)
	}
}

// put takes a write, and reports whether it was well formed.
func (t *tile) put(request []byte) bool {
	if len(request) < dataAt || int(binary.LittleEndian.Uint32(request)) > len(request)-dataAt {
		return false
	}
	runsAt := dataAt + int(binary.LittleEndian.Uint32(request))
	data := request[dataAt:runsAt]
	return eachRun(request[runsAt:], len(t.memory), func(start, end int) bool {
		if len(data) < end-start {
			return false
		}
		data = data[copy(t.memory[start:end], data):]
		for start < end {
			n := min(end-start, 64-start%64)
			t.written[start/64] |= ^uint64(0) >> (64 - n) << (start % 64)
			start += n
		}
		return true
	}) && len(data) == 0
}

// store writes what was put, and leaves the gaps alone.
func (t *tile) store(file *systemFile) error {
	for start := t.find(0, true); start < len(t.memory); {
		end := t.find(start, false)
		if err := file.write(t.memory[start:end], t.address+start); err != nil {
			return err
		}
		start = t.find(end, true)
	}
	return nil
}

// find returns the first byte from some index on that was written or was not, or else the tile's size.
func (t *tile) find(from int, written bool) int {
	for ; from < len(t.memory); from += 64 - from%64 {
		word := t.written[from/64]
		if !written {
			word = ^word
		}
		if word >>= from % 64; word != 0 {
			return from + bits.TrailingZeros64(word)
		}
	}
	return len(t.memory)
}
