// Package keyproof is the one place where a job's key is used: to prove that a side
// has it, and to derive other secrets from it. It does no I/O.
//
// Both are an HMAC-SHA256, under the key, of a label and a text. Each [Purpose] has its
// own label, so nothing that was made for one is of use for another.
//
// A proof is fresh only if its text holds something new from the side that checks it, such
// as a [Nonce]. The stream transports share one challenge and response for that, in package
// link. Each other user says beside its wire format why it needs a shape of its own.
package keyproof

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
)

// A Purpose is one use of the key.
type Purpose uint8

// The purposes.
const (
	StreamHandshake Purpose = iota // the frames that open a connection of shm or tcp
	DatagramHello                  // ud's handshake
	DatagramToken                  // what every later datagram of that connection carries
	RDMAHello                      // the first frame on a queue pair
	ConnectRequest                 // a client's private data, for a listener
	ControlRank                    // a rank's hello on its control stream
	ControlAgent                   // the answer to it
	ControlTLS                     // the secret of a control stream that crosses a network
	RankGossip                     // memberlist's key for the swap of addresses
	HostGossip                     // memberlist's key for watching hosts
	StreamAddress                  // the address that a dialer of tcp adds to those frames
	purposes
)

// The labels are part of the wire formats. None may begin with another.
var labels = [purposes]string{
	StreamHandshake: "gorun\x01",
	StreamAddress:   "gorun stream address",
	DatagramHello:   "gorun ud hello",
	DatagramToken:   "gorun ud token",
	RDMAHello:       "gorun rdma hello",
	ConnectRequest:  "gorun petition",
	ControlRank:     "gorun control: rank",
	ControlAgent:    "gorun control: agent",
	ControlTLS:      "gorun control: TLS",
	RankGossip:      "gorun gossip",
	HostGossip:      "gorun hosts",
}

const (
	// Size is the length of a whole proof, and of a secret.
	Size = sha256.Size
	// ShortSize is the least that a proof may be cut to, where room is scarce.
	ShortSize = 16
)

// Sum returns the proof, or the secret, for the text that the parts make end to end.
func (p Purpose) Sum(key []byte, parts ...[]byte) []byte {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(labels[p]))
	for _, part := range parts {
		mac.Write(part)
	}
	return mac.Sum(nil)
}

// Verify reports whether proof is Sum, or at least ShortSize bytes of its start.
// It takes the same time wherever they differ.
func (p Purpose) Verify(proof, key []byte, parts ...[]byte) bool {
	return len(proof) >= ShortSize && len(proof) <= Size && hmac.Equal(proof, p.Sum(key, parts...)[:len(proof)])
}

// A Nonce is a challenge that is never used twice.
type Nonce [16]byte

// NewNonce draws a random one.
func NewNonce() (n Nonce) {
	_, _ = rand.Read(n[:]) // it never fails
	return n
}
