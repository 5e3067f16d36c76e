package engine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// addressVersion covers the address and every message in wire.go.
const addressVersion = 1

// An address is what a peer needs to connect to a worker. Numbers are little-endian.
//
//	| version 1 | worker 8 | window 4 | entries 1 | entry ...
//	entry: | abilities 1 | latency, ns 4 | bandwidth, MB/s 4 | name length 1 | address length 2 | name | address |
type address struct {
	worker uct.WorkerID
	// window is the credit that each peer starts with.
	window  int
	entries []addressEntry
}

type addressEntry struct {
	transport string
	abilities abilities
	latency   time.Duration
	bandwidth float64
	address   []byte
}

type abilities uint8

const (
	connectsToInterface abilities = 1 << iota
	pairsEndpoints
	carriesData // otherwise it is open for wire-up alone
)

const (
	addressHeaderSize = 14
	entryHeaderSize   = 12
	megabyte          = 1e6
)

func (a address) pack() []byte {
	le := binary.LittleEndian
	b := le.AppendUint64([]byte{addressVersion}, uint64(a.worker))
	b = le.AppendUint32(b, uint32(a.window))
	b = append(b, byte(len(a.entries)))
	for _, e := range a.entries {
		b = append(b, byte(e.abilities))
		b = le.AppendUint32(b, uint32(e.latency))
		b = le.AppendUint32(b, uint32(e.bandwidth/megabyte))
		b = append(b, byte(len(e.transport)))
		b = le.AppendUint16(b, uint16(len(e.address)))
		b = append(append(b, e.transport...), e.address...)
	}
	return b
}

var errShortAddress = errors.New("the worker address is cut short")

func unpackAddress(b []byte) (address, error) {
	le := binary.LittleEndian
	if len(b) > 0 && b[0] != addressVersion {
		return address{}, fmt.Errorf("the worker address has version %d, but this program speaks version %d; build both sides with the same release", b[0], addressVersion)
	}
	if len(b) < addressHeaderSize {
		return address{}, errShortAddress
	}
	a := address{worker: uct.WorkerID(le.Uint64(b[1:])), window: int(le.Uint32(b[9:]))}
	entries, rest := int(b[13]), b[addressHeaderSize:]
	for range entries {
		if len(rest) < entryHeaderSize {
			return address{}, errShortAddress
		}
		nameEnd := entryHeaderSize + int(rest[9])
		end := nameEnd + int(le.Uint16(rest[10:]))
		if len(rest) < end {
			return address{}, errShortAddress
		}
		a.entries = append(a.entries, addressEntry{
			abilities: abilities(rest[0]),
			latency:   time.Duration(le.Uint32(rest[1:])),
			bandwidth: float64(le.Uint32(rest[5:])) * megabyte,
			transport: string(rest[entryHeaderSize:nameEnd]),
			address:   append([]byte(nil), rest[nameEnd:end]...),
		})
		rest = rest[end:]
	}
	if len(rest) > 0 {
		return address{}, fmt.Errorf("the worker address has %d bytes too many", len(rest))
	}
	return a, nil
}

func (a address) entry(transport string) (addressEntry, bool) {
	for _, e := range a.entries {
		if e.transport == transport {
			return e, true
		}
	}
	return addressEntry{}, false
}

// WorkerOf returns the id of the worker that has this address.
func WorkerOf(packed []byte) (uct.WorkerID, error) {
	a, err := unpackAddress(packed)
	if err != nil {
		return 0, fmt.Errorf("ucp: %w", err)
	}
	return a.worker, nil
}

// within packs the address into limit bytes. If it is too long it keeps only transports
// that can carry a hello, the farthest-reaching first, and returns nil if none fits.
func (a address) within(limit int) []byte {
	if whole := a.pack(); len(whole) <= limit {
		return whole
	}
	entries := slices.Clone(a.entries)
	slices.SortStableFunc(entries, func(x, y addressEntry) int { return cmp.Compare(y.latency, x.latency) })
	var packed []byte
	a.entries = nil
	for _, e := range entries {
		longer := a
		longer.entries = append(slices.Clone(a.entries), e)
		if b := longer.pack(); e.abilities&connectsToInterface != 0 && e.transport != selfTransport && len(b) <= limit {
			a, packed = longer, b
		}
	}
	return packed
}
