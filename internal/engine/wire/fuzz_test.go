package wire

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/transport/uct"
)

func FuzzReadyToSend(f *testing.F) {
	f.Add(ReadyToSend{Serial: 1, Size: MaxEager + 1, ID: TaggedID}.Encode(new(Scratch)).Payload)
	f.Add(ReadyToSend{Serial: 2, Size: MaxEager + 1, ID: TaggedID, Awaits: Budget}.Encode(new(Scratch)).Payload)
	f.Fuzz(func(t *testing.T, b []byte) {
		if m, err := DecodeReadyToSend(Packet{Payload: b}); err == nil {
			assert.Equal(t, b, m.Encode(new(Scratch)).Payload)
			assert.True(t, m.Size >= 0 && m.Size <= MaxMessage)
		}
	})
}

func FuzzWireUp(f *testing.F) {
	f.Add(uint64(Request), []byte("\x03tcpaddress"))
	f.Add(uint64(Decline+1), []byte("\x09tcp"))
	f.Fuzz(func(t *testing.T, step uint64, payload []byte) {
		p := Packet{WireUpID, uct.Header{A: step}, payload}
		if m, err := DecodeWireUp(p); err == nil {
			assert.Equal(t, p, m.Encode())
			assert.Contains(t, []WireUpStep{Request, Reply, Acknowledge, Decline}, m.Step)
		}
	})
}

func TestConnectRequestFitsEveryManager(t *testing.T) {
	assert.LessOrEqual(t, len(ConnectRequest{}.Encode(nil)), uct.MinPrivateData)
}

func FuzzPrivateData(f *testing.F) {
	key := []byte("key")
	good := ConnectRequest{uct.Peer{Worker: 1, Link: 2}, []byte("address")}.Encode(key)
	f.Add(good)
	f.Add(slices.Concat(ConnectRequest{Peer: uct.Peer{Worker: 1, Link: 3}}.Encode(key)[:proofAt], good[proofAt:]))
	f.Add(ConnectReply{Rejected, []byte("no\n\x1b[2J")}.Encode())
	f.Add([]byte{privateVersion + 1, 0})
	f.Fuzz(func(t *testing.T, b []byte) {
		request, err := DecodeConnectRequest(b, key)
		assert.Equal(t, bytes.HasPrefix(b, good[:ConnectRequestSize]), err == nil)
		if err == nil {
			assert.Equal(t, b, request.Encode(key))
		}
		if reply, err := DecodeConnectReply(b); err == nil {
			assert.Equal(t, b, reply.Encode())
			assert.NotRegexp(t, "[\x00-\x1f]", reply.Err().Error())
		}
	})
}
