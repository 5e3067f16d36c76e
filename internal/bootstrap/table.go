package bootstrap

import (
	"encoding/binary"
	"errors"
)

// A table lists every member in rank order. Each entry is little-endian:
//
//	0        4        6
//	┌────────┬────────┬─────────
//	│  host  │ length │ address…
//	└────────┴────────┴─────────
type table []Member

const entryHeader = 6

var errBadTable = errors.New("the table of addresses is malformed")

func (t table) encode() []byte {
	var b []byte
	for _, member := range t {
		b = binary.LittleEndian.AppendUint32(b, uint32(member.Host))
		b = binary.LittleEndian.AppendUint16(b, uint16(len(member.Address)))
		b = append(b, member.Address...)
	}
	return b
}

// decodeTable reads a table of size members, whose addresses point into b.
func decodeTable(b []byte, size int) (table, error) {
	t := make(table, size)
	for rank := range t {
		if len(b) < entryHeader {
			return nil, errBadTable
		}
		host := binary.LittleEndian.Uint32(b)
		end := entryHeader + int(binary.LittleEndian.Uint16(b[4:]))
		if len(b) < end || host > uint32(rank) {
			return nil, errBadTable
		}
		t[rank] = Member{Address: b[entryHeader:end:end], Host: int(host)}
		b = b[end:]
	}
	if len(b) > 0 {
		return nil, errBadTable
	}
	return t, nil
}
