package engine

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// privateVersion covers a connection manager's private data, both ways.
const privateVersion = 1

// A petition is a client's private data. Numbers are little-endian.
//
//	| version 1 | worker 8 | link 8 | proof 16 | the worker's address, if it fits |
//
// The proof is an HMAC of what precedes it, under the key. It only keeps requests
// without the key from the listener's user: each lane proves the key afresh.
type petition struct {
	// peer names the client, and the link that it drew for this connection.
	peer    uct.Peer
	proof   [proofSize]byte
	address []byte
}

const (
	proofAt      = 17
	proofSize    = 16
	petitionSize = proofAt + proofSize
)

func (p petition) encode() []byte {
	b := binary.LittleEndian.AppendUint64([]byte{privateVersion}, uint64(p.peer.Worker))
	return slices.Concat(binary.LittleEndian.AppendUint64(b, p.peer.Link), p.proof[:], p.address)
}

var errPrivateData = errors.New("the private data is malformed")

func checkPrivateVersion(b []byte) error {
	if len(b) > 0 && b[0] != privateVersion {
		return fmt.Errorf("the two sides speak versions %d and %d; build both with the same release", b[0], privateVersion)
	}
	return nil
}

func decodePetition(b []byte) (petition, error) {
	if err := checkPrivateVersion(b); err != nil || len(b) < petitionSize {
		return petition{}, cmp.Or(err, errPrivateData)
	}
	peer := uct.Peer{Worker: uct.WorkerID(binary.LittleEndian.Uint64(b[1:])), Link: binary.LittleEndian.Uint64(b[9:])}
	if peer.Worker == 0 || peer.Link == 0 {
		return petition{}, errPrivateData
	}
	return petition{peer, [proofSize]byte(b[proofAt:]), b[petitionSize:]}, nil
}

func (p petition) proofUnder(key []byte) [proofSize]byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte("gorun petition"))
	mac.Write(p.encode()[:proofAt])
	return [proofSize]byte(mac.Sum(nil))
}

func (p petition) proves(key []byte) bool {
	want := p.proofUnder(key)
	return hmac.Equal(p.proof[:], want[:])
}

// A verdict is a server's private data.
//
//	| version 1 | ruling 1 | as much of the worker's address as fits, or the reason for a refusal |
type verdict struct {
	ruling ruling
	body   []byte
}

type ruling uint8

const (
	ruledAccepted ruling = iota
	ruledRejected
	ruledUnreachable // with this manager, or at all
	ruledTimedOut
	rulings
)

const verdictSize = 2

func (v verdict) encode() []byte { return append([]byte{privateVersion, byte(v.ruling)}, v.body...) }

func decodeVerdict(b []byte) (verdict, error) {
	if err := checkPrivateVersion(b); err != nil || len(b) < verdictSize || ruling(b[1]) >= rulings {
		return verdict{}, cmp.Or(err, errPrivateData)
	}
	return verdict{ruling(b[1]), b[verdictSize:]}, nil
}

// err is a refusal as the client sees it. The reason is quoted, since it is a stranger's text.
func (v verdict) err() error {
	kind := [rulings]error{ErrRejected, ErrRejected, ErrUnreachable, ErrTimedOut}[v.ruling]
	if len(v.body) == 0 {
		return kind
	}
	return fmt.Errorf("%w: %q", kind, v.body)
}
