package ucp

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A memoryKey is what a peer needs to reach a Memory. Numbers are little-endian.
//
//	| version 1 | worker 8 | id 8 | size 8 | length 2 | the segment's key, if it has one |
type memoryKey struct {
	worker uct.WorkerID
	// id is random, so that a key can be neither guessed nor reused.
	id      uint64
	size    int
	segment []byte
}

const memoryKeyHeader = 27

func (k memoryKey) pack() []byte {
	le := binary.LittleEndian
	b := le.AppendUint64([]byte{addressVersion}, uint64(k.worker))
	b = le.AppendUint64(le.AppendUint64(b, k.id), uint64(k.size))
	return append(le.AppendUint16(b, uint16(len(k.segment))), k.segment...)
}

func unpackMemoryKey(b []byte) (memoryKey, error) {
	le := binary.LittleEndian
	if len(b) < memoryKeyHeader || b[0] != addressVersion ||
		le.Uint64(b[17:]) > maxMessage || len(b) != memoryKeyHeader+int(le.Uint16(b[25:])) {
		return memoryKey{}, fmt.Errorf("these %d bytes are not a memory key of version %d", len(b), addressVersion)
	}
	return memoryKey{
		worker: uct.WorkerID(le.Uint64(b[1:])), id: le.Uint64(b[9:]), size: int(le.Uint64(b[17:])),
		segment: slices.Clone(b[memoryKeyHeader:]),
	}, nil
}
