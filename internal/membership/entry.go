package membership

import (
	"encoding/binary"
	"errors"
)

// MaxAddress is the longest address that an entry may hold, so that an entry fits in a packet of gossip.
const MaxAddress = 512

// An Entry describes one process. Entries travel back to back, each little-endian:
//
//	0      4        8        12       14
//	┌──────┬────────┬────────┬────────┬─────────
//	│  id  │  rank  │  host  │ length │ address…
//	└──────┴────────┴────────┴────────┴─────────
type Entry struct {
	// ID is the process's own, which no other ever takes.
	ID int
	// Rank is its rank in the world.
	Rank, Host int
	// Address is empty if the process died before it gave one.
	Address []byte
}

const entryHeader = 14

var errMalformed = errors.New("the table of addresses is malformed")

// Encode returns the wire form of the entries.
func Encode(entries ...Entry) []byte {
	size := 0
	for _, e := range entries {
		size += entryHeader + len(e.Address)
	}
	b := make([]byte, 0, size)
	for _, e := range entries {
		b = binary.LittleEndian.AppendUint32(b, uint32(e.ID))
		b = binary.LittleEndian.AppendUint32(b, uint32(e.Rank))
		b = binary.LittleEndian.AppendUint32(b, uint32(e.Host))
		b = binary.LittleEndian.AppendUint16(b, uint16(len(e.Address)))
		b = append(b, e.Address...)
	}
	return b
}

// Decode reverses [Encode]. The addresses point into b.
func Decode(b []byte) (entries []Entry, err error) {
	for len(b) > 0 {
		if len(b) < entryHeader {
			return nil, errMalformed
		}
		end := entryHeader + int(binary.LittleEndian.Uint16(b[12:]))
		if end > len(b) || end > entryHeader+MaxAddress {
			return nil, errMalformed
		}
		e := Entry{ID: int(binary.LittleEndian.Uint32(b)), Rank: int(binary.LittleEndian.Uint32(b[4:])), Host: int(binary.LittleEndian.Uint32(b[8:]))}
		if end > entryHeader {
			e.Address = b[entryHeader:end:end]
		}
		entries, b = append(entries, e), b[end:]
	}
	return entries, nil
}

// FirstIDs returns the ids of the processes with which a job of this size starts.
func FirstIDs(size int) []int {
	ids := make([]int, size)
	for id := range ids {
		ids[id] = id
	}
	return ids
}

// EncodeIDs returns the wire form of a list of ids: four bytes each, little-endian.
func EncodeIDs(ids []int) []byte {
	b := make([]byte, 0, 4*len(ids))
	for _, id := range ids {
		b = binary.LittleEndian.AppendUint32(b, uint32(id))
	}
	return b
}

// DecodeIDs reverses [EncodeIDs], and ignores an id that is cut short.
func DecodeIDs(b []byte) []int {
	ids := make([]int, len(b)/4)
	for i := range ids {
		ids[i] = int(binary.LittleEndian.Uint32(b[4*i:]))
	}
	return ids
}
