package wire

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// Both sides of a round trip could change together, so this also holds each packet to the table in doc.go.
func TestEveryMessageHasItsLayoutAndComesBackWhole(t *testing.T) {
	header := func(a, b, c, d uint64) uct.Header { return uct.Header{A: a, B: b, C: c, D: d} }
	same := func(want, got any) { t.Helper(); assert.Equal(t, want, got) }
	body := []byte("body")

	envelope := Envelope{Source: 2, Tag: 3, Type: 4, Count: 5}
	message := envelope.On(1)
	same(header(1, 2<<32|3, 4, 5), message.Encode())
	same(message, DecodeMessage(message.Encode()))
	same(envelope, message.Envelope())

	ready := ReadyToSend{message, 6, 0x807, ActiveID | Unmetered, BudgetForHandler, [2]uint64{}}
	p := ready.Encode(new(Scratch))
	same(Packet{2, message.Encode(), []byte{6, 0, 0, 0, 0, 0, 0, 0, 7, 8, 0, 0, 0, 0, 0, 0, 0x81, 2}}, p)
	gotReady, err := DecodeReadyToSend(p)
	require.NoError(t, err)
	same(ready, gotReady)

	pairing := Pairing{Reply, "tcp", body}
	same(Packet{11, header(2, 0, 0, 0), []byte("\x03tcpbody")}, pairing.Encode())
	gotPairing, err := DecodePairing(pairing.Encode())
	require.NoError(t, err)
	same(pairing, gotPairing)

	check := func(got Packet, want Packet) Packet { t.Helper(); same(want, got); return got }
	p = check(ClearToSend{7, 8}.Encode(), Packet{3, header(7, 8, 0, 0), nil})
	same(ClearToSend{7, 8}, DecodeClearToSend(p.Header))
	p = check(Segment{7, 8}.Encode(body), Packet{4, header(7, 8, 0, 0), body})
	same(Segment{7, 8}, DecodeSegment(p.Header))
	p = check(Cancel{7, true}.Encode(RefuseID), Packet{5, header(7, 1, 0, 0), nil})
	same(Cancel{7, true}, DecodeCancel(p.Header))
	p = check(Credit{7, true}.Encode(CreditID), Packet{7, header(7, 1, 0, 0), nil})
	same(Credit{7, true}, DecodeCredit(p.Header))
	p = check(Flush{7, true, 8}.Encode(FlushID), Packet{8, header(7, 1, 8, 0), nil})
	same(Flush{7, true, 8}, DecodeFlush(p.Header))
	p = check(Draining{true}.Encode(), Packet{12, header(1, 0, 0, 0), nil})
	same(Draining{true}, DecodeDraining(p.Header))
	p = check(ReadKey{7, body}.Encode(), Packet{18, header(7, 0, 0, 0), body})
	same(ReadKey{7, body}, DecodeReadKey(p))
	p = check(ReadDone{7, true}.Encode(), Packet{19, header(7, 1, 0, 0), nil})
	same(ReadDone{7, true}, DecodeReadDone(p.Header))
}

func TestReadyToSendThatCouldHarmItsReceiverIsAViolation(t *testing.T) {
	for name, m := range map[string]ReadyToSend{
		"no serial":         {},
		"wildcard":          {Serial: 1, Message: Envelope{Tag: -1}.On(1)},
		"control id":        {Serial: 1, ID: CreditID},
		"unknown condition": {Serial: 1, Awaits: Conditions},
		"negative size":     {Serial: 1, Size: -1},
		"too long":          {Serial: 1, Size: MaxMessage + 1},
		"too long to fetch": {Serial: 1, Size: MaxEager + 1, Awaits: Budget},
		"too long to hold":  {Serial: 1, Size: MaxActive + 1, ID: ActiveID},
	} {
		_, err := DecodeReadyToSend(m.Encode(new(Scratch)))
		assert.ErrorIs(t, err, uct.ErrReset, name)
	}
}

var (
	itself  = Entry{Self, ConnectsToInterface | CarriesData, 0, 1e10, nil}
	near    = Entry{"near", ConnectsToInterface | CarriesData, time.Microsecond, 5e9, []byte("a path")}
	paired  = Entry{"paired", PairsEndpoints | CarriesData, time.Second, 1e9, []byte("a port")}
	far     = Entry{"far", ConnectsToInterface, time.Millisecond, 1e6, []byte("a host")}
	address = Address{Worker: 1<<63 | 1, Window: 4096, Entries: []Entry{itself, near, paired, far}}
)

func TestAddressComesBackWholeOrNotAtAll(t *testing.T) {
	packed := address.Encode()
	got, err := DecodeAddress(packed)
	require.NoError(t, err)
	assert.Equal(t, address, got)
	for size := range packed {
		_, err = DecodeAddress(packed[:size])
		require.ErrorContains(t, err, "cut short")
	}
	_, err = DecodeAddress(append(packed, 0))
	require.ErrorContains(t, err, "1 bytes too many")
	_, err = DecodeAddress([]byte{Version + 1})
	require.ErrorContains(t, err, "the same release")
}

func TestShortenedAddressKeepsWhatCanCarryAHelloFarthestFirst(t *testing.T) {
	with := func(entries ...Entry) []byte { return Address{address.Worker, address.Window, entries}.Encode() }
	whole := address.Encode()
	assert.Equal(t, whole, address.EncodeWithin(len(whole)))
	assert.Equal(t, with(far, near), address.EncodeWithin(len(whole)-1))
	assert.Equal(t, with(far), address.EncodeWithin(len(with(far, near))-1))
	assert.Nil(t, address.EncodeWithin(len(with(far))-1))
}

func TestConnectRequestComesBackOnlyUnderItsKey(t *testing.T) {
	request := ConnectRequest{uct.Peer{Worker: 1, Link: 2}, []byte("address")}
	got, err := DecodeConnectRequest(request.Encode([]byte("key")), []byte("key"))
	require.NoError(t, err)
	assert.Equal(t, request, got)
	_, err = DecodeConnectRequest(request.Encode([]byte("key")), nil)
	require.ErrorContains(t, err, "different keys")
}

func TestConnectReplyComesBackWithItsCause(t *testing.T) {
	for result, cause := range map[Result]error{Rejected: uct.ErrRejected, Unreachable: uct.ErrUnreachable, TimedOut: uct.ErrTimedOut} {
		reply := ConnectReply{result, []byte("why")}
		got, err := DecodeConnectReply(reply.Encode())
		require.NoError(t, err)
		assert.Equal(t, reply, got)
		require.ErrorIs(t, got.Err(), cause)
	}
}
