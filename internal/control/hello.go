package control

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
)

// version numbers the protocol between a rank and its agent, which may come
// from different releases.
const version = 3

// A hello opens a stream. The rank sends one with a fresh nonce, and the agent
// answers with the same nonce. Its layout is the same in every version.
//
//	0         4      8       24                          56
//	┌─────────┬──────┬───────┬───────────────────────────┐
//	│ version │ rank │ nonce │ HMAC(key, role, the rest) │
//	└─────────┴──────┴───────┴───────────────────────────┘
//
// A recorded hello is worth nothing, because a rank joins only once.
type hello struct {
	version uint32
	rank    uint32
	nonce   [16]byte
}

const (
	helloBody = 24
	helloSize = helloBody + sha256.Size
)

// A role keeps one side's hello from passing for the other's.
type role string

const (
	fromRank  role = "gorun control: rank"
	fromAgent role = "gorun control: agent"
)

// Why a handshake can never succeed.
var (
	ErrWrongKey = errors.New("the other side does not know the job's key")
	ErrVersion  = errors.New("build both from the same release")
)

func (h hello) encode(key []byte, sender role) []byte {
	b := make([]byte, 0, helloSize)
	b = binary.LittleEndian.AppendUint32(b, h.version)
	b = binary.LittleEndian.AppendUint32(b, h.rank)
	b = append(b, h.nonce[:]...)
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(sender))
	mac.Write(b)
	return mac.Sum(b)
}

func readHello(r io.Reader, key []byte, sender role) (hello, error) {
	var b [helloSize]byte
	if _, err := io.ReadFull(r, b[:]); err != nil {
		return hello{}, err
	}
	h := hello{
		version: binary.LittleEndian.Uint32(b[0:]),
		rank:    binary.LittleEndian.Uint32(b[4:]),
		nonce:   [16]byte(b[8:helloBody]),
	}
	if !hmac.Equal(b[:], h.encode(key, sender)) {
		return hello{}, ErrWrongKey
	}
	return h, nil
}
