package handshake

import (
	"encoding/binary"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A hello is the handshake's one datagram. Its proof covers all before it, and is not chained to the
// previous message as on a stream: datagrams may be lost, repeated or cross. Integers are little-endian.
//
//	| 0xD0 | version 1 | step 1 | candidate 1 | window 4 | from 8 | to 8 | link 8 | id 8 | echo 8 | proof 16 |
type hello struct {
	step      step
	candidate uint8  // which of the receiver's addresses it was sent to, or noCandidate
	window    uint32 // how many unacknowledged bytes the sender has room for
	from, to  uct.WorkerID
	link      uint64
	id        uint64 // the sender's, for this connection
	echo      uint64 // the receiver's, as far as the sender knows it
}

type step uint8

const (
	request   step = iota + 1 // id is that of an endpoint that is connecting
	challenge                 // id would be that of an endpoint, if a request echoed it
	done                      // id and echo are connected

	// A request that is refused comes back with one of these, and with no proof.
	wrongKey
	wrongWorker
)

const (
	magic       = 0xD0
	version     = 1
	noCandidate = 255

	proofAt   = 48
	helloSize = proofAt + keyproof.ShortSize
)

// Is tells a datagram of the handshake from one of a connection.
func Is(datagram []byte) bool { return len(datagram) > 0 && datagram[0] == magic }

func (h hello) encode() []byte {
	b := append(make([]byte, 0, helloSize), magic, version, byte(h.step), h.candidate)
	b = binary.LittleEndian.AppendUint32(b, h.window)
	return appendWords(b, uint64(h.from), uint64(h.to), h.link, h.id, h.echo)[:helloSize]
}

func decodeHello(b []byte) (hello, bool) {
	if len(b) != helloSize || b[0] != magic || b[1] != version || step(b[2]) < request || step(b[2]) > wrongWorker {
		return hello{}, false
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(b[8+8*i:]) }
	return hello{
		step: step(b[2]), candidate: b[3], window: binary.LittleEndian.Uint32(b[4:]),
		from: uct.WorkerID(word(0)), to: uct.WorkerID(word(1)), link: word(2), id: word(3), echo: word(4),
	}, true
}

func appendWords(b []byte, words ...uint64) []byte {
	for _, word := range words {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	return b
}

// A key is the secret that the workers of a job share.
type key []byte

func (k key) sign(h hello) []byte {
	b := h.encode()
	copy(b[proofAt:], keyproof.DatagramHello.Sum(k, b[:proofAt]))
	return b
}

func (k key) verify(encoded []byte) bool {
	return keyproof.DatagramHello.Verify(encoded[proofAt:], k, encoded[:proofAt])
}

// token returns the secret of the connection between h's two ids. A hello either way gives the same.
func (k key) token(h hello) uint64 {
	if h.from > h.to {
		h.from, h.to, h.id, h.echo = h.to, h.from, h.echo, h.id
	}
	return binary.LittleEndian.Uint64(keyproof.DatagramToken.Sum(k, appendWords(nil, uint64(h.from), uint64(h.to), h.link, h.id, h.echo)))
}
