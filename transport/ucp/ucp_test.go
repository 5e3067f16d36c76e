package ucp

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/rma"
)

func TestConstantsAreTheEnginesOwn(t *testing.T) {
	assert.Equal(t, []int{engine.AnySource, engine.AnyTag, engine.AnyType}, []int{AnySource, AnyTag, AnyType})
	assert.Equal(t, []engine.Class{engine.Metered, engine.Unmetered}, []engine.Class{engine.Class(Metered), engine.Class(Unmetered)})
	assert.Equal(t, []Direction{Direction(engine.Sending), Direction(engine.Receiving)}, []Direction{Sending, Receiving})
	for ours, theirs := range map[WaitPolicy]engine.WaitPolicy{
		Spin: engine.Spin, YieldCore: engine.YieldCore, SleepEarly: engine.SleepEarly, YieldGoroutine: engine.YieldGoroutine,
	} {
		assert.EqualValues(t, theirs, ours)
	}
	for ours, theirs := range map[Word]rma.Word{
		Int8: rma.Int8, Int16: rma.Int16, Int32: rma.Int32, Int64: rma.Int64, Float32: rma.Float32, Float64: rma.Float64,
	} {
		assert.EqualValues(t, theirs, ours)
	}
}

func TestEveryCallFailsWithThisPackagesOpError(t *testing.T) {
	a, _ := join(t, enginetest.Nearest())
	ctx, ch, ep, cause := a.ctx, a.ch, a.peer, errors.New("enough")
	a.finish(ch.IsendActive(ep, 0, 1, nil))
	ep.Abort(cause)
	second := func(_ Status, err error) error { return err }
	third := func(_ Status, _ bool, err error) error { return err }
	_, sendErr, _ := ch.Sendrecv(ctx, ep, tag(1), nil, nil, tag(1), nil)
	a.connectTo(a)
	_, _, recvErr := ch.Sendrecv(ctx, a.peer, tag(2), nil, ep, tag(1), nil)
	for direction, errs := range map[Direction][]error{
		Sending: {
			ch.Send(ctx, ep, tag(1), nil), ch.Ssend(ctx, ep, tag(1), nil), a.result(ch.Isend(ep, tag(1), nil)), sendErr,
			ch.FlushActive(ctx), ch.SendActive(ctx, ep, 0, 1, nil), third(ch.IsendActive(ep, 0, 1, nil).Test()),
		},
		Receiving: {
			second(ch.Recv(ctx, ep, tag(1), nil)), second(ch.RecvAlloc(ctx, ep, tag(1), nil)), recvErr,
			second(ch.Probe(ctx, ep, tag(1))), third(ch.Iprobe(ep, tag(1))),
			a.result(ch.Irecv(ep, tag(1), nil)), third(ch.Irecv(ep, tag(1), nil).Test()),
		},
	} {
		for i, err := range errs {
			var failure *OpError
			require.ErrorAs(t, err, &failure, "call %d", i)
			assert.Equal(t, direction, failure.Direction)
			assert.Same(t, ep, failure.Endpoint)
			assert.Same(t, cause, failure.Err)
		}
	}
}

func TestMisfitTellsWhatWasAskedAndWhatCame(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	sent, want := Envelope{Source: 1, Tag: 2, Type: 3, Count: 4}, Envelope{Source: AnySource, Tag: 2, Type: 3, Count: 1}
	require.NoError(t, a.ch.Send(a.ctx, a.peer, sent, content(0, 32)))
	status, err := b.ch.Recv(b.ctx, nil, want, make([]byte, 8))
	assert.Equal(t, Status{1, 2, 1}, status)
	assert.Equal(t, &OpError{Receiving, nil, want, 8, sent, 32, ErrTruncated}, err)
	assert.EqualError(t, err, "ucp: receive from source -1 with tag 2: the message is longer than the buffer")
}

func TestSendWhoseContextHasEndedNeedsNoEndpoint(t *testing.T) {
	a := newSide(t, Config{})
	ctx, cancel := context.WithCancel(a.ctx)
	cancel()
	_, sendErr, _ := a.ch.Sendrecv(ctx, nil, tag(1), nil, nil, tag(1), nil)
	for _, err := range []error{a.ch.Send(ctx, nil, tag(1), nil), a.ch.Ssend(ctx, nil, tag(1), nil), a.ch.SendActive(ctx, nil, 0, 1, nil), sendErr} {
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestNilAndZeroRequestsAreDone(t *testing.T) {
	for _, r := range []*Request{nil, {}} {
		_, done, testErr := r.Test()
		_, waitErr := r.Wait(t.Context())
		require.NoError(t, errors.Join(testErr, waitErr))
		assert.True(t, done)
		assert.False(t, r.Cancel())
		<-r.Done()
	}
}

func TestEveryCallOnAClosedWorkerSaysSo(t *testing.T) {
	c, s := newSide(t, Config{}), newServer(t, Config{})
	c.dial(s)
	s.accept()
	memory, err := c.AllocateMemory(8)
	require.NoError(t, err)
	defer memory.Close()
	remote, err := s.peer.UnpackKey(s.ctx, memory.Key())
	require.NoError(t, err)
	c.dial(s)
	unanswered := s.next()
	require.NoError(t, errors.Join(s.Close(), s.Close(), s.Shutdown(s.ctx), s.Flush(s.ctx), s.listener.Close()))

	failure := func(_ any, err error) error { return err }
	for i, err := range []error{
		failure(s.Connect(c.Address())), failure(s.Dial("127.0.0.1:1")), failure(s.Listen("127.0.0.1:0")),
		failure(s.OpenChannel(2, ChannelConfig{})), failure(s.listener.Next(s.ctx)), failure(unanswered.Accept()),
		s.ch.Send(s.ctx, s.peer, tag(1), nil), s.result(s.irecv(1, 8)), s.ch.FlushActive(s.ctx),
		s.peer.Flush(s.ctx), s.peer.Close(s.ctx), remote.Get(s.ctx, nil, 0), remote.Flush(s.ctx),
		failure(s.peer.Stream().Write([]byte{1})), failure(s.peer.Stream().Read([]byte{1})),
	} {
		require.ErrorIs(t, err, ErrClosed, "call %d", i)
	}
	unanswered.Reject("")
	s.peer.Abort(nil)
	s.ch.Handle(1, func(ActiveMessage) {})
	assert.False(t, s.Progress())
	assert.Empty(t, s.peer.Transport())
	assert.Nil(t, s.Sender(s.peer.Source()))
	require.NoError(t, errors.Join(s.peer.Stream().Close(), remote.Close()))
}

// A dial has no peer until it is answered, and must not be taken for one whose address says 0.
func TestDialIsNotMistakenForAWorkerWithTheIDZero(t *testing.T) {
	var never atomic.Bool
	never.Store(true)
	c, s := newSide(t, only(quick, wide.PausedBy(&never))), newServer(t, only(quick))
	address, err := wire.DecodeAddress(newSide(t, only(wide.PausedBy(&never))).Address())
	require.NoError(t, err)
	address.Worker = 0
	nobody, err := c.Connect(address.Encode())
	require.NoError(t, err)
	c.dial(s).Abort(nil)
	require.NoError(t, c.Close())
	assert.True(t, nobody.inner.Ended())
}
