package engine

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
)

func FuzzAddress(f *testing.F) {
	s := newSide(f, Config{})
	f.Add(s.Address())
	f.Add(s.Address()[:addressHeaderSize+3])
	f.Add([]byte{addressVersion + 1})
	f.Fuzz(func(t *testing.T, packed []byte) {
		a, err := unpackAddress(packed)
		if err != nil {
			return
		}
		assert.Equal(t, packed, a.pack())
		// Choosing a lane reads the transports' own addresses, and does no I/O.
		s.mu.Lock()
		defer s.mu.Unlock()
		s.shortlist(a, matchedRole)
	})
}

func FuzzOffer(f *testing.F) {
	f.Add(offer{serial: 1, size: long, id: msgTagged}.encode(new([offerSize]byte)))
	f.Add(offer{serial: 2, size: long, id: msgTagged, reason: needsRoom}.encode(new([offerSize]byte)))
	f.Fuzz(func(t *testing.T, b []byte) {
		if o, err := decodeOffer(b); err == nil {
			assert.Equal(t, b, o.encode(new([offerSize]byte)))
			assert.True(t, o.size >= 0 && o.size <= maxMessage)
		}
	})
}

func FuzzWireUpMessage(f *testing.F) {
	f.Add(uint64(request), []byte("\x03tcpaddress"))
	f.Add(uint64(begin), []byte("\x09tcp"))
	f.Fuzz(func(t *testing.T, step uint64, payload []byte) {
		if m, err := decodeWireUp(uct.Header{A: step}, payload); err == nil {
			h, encoded := m.encode()
			assert.Equal(t, step, h.A)
			assert.Equal(t, payload, encoded)
			assert.NotContains(t, []wireUpStep{noStep, begin, giveUp}, m.step)
		}
	})
}

// A sink is a transport that reaches everyone, swallows all, and does no I/O.
type sink struct {
	self.Transport
	name string
}

type sinkInterface struct{ uct.Interface }

type sinkEndpoint struct{}

func (s sink) Name() string { return s.name }

func (s sink) Open(config uct.Config) (uct.Interface, error) {
	iface, err := s.Transport.Open(config)
	return sinkInterface{iface}, err
}

func (sinkInterface) Reach(uct.WorkerID, []byte) error { return nil }

func (sinkInterface) Connect(uct.Peer, []byte, uct.Receiver) (uct.Endpoint, error) {
	return sinkEndpoint{}, nil
}

func (sinkEndpoint) Send(uct.MessageID, uct.Header, []byte) error { return nil }
func (sinkEndpoint) Flush() error                                 { return nil }
func (sinkEndpoint) Close()                                       {}

func (sinkEndpoint) Stream(_ uct.MessageID, _ uct.Header, payload []byte, _ int) (int, error) {
	return len(payload), nil
}

// A fuzzStep is six bytes: | lane and manner | id | header A | header B | size | an offer's id and reason |
type fuzzStep [6]byte

const (
	onSecondLane = 1 << iota
	inPieces
	userActs
)

func script(steps ...fuzzStep) (b []byte) {
	for _, step := range steps {
		b = append(b, step[:]...)
	}
	return b
}

// FuzzDispatcher plays a peer that says anything on two lanes, while the user posts operations.
func FuzzDispatcher(f *testing.F) {
	const tagged, active, offers, data = byte(msgTagged), byte(msgActive), byte(msgOffer), byte(msgData)
	f.Add(script(fuzzStep{0, tagged, 1, 0, 8}, fuzzStep{inPieces, active, 1, 0, 8}, fuzzStep{userActs, 0, 0, 0, 4}))
	f.Add(script(fuzzStep{userActs, 1}, fuzzStep{0, byte(msgAccept), 1, 9}, fuzzStep{0, byte(msgGoodbye)}))
	f.Add(script(fuzzStep{0, offers, 1, 0, 8, 1 | 2}, fuzzStep{userActs, 2}, fuzzStep{0, byte(msgFlush), 1, 1}, fuzzStep{0, byte(msgWithdraw), 1, 1}))
	f.Add(script(fuzzStep{inPieces, byte(msgBytes), 0, 0, 9}, fuzzStep{0, byte(msgBytesEnd)}, fuzzStep{0, byte(msgBytesRead), 1}))
	// Both lanes claim the same bytes of one message.
	f.Add(script(fuzzStep{userActs, 0, 0, 0, 8}, fuzzStep{0, offers, 1, 0, 8},
		fuzzStep{inPieces, data, 1, 0, 8}, fuzzStep{onSecondLane, data, 1, 0, 8}, fuzzStep{0, byte(msgNudge)}))
	f.Fuzz(func(t *testing.T, steps []byte) {
		s := newSide(t, only(sink{name: "first"}, sink{name: "second"}))
		remote := s.describe()
		remote.worker++
		var err error
		s.peer, err = s.Connect(remote.pack())
		require.NoError(t, err)
		lanes := locked(s, func() []*lane {
			s.peer.openLane(candidate{s.carriers[1], remote.entries[1]})
			for _, l := range s.peer.lanes {
				l.Connected()
			}
			return s.peer.lanes
		})
		var requests []*Request
		var announced [2]bool
		for ; len(steps) >= len(fuzzStep{}); steps = steps[len(fuzzStep{}):] {
			step := fuzzStep(steps)
			if step[0]&userActs != 0 {
				requests = append(requests, step.act(s))
				continue
			}
			s.mu.Lock()
			step.arrive(lanes[step[0]&onSecondLane], &announced[step[0]&onSecondLane])
			s.doChores()
			s.mu.Unlock()
		}
		require.NoError(t, s.Close())
		for _, r := range requests {
			require.False(t, isPending(r))
		}
		s.until("the handlers have ended", func() bool { return s.handlers.running == 0 })
		require.Zero(t, s.held())
		require.Zero(t, locked(s, func() [3]int { return s.room.unanswered }))
	})
}

func (step fuzzStep) act(s *side) *Request {
	switch step[1] % 6 {
	case 0:
		return s.irecv(int(step[3]), int(step[4]))
	case 1:
		return s.isend(0, content(0, long))
	case 2:
		s.ch.Handle(0, func(ActiveMessage) {})
	case 3:
		s.ch.Revoke()
	case 4:
		s.ch.Close()
	default:
		s.Drain()
	}
	return nil
}

// arrive keeps the transports' contract: a lane finishes one message before the next, and is silent once closed.
func (step fuzzStep) arrive(l *lane, announced *bool) {
	if *announced && l.isLive() {
		clear(l.Buffer(0))
		l.Complete()
	}
	if *announced = false; !l.isLive() {
		return
	}
	id, h, payload := uct.MessageID(step[1]), uct.Header{A: uint64(step[2]), B: uint64(int8(step[3]))}, bytes.Repeat(step[5:], int(step[4]))
	switch id {
	case msgOffer:
		o := offer{serial: 1 + uint64(step[5]>>4), size: int(step[4]), id: uct.MessageID(step[5] & 1), reason: offerReason(step[5] >> 1 & 3)}
		payload = o.encode(new([offerSize]byte))
	case msgFlush:
		h.C = 1
	}
	if *announced = step[0]&inPieces != 0 && len(payload) > 0; *announced {
		l.Announce(id, h, len(payload))
	} else {
		l.Deliver(id, h, payload)
	}
}
