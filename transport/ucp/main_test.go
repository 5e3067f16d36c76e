package ucp

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestMain(m *testing.M) { enginetest.Main(m) }

const long = enginetest.Long

var (
	content, edgeSizes, start = enginetest.Content, enginetest.EdgeSizes, enginetest.Start
	quick, wide               = enginetest.Quick, enginetest.Wide
)

// A side is a worker, its endpoint for the other side, and the channel that they share.
type side struct {
	*Worker
	t    testing.TB
	ctx  context.Context
	peer *Endpoint
	ch   *Channel
}

func newSide(t testing.TB, config Config) *side {
	config.LoopbackOnly = true
	w, err := NewWorker(config)
	require.NoError(t, err)
	s := &side{Worker: w, t: t, ctx: enginetest.Adopt(t, w)}
	s.ch = s.channel(1, Metered)
	return s
}

func configOf(s enginetest.Setup) Config { return Config{Transports: s.Transports, Allowed: s.Allowed} }

func only(transports ...uct.Transport) Config { return Config{Transports: transports} }

var (
	sides = enginetest.Sides[*side]{Open: func(t testing.TB, s enginetest.Setup) *side { return newSide(t, configOf(s)) }, Connect: connect}

	join, onEverySetup = sides.Join, sides.OnEverySetup
)

func connect(a, b *side) (_, _ *side) {
	a.connectTo(b)
	b.connectTo(a)
	return a, b
}

func (s *side) connectTo(other *side) {
	var err error
	s.peer, err = s.Connect(other.Address())
	require.NoError(s.t, err)
}

func (s *side) channel(context uint64, class Class) *Channel {
	ch, err := s.OpenChannel(context, ChannelConfig{Class: class})
	require.NoError(s.t, err)
	return ch
}

func tag(t int) Envelope { return Envelope{Tag: int32(t)} }

func (s *side) send(t int, payload []byte) {
	s.t.Helper()
	require.NoError(s.t, s.ch.Send(s.ctx, s.peer, tag(t), payload))
}

func (s *side) isend(t int, payload []byte) *Request { return s.ch.Isend(s.peer, tag(t), payload) }

func (s *side) irecv(t, size int) *Request { return s.ch.Irecv(s.peer, tag(t), make([]byte, size)) }

// expect receives with this tag, and checks the payload.
func (s *side) expect(t int, want []byte) {
	s.t.Helper()
	got := make([]byte, len(want))
	status, err := s.ch.Recv(s.ctx, s.peer, tag(t), got)
	require.NoError(s.t, err)
	require.Equal(s.t, len(want), status.Count)
	require.True(s.t, bytes.Equal(want, got), "the payload of %d bytes differs", len(want))
}

func (s *side) result(r *Request) error {
	_, err := r.Wait(s.ctx)
	return err
}

func (s *side) finish(requests ...*Request) {
	s.t.Helper()
	for _, r := range requests {
		require.NoError(s.t, s.result(r))
	}
}

func (s *side) until(what string, holds func() bool) {
	s.t.Helper()
	enginetest.Until(s.ctx, s.t, s.driver, what, holds)
}

func locked[T any](s *side, read func() T) T { return enginetest.Locked(s.driver, read) }

func await[T any](s *side, from <-chan T) T {
	s.t.Helper()
	return enginetest.Await(s.ctx, s.t, from)
}

// sendMixture posts messages of every protocol, and returns a check that they arrive in order.
func sendMixture(from *side) (expectAt func(*side)) {
	var sent []*Request
	for i, size := range edgeSizes {
		sent = append(sent, from.isend(1, content(i, size)))
	}
	return func(to *side) {
		for i, size := range edgeSizes {
			to.expect(1, content(i, size))
		}
		from.finish(sent...)
	}
}

func (s *side) startClose() <-chan error { return start(func() error { return s.peer.Close(s.ctx) }) }

func (s *side) untilEnded() { s.until("the endpoint has ended", s.peer.inner.Ended) }

// held and unhandled are called with the lock.
func (s *side) held() int { return int(enginetest.Field(s.inner, "budget.held").Int()) }

func (s *side) unhandled() int { return enginetest.Field(s.ch, "active.unhandled").Len() }

func (s *side) endpoints() int { return enginetest.Field(s.inner, "endpoints").Len() }
