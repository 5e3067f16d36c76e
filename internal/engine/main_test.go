package engine

import (
	"bytes"
	"context"
	flags "flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) {
	// The command line can override these.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flags.Set(name, value); err != nil {
			panic(err)
		}
	}
	leak.Main(m)
}

const (
	// patience turns a hang into a failure.
	patience = 40 * time.Second
	// long is a size that goes by rendezvous on every lane.
	long = maxEager + 1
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
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, w.Close())
	})
	s := &side{Worker: w, t: t, ctx: ctx}
	s.ch = s.channel(1, Metered)
	return s
}

func (s setup) join(t testing.TB) (a, b *side) {
	a = newSide(t, s.config)
	b = a
	if s.carrier != selfTransport {
		b = newSide(t, s.config)
	}
	return connect(a, b)
}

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

// channels opens one more channel on both sides.
func channels(a, b *side, context uint64, class Class) (onA, onB *Channel) {
	onA = a.channel(context, class)
	if a == b {
		return onA, onA
	}
	return onA, b.channel(context, class)
}

func tag(t int) Envelope { return Envelope{Tag: int32(t)} }

var noise = func() []byte {
	b := make([]byte, 2*segmentSize+1<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
}()

// content is a payload that differs with its seed. It must not be written.
func content(seed, size int) []byte { return noise[seed%4096:][:size:size] }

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

// catchUp returns once b has seen the start of all that a has sent, and a all that b answered.
func catchUp(a, b *side) {
	a.t.Helper()
	const marker = 1 << 30
	for _, way := range [][2]*side{{a, b}, {b, a}} {
		sent := way[0].isend(marker, nil)
		way[1].expect(marker, nil)
		way[0].finish(sent)
	}
}

// until waits for a condition on the worker's state, without driving the worker.
func (s *side) until(what string, holds func() bool) {
	s.t.Helper()
	for !locked(s, holds) {
		require.NoError(s.t, s.ctx.Err(), "waiting until %s", what)
		time.Sleep(100 * time.Microsecond)
	}
}

func locked[T any](s *side, read func() T) T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return read()
}

func (s *side) held() int { return locked(s, func() int { return s.room.held }) }

func (s *side) untilAsleep() { s.until("the worker sleeps", func() bool { return s.driver.asleep }) }

func isPending(r *Request) bool {
	_, done, _ := r.Test()
	return !done
}

// start runs a blocking call on a goroutine.
func start(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

func await[T any](s *side, from <-chan T) (item T) {
	s.t.Helper()
	select {
	case item = <-from:
	case <-s.ctx.Done():
		require.FailNow(s.t, "nothing came")
	}
	return item
}
