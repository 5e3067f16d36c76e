package control

import "encoding/binary"

// A Notice says that a team's calls fail, from some number on.
//
//	| context 8 | from 8 | rank 4 | cause 1 | detail |
type Notice struct {
	Context, From uint64
	Rank          int
	Cause         uint8
	Detail        string
}

const noticeHeader = 21

func (n Notice) encode() []byte {
	le := binary.LittleEndian
	b := le.AppendUint32(le.AppendUint64(le.AppendUint64(nil, n.Context), n.From), uint32(n.Rank))
	return append(append(b, n.Cause), n.Detail...)
}

func decodeNotice(b []byte) (Notice, bool) {
	if len(b) < noticeHeader {
		return Notice{}, false
	}
	le := binary.LittleEndian
	return Notice{le.Uint64(b), le.Uint64(b[8:]), int(le.Uint32(b[16:])), b[20], string(b[noticeHeader:])}, true
}
