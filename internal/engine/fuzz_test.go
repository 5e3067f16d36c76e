package engine

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
)

func FuzzAddress(f *testing.F) {
	s := newSide(f, Config{})
	f.Add(s.Address())
	f.Add(s.Address()[:17])
	f.Add([]byte{wire.Version + 1})
	f.Fuzz(func(t *testing.T, packed []byte) {
		a, err := wire.DecodeAddress(packed)
		if err != nil {
			return
		}
		assert.Equal(t, packed, a.Encode())
		// Choosing a lane reads the transports' own addresses, and does no I/O.
		s.driver.Lock()
		defer s.driver.Unlock()
		s.interfaces.Select(a, wireup.Messages)
	})
}

// A sink is a transport that reaches everyone, swallows all, and does no I/O.
type sink struct {
	self.Transport
	name   string
	accept func(uct.Peer, uct.Endpoint) uct.Receiver
}

type sinkInterface struct{ uct.Interface }

type sinkEndpoint struct{}

func (s *sink) Name() string { return s.name }

func (s *sink) Open(config uct.Config) (uct.Interface, error) {
	s.accept = config.Accept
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

// A fuzzStep is six bytes: | lane and manner | id | header A | header B | size | a ready-to-send's id and condition |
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
	const tagged, active, ready, segment = byte(wire.TaggedID), byte(wire.ActiveID), byte(wire.ReadyToSendID), byte(wire.SegmentID)
	f.Add(script(fuzzStep{0, tagged, 1, 0, 8}, fuzzStep{inPieces, active, 1, 0, 8}, fuzzStep{userActs, 0, 0, 0, 4}))
	f.Add(script(fuzzStep{userActs, 1}, fuzzStep{0, byte(wire.ClearToSendID), 1, 9}, fuzzStep{0, byte(wire.GoodbyeID)}))
	f.Add(script(fuzzStep{0, ready, 1, 0, 8, 1 | 2}, fuzzStep{userActs, 2}, fuzzStep{0, byte(wire.FlushID), 1, 1}, fuzzStep{0, byte(wire.WithdrawID), 1, 1}))
	f.Add(script(fuzzStep{inPieces, byte(wire.StreamDataID), 0, 0, 9}, fuzzStep{0, byte(wire.StreamEndID)}, fuzzStep{0, byte(wire.StreamReadID), 1}))
	f.Add(script(fuzzStep{0, byte(wire.ArenaKeyID), 0, 0, 9}, fuzzStep{userActs, 1}, fuzzStep{0, byte(wire.ClearToWriteID), 1, 18}, fuzzStep{0, byte(wire.WrittenID), 1}))
	// A payload comes with its ready-to-send: before its receive, after it, and before a revocation.
	const brings = byte(wire.ReadyWithPayloadID)
	f.Add(script(fuzzStep{0, brings, 1, 0, 16, 1}, fuzzStep{userActs, 0, 0, 0, 4}, fuzzStep{userActs, 0, 0, 0, 8},
		fuzzStep{inPieces, brings, 1, 0, 16, 2}, fuzzStep{0, brings, 1, 0, 16, 3}, fuzzStep{userActs, 3}))
	// Both lanes claim the same bytes of one message.
	f.Add(script(fuzzStep{userActs, 0, 0, 0, 8}, fuzzStep{0, ready, 1, 0, 8},
		fuzzStep{inPieces, segment, 1, 0, 8}, fuzzStep{onSecondLane, segment, 1, 0, 8}, fuzzStep{0, byte(wire.WakeUpID)}))
	f.Fuzz(func(t *testing.T, steps []byte) {
		second := &sink{name: "second"}
		s := newSide(t, only(&sink{name: "first"}, second))
		remote := s.interfaces.Address
		remote.Worker++
		var err error
		s.peer, err = s.Connect(remote.Encode())
		require.NoError(t, err)
		lanes := locked(s, func() []*receiver {
			second.accept(s.peer.lanes.Peer, sinkEndpoint{})
			for _, r := range s.peer.receivers {
				r.Connected()
			}
			return s.peer.receivers
		})
		var requests []*Request
		var announced [2]bool
		for ; len(steps) >= len(fuzzStep{}); steps = steps[len(fuzzStep{}):] {
			step := fuzzStep(steps)
			if step[0]&userActs != 0 {
				requests = append(requests, step.act(s))
				continue
			}
			s.driver.Lock()
			step.arrive(lanes[step[0]&onSecondLane], &announced[step[0]&onSecondLane])
			s.driver.Progress()
			s.driver.Unlock()
		}
		require.NoError(t, s.Close())
		for _, r := range requests {
			require.False(t, isPending(r))
		}
		s.until("the handlers have ended", func() bool { return s.handlers.running == 0 })
		require.Zero(t, s.held())
		require.Zero(t, locked(s, func() [3]int { return s.budget.unanswered }))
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
func (step fuzzStep) arrive(l *receiver, announced *bool) {
	if *announced && l.IsLive() {
		clear(l.Buffer(0))
		l.Complete()
	}
	if *announced = false; !l.IsLive() {
		return
	}
	id, h, payload := uct.MessageID(step[1]), uct.Header{A: uint64(step[2]), B: uint64(int8(step[3]))}, bytes.Repeat(step[5:], int(step[4]))
	switch id {
	case wire.ReadyToSendID:
		m := wire.ReadyToSend{Serial: 1 + uint64(step[5]>>4), Size: int(step[4]), ID: uct.MessageID(step[5] & 1), Awaits: wire.Condition(step[5] >> 1 & 3)}
		payload = m.Encode(new(wire.Scratch)).Payload
	case wire.FlushID:
		h.C = 1
	}
	if *announced = step[0]&inPieces != 0 && len(payload) > 0; *announced {
		l.Announce(id, h, len(payload))
	} else {
		l.Deliver(id, h, payload)
	}
}
