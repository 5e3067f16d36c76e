package wire

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// privateVersion covers a connection manager's private data, both ways.
const privateVersion = 1

// A ConnectRequest is a client's private data.
//
//	| version 1 | worker 8 | link 8 | proof 16 | the worker's address, if it fits |
//
// Private data goes only once, so there is no challenge, and the proof covers just what precedes it.
// It only keeps requests without the key from the listener's user: each lane proves the key afresh.
type ConnectRequest struct {
	// Peer names the client, and the link that it drew for this connection.
	Peer    uct.Peer
	Address []byte
}

// The sizes of private data without an address.
const (
	ConnectRequestSize = proofAt + keyproof.ShortSize
	ConnectReplySize   = 2

	proofAt = 17
)

// Encode returns the private data.
func (r ConnectRequest) Encode(key []byte) []byte {
	b := binary.LittleEndian.AppendUint64([]byte{privateVersion}, uint64(r.Peer.Worker))
	b = binary.LittleEndian.AppendUint64(b, r.Peer.Link)
	return slices.Concat(b, keyproof.ConnectRequest.Sum(key, b)[:keyproof.ShortSize], r.Address)
}

var errPrivateData = errors.New("the private data is malformed")

func checkPrivateVersion(b []byte) error {
	if len(b) > 0 && b[0] != privateVersion {
		return fmt.Errorf("the two sides speak versions %d and %d; build both with the same release", b[0], privateVersion)
	}
	return nil
}

// DecodeConnectRequest undoes [ConnectRequest.Encode], under the same key only.
func DecodeConnectRequest(b, key []byte) (ConnectRequest, error) {
	if err := checkPrivateVersion(b); err != nil || len(b) < ConnectRequestSize {
		return ConnectRequest{}, cmp.Or(err, errPrivateData)
	}
	peer := uct.Peer{Worker: uct.WorkerID(binary.LittleEndian.Uint64(b[1:])), Link: binary.LittleEndian.Uint64(b[9:])}
	switch {
	case peer.Worker == 0 || peer.Link == 0:
		return ConnectRequest{}, errPrivateData
	case !keyproof.ConnectRequest.Verify(b[proofAt:ConnectRequestSize], key, b[:proofAt]):
		return ConnectRequest{}, errors.New("the two sides have different keys")
	}
	return ConnectRequest{peer, b[ConnectRequestSize:]}, nil
}

// A ConnectReply is a server's private data.
//
//	| version 1 | result 1 | as much of the worker's address as fits, or the reason for a refusal |
type ConnectReply struct {
	Result Result
	Body   []byte
}

// A Result is a server's decision.
type Result uint8

// The results.
const (
	Accepted Result = iota
	Rejected
	Unreachable // with this manager, or at all
	TimedOut
	results
)

// Encode returns the private data.
func (r ConnectReply) Encode() []byte {
	return append([]byte{privateVersion, byte(r.Result)}, r.Body...)
}

// DecodeConnectReply undoes [ConnectReply.Encode].
func DecodeConnectReply(b []byte) (ConnectReply, error) {
	if err := checkPrivateVersion(b); err != nil || len(b) < ConnectReplySize || Result(b[1]) >= results {
		return ConnectReply{}, cmp.Or(err, errPrivateData)
	}
	return ConnectReply{Result(b[1]), b[ConnectReplySize:]}, nil
}

// Err is a refusal as the client sees it. The reason is quoted, since the peer is not yet trusted.
func (r ConnectReply) Err() error {
	kind := [results]error{uct.ErrRejected, uct.ErrRejected, uct.ErrUnreachable, uct.ErrTimedOut}[r.Result]
	if len(r.Body) == 0 {
		return kind
	}
	return fmt.Errorf("%w: %q", kind, r.Body)
}
