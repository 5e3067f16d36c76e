package wire

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// Version covers the address and every message.
const Version = 1

// An Address is what a peer needs to connect to a worker.
//
//	| version 1 | worker 8 | window 4 | entries 1 | entry ...
//	entry: | abilities 1 | latency, ns 4 | bandwidth, MB/s 4 | name length 1 | address length 2 | name | address |
type Address struct {
	Worker uct.WorkerID
	// Window is the credit that each peer starts with.
	Window  int
	Entries []Entry
}

// An Entry is one transport of a worker.
type Entry struct {
	Transport string
	Abilities Abilities
	Latency   time.Duration
	Bandwidth float64
	Address   []byte
}

// Abilities say how a worker can use a transport.
type Abilities uint8

// The abilities.
const (
	ConnectsToInterface Abilities = 1 << iota
	PairsEndpoints
	CarriesData // otherwise it is open for wire-up alone
)

// Self names the transport by which a worker reaches itself.
const Self = "self"

const (
	addressHeaderSize = 14
	entryHeaderSize   = 12
	megabyte          = 1e6
)

// Encode returns the packed address.
func (a Address) Encode() []byte {
	le := binary.LittleEndian
	b := le.AppendUint64([]byte{Version}, uint64(a.Worker))
	b = le.AppendUint32(b, uint32(a.Window))
	b = append(b, byte(len(a.Entries)))
	for _, e := range a.Entries {
		b = append(b, byte(e.Abilities))
		b = le.AppendUint32(b, uint32(e.Latency))
		b = le.AppendUint32(b, uint32(e.Bandwidth/megabyte))
		b = append(b, byte(len(e.Transport)))
		b = le.AppendUint16(b, uint16(len(e.Address)))
		b = append(append(b, e.Transport...), e.Address...)
	}
	return b
}

var errShortAddress = errors.New("the worker address is cut short")

// DecodeAddress undoes [Address.Encode].
func DecodeAddress(b []byte) (Address, error) {
	var a Address
	if err := a.Decode(slices.Clone(b)); err != nil {
		return Address{}, err
	}
	return a, nil
}

// Decode is [DecodeAddress] that points into b, and reuses what a holds. So one like the last allocates nothing.
func (a *Address) Decode(b []byte) error {
	le := binary.LittleEndian
	if len(b) > 0 && b[0] != Version {
		return fmt.Errorf("the worker address has version %d, but this program speaks version %d; build both sides with the same release", b[0], Version)
	}
	if len(b) < addressHeaderSize {
		return errShortAddress
	}
	a.Worker, a.Window = uct.WorkerID(le.Uint64(b[1:])), int(le.Uint32(b[9:]))
	entries, rest := int(b[13]), b[addressHeaderSize:]
	a.Entries = slices.Grow(a.Entries[:0], entries)[:entries]
	for i := range a.Entries {
		if len(rest) < entryHeaderSize {
			return errShortAddress
		}
		nameEnd := entryHeaderSize + int(rest[9])
		end := nameEnd + int(le.Uint16(rest[10:]))
		if len(rest) < end {
			return errShortAddress
		}
		e := &a.Entries[i]
		e.Abilities = Abilities(rest[0])
		e.Latency, e.Bandwidth = time.Duration(le.Uint32(rest[1:])), float64(le.Uint32(rest[5:]))*megabyte
		if name := rest[entryHeaderSize:nameEnd]; e.Transport != string(name) {
			e.Transport = string(name)
		}
		if e.Address = nil; end > nameEnd {
			e.Address = rest[nameEnd:end:end]
		}
		rest = rest[end:]
	}
	if len(rest) > 0 {
		return fmt.Errorf("the worker address has %d bytes too many", len(rest))
	}
	return nil
}

// Entry finds a transport by its name.
func (a Address) Entry(transport string) (Entry, bool) {
	if i := a.Index(transport); i >= 0 {
		return a.Entries[i], true
	}
	return Entry{}, false
}

// Index is where that entry is, or -1.
func (a Address) Index(transport string) int {
	for i := range a.Entries {
		if a.Entries[i].Transport == transport {
			return i
		}
	}
	return -1
}

// EncodeWithin packs the address into limit bytes. If it is too long it keeps only transports
// that can carry a hello, the farthest-reaching first, and returns nil if none fits.
func (a Address) EncodeWithin(limit int) []byte {
	if whole := a.Encode(); len(whole) <= limit {
		return whole
	}
	entries := slices.Clone(a.Entries)
	slices.SortStableFunc(entries, func(x, y Entry) int { return cmp.Compare(y.Latency, x.Latency) })
	var packed []byte
	a.Entries = nil
	for _, e := range entries {
		longer := a
		longer.Entries = append(slices.Clone(a.Entries), e)
		if b := longer.Encode(); e.Abilities&ConnectsToInterface != 0 && e.Transport != Self && len(b) <= limit {
			a, packed = longer, b
		}
	}
	return packed
}
