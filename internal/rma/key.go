package rma

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A memoryKey is what a peer needs to reach a Memory. Numbers are little-endian.
//
//	| version 1 | worker 8 | id 8 | size 8 | lengths 2, 1 | device atomics? 1 | segment's key | device's key |
type memoryKey struct {
	worker uct.WorkerID
	// id is random, so that a key can be neither guessed nor reused.
	id      uint64
	size    int
	segment []byte
	device  []byte
	// deviceAtomics says that the device's atomics exclude those of every other accessor.
	deviceAtomics bool
}

const memoryKeyHeader = 29

func (k memoryKey) pack() []byte {
	var deviceAtomics byte
	if k.deviceAtomics {
		deviceAtomics = 1
	}
	le := binary.LittleEndian
	b := le.AppendUint64([]byte{wire.Version}, uint64(k.worker))
	b = le.AppendUint64(le.AppendUint64(b, k.id), uint64(k.size))
	b = append(le.AppendUint16(b, uint16(len(k.segment))), byte(len(k.device)), deviceAtomics)
	return slices.Concat(b, k.segment, k.device)
}

func unpackMemoryKey(b []byte) (memoryKey, error) {
	le := binary.LittleEndian
	if len(b) < memoryKeyHeader || b[0] != wire.Version ||
		le.Uint64(b[17:]) > wire.MaxMessage || len(b) != memoryKeyHeader+int(le.Uint16(b[25:]))+int(b[27]) || b[28] > 1 {
		return memoryKey{}, fmt.Errorf("these %d bytes are not a memory key of version %d", len(b), wire.Version)
	}
	split := len(b) - int(b[27])
	return memoryKey{
		worker: uct.WorkerID(le.Uint64(b[1:])), id: le.Uint64(b[9:]), size: int(le.Uint64(b[17:])),
		segment: slices.Clone(b[memoryKeyHeader:split]), device: slices.Clone(b[split:]), deviceAtomics: b[28] == 1,
	}, nil
}
