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
//	| version 1 | worker 8 | id 8 | size 8 | lengths 2, 1 | flags 1 | segment's key | device's key |
//
// If the memory lies in another segment than its state, this follows:
//
//	| offset 8 | that segment's key |
type memoryKey struct {
	worker uct.WorkerID
	// id is random, so that a key can be neither guessed nor reused.
	id      uint64
	size    int
	segment []byte
	device  []byte
	// deviceAtomics says that the device's atomics exclude those of every other accessor.
	deviceAtomics bool
	// data is the key of the segment in which the memory lies at offset, or nil if it lies in the first.
	data   []byte
	offset int
}

const memoryKeyHeader = 29

// The flags.
const (
	hasDeviceAtomics = 1 << iota
	hasData
)

func (k memoryKey) pack() []byte {
	le := binary.LittleEndian
	var flags byte
	var tail []byte
	if k.deviceAtomics {
		flags |= hasDeviceAtomics
	}
	if k.data != nil {
		flags, tail = flags|hasData, append(le.AppendUint64(nil, uint64(k.offset)), k.data...)
	}
	b := le.AppendUint64([]byte{wire.Version}, uint64(k.worker))
	b = le.AppendUint64(le.AppendUint64(b, k.id), uint64(k.size))
	b = append(le.AppendUint16(b, uint16(len(k.segment))), byte(len(k.device)), flags)
	return slices.Concat(b, k.segment, k.device, tail)
}

func unpackMemoryKey(b []byte) (memoryKey, error) {
	malformed := func() (memoryKey, error) {
		return memoryKey{}, fmt.Errorf("these %d bytes are not a memory key of version %d", len(b), wire.Version)
	}
	le := binary.LittleEndian
	if len(b) < memoryKeyHeader || b[0] != wire.Version || le.Uint64(b[17:]) > wire.MaxMessage || b[28] > hasDeviceAtomics|hasData {
		return malformed()
	}
	split := memoryKeyHeader + int(le.Uint16(b[25:]))
	end := split + int(b[27])
	if len(b) < end {
		return malformed()
	}
	k := memoryKey{
		worker: uct.WorkerID(le.Uint64(b[1:])), id: le.Uint64(b[9:]), size: int(le.Uint64(b[17:])),
		segment: slices.Clone(b[memoryKeyHeader:split]), device: slices.Clone(b[split:end]), deviceAtomics: b[28]&hasDeviceAtomics != 0,
	}
	switch tail, want := b[end:], b[28]&hasData != 0; {
	case want && len(tail) > 8 && le.Uint64(tail) <= wire.MaxMessage:
		k.offset, k.data = int(le.Uint64(tail)), slices.Clone(tail[8:])
	case want || len(tail) > 0:
		return malformed()
	}
	return k, nil
}
