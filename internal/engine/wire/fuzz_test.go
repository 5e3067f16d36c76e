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
	f.Add(ReadyToSend{Serial: 3, Size: MaxEager + 1, ID: TaggedID, Source: [2]uint64{1, 2}}.Encode(new(Scratch)).Payload)
	f.Fuzz(func(t *testing.T, b []byte) {
		if m, err := DecodeReadyToSend(Packet{Payload: b}); err == nil {
			assert.Equal(t, b, m.Encode(new(Scratch)).Payload)
			assert.True(t, m.Size >= 0 && m.Size <= MaxMessage)
		}
	})
}

func FuzzReadyWithPayload(f *testing.F) {
	f.Add(ReadyWithPayload{Serial: 1, Payload: []byte("body")}.Encode(nil).Payload)
	f.Add(ReadyWithPayload{}.Encode(nil).Payload)
	f.Add([]byte{1})
	f.Fuzz(func(t *testing.T, b []byte) {
		m, payload, err := DecodeReadyWithPayload(Packet{Payload: b})
		assert.Equal(t, len(b) >= 8 && [8]byte(b) != [8]byte{}, err == nil)
		if err == nil {
			assert.Equal(t, b, ReadyWithPayload{m.Message, m.Serial, payload}.Encode(nil).Payload)
			assert.Len(t, payload, m.Size)
		}
	})
}

func FuzzPairing(f *testing.F) {
	f.Add(uint64(Request), []byte("\x03tcpaddress"))
	f.Add(uint64(Decline+1), []byte("\x09tcp"))
	f.Fuzz(func(t *testing.T, step uint64, payload []byte) {
		p := Packet{PairingID, uct.Header{A: step}, payload}
		if m, err := DecodePairing(p); err == nil {
			assert.Equal(t, p, m.Encode())
			assert.Contains(t, []PairingStep{Request, Reply, Acknowledge, Decline}, m.Step)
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

func FuzzAddress(f *testing.F) {
	f.Add(address.Encode(), 60)
	f.Add(address.Encode()[:addressHeaderSize+3], 0)
	f.Fuzz(func(t *testing.T, packed []byte, limit int) {
		if a, err := DecodeAddress(packed); err == nil {
			assert.Equal(t, packed, a.Encode())
			assert.LessOrEqual(t, len(a.EncodeWithin(limit)), max(0, limit))
		}
	})
}

// FuzzHeader covers the decoders that cannot fail. Whatever they return can be sent on, and no size is negative.
func FuzzHeader(f *testing.F) {
	f.Add(uint64(1), uint64(2), uint64(3), uint64(4), []byte("key"))
	f.Add(uint64(1<<63), uint64(1<<64-1), uint64(0), uint64(1<<63), []byte{})
	f.Fuzz(func(t *testing.T, a, b, c, d uint64, payload []byte) {
		h := uct.Header{A: a, B: b, C: c, D: d}
		for _, size := range []int{DecodeClearToSend(h).Bytes, DecodeClearToWrite(h).Bytes, DecodeSegment(h).Offset, DecodeCredit(h).Bytes} {
			assert.True(t, size >= 0 && size <= MaxMessage, size)
		}
		assert.Equal(t, h, DecodeMessage(h).Envelope().On(a).Encode())
		assert.Equal(t, DecodeClearToSend(h), DecodeClearToSend(DecodeClearToSend(h).Encode().Header))
		assert.Equal(t, DecodeSegment(h), DecodeSegment(DecodeSegment(h).Encode(payload).Header))
		assert.Equal(t, DecodeCancel(h), DecodeCancel(DecodeCancel(h).Encode(WithdrawID).Header))
		assert.Equal(t, DecodeCredit(h), DecodeCredit(DecodeCredit(h).Encode(CreditID).Header))
		assert.Equal(t, DecodeFlush(h), DecodeFlush(DecodeFlush(h).Encode(FlushID).Header))
		assert.Equal(t, DecodeDraining(h), DecodeDraining(DecodeDraining(h).Encode().Header))
		assert.Equal(t, DecodeReadDone(h), DecodeReadDone(DecodeReadDone(h).Encode().Header))
		assert.Equal(t, DecodeClearToWrite(h), DecodeClearToWrite(DecodeClearToWrite(h).Encode().Header))
		assert.Equal(t, DecodeWritten(h), DecodeWritten(DecodeWritten(h).Encode().Header))
		key := DecodeArenaKey(Packet{ArenaKeyID, h, payload})
		assert.Equal(t, key, DecodeArenaKey(key.Encode()))
		assert.Equal(t, Packet{ReadKeyID, uct.Header{A: a}, payload}, DecodeReadKey(Packet{ReadKeyID, h, payload}).Encode())
	})
}
