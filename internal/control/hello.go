package control

import (
	"encoding/binary"
	"errors"
	"io"

	"github.com/gorun-mpi/gorun/internal/keyproof"
)

// version numbers the protocol between a rank and its agent, which may come
// from different releases.
const version = 5

// A hello opens a stream. The rank sends one with a fresh nonce, and the agent
// answers with the same nonce. It is not the transports' handshake, because its layout
// must be the same in every version: that is how two releases learn that they differ.
//
//	0         4      8       24                          56
//	┌─────────┬──────┬───────┬───────────────────────────┐
//	│ version │ rank │ nonce │ proof of the key          │
//	└─────────┴──────┴───────┴───────────────────────────┘
//
// A recorded hello is worth nothing, because a rank joins only once.
type hello struct {
	version uint32
	rank    uint32
	nonce   keyproof.Nonce
}

const (
	helloBody = 24
	helloSize = helloBody + keyproof.Size
)

// Why a handshake can never succeed.
var (
	ErrWrongKey = errors.New("the other side does not know the job's key")
	ErrVersion  = errors.New("build both from the same release")
)

func newHello(rank int) hello {
	return hello{version: version, rank: uint32(rank), nonce: keyproof.NewNonce()}
}

func (h hello) encode(key []byte, sender keyproof.Purpose) []byte {
	b := make([]byte, 0, helloSize)
	b = binary.LittleEndian.AppendUint32(b, h.version)
	b = binary.LittleEndian.AppendUint32(b, h.rank)
	b = append(b, h.nonce[:]...)
	return append(b, sender.Sum(key, b)...)
}

func readHello(r io.Reader, key []byte, sender keyproof.Purpose) (hello, error) {
	var b [helloSize]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return hello{}, err
	}
	if !sender.Verify(b[helloBody:], key, b[:helloBody]) {
		return hello{}, ErrWrongKey
	}
	return hello{
		version: binary.LittleEndian.Uint32(b[0:]),
		rank:    binary.LittleEndian.Uint32(b[4:]),
		nonce:   keyproof.Nonce(b[8:helloBody]),
	}, nil
}
