package engine

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"pgregory.net/rapid"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/testsize"
)

// A model matches by searching two lists, as the MPI standard describes it.
type model struct {
	unexpected []*modelMessage
	posted     []*modelReceive
}

type modelMessage struct {
	Envelope
	payload []byte
	request *Request
}

type modelReceive struct {
	Envelope
	buffer  []byte
	request *Request
	matched *modelMessage
}

func (r *modelReceive) takes(m *modelMessage) bool {
	return (r.Source == AnySource || r.Source == m.Source) && (r.Tag == AnyTag || r.Tag == m.Tag)
}

func (s *model) arrive(m *modelMessage) {
	i := slices.IndexFunc(s.posted, func(r *modelReceive) bool { return r.takes(m) })
	if i < 0 {
		s.unexpected = append(s.unexpected, m)
		return
	}
	s.posted[i].matched = m
	s.posted = slices.Delete(s.posted, i, i+1)
}

func (s *model) post(r *modelReceive) {
	i := slices.IndexFunc(s.unexpected, r.takes)
	if i < 0 {
		s.posted = append(s.posted, r)
		return
	}
	r.matched = s.unexpected[i]
	s.unexpected = slices.Delete(s.unexpected, i, i+1)
}

// A matchingRun does the same to a channel and to the model.
type matchingRun struct {
	model
	a, b     *side
	from, to *Channel
	messages []*modelMessage
	receives []*modelReceive
}

var anySize = rapid.OneOf(rapid.IntRange(0, 64), rapid.IntRange(0, 10<<10), rapid.SampledFrom([]int{0, 8, lane.MinEager, lane.MinEager + 1, long}))

func drawEnvelope(t *rapid.T, least int32) Envelope {
	return Envelope{Source: rapid.Int32Range(least, 2).Draw(t, "source"), Tag: rapid.Int32Range(least, 2).Draw(t, "tag")}
}

func (run *matchingRun) send(t *rapid.T) {
	m := &modelMessage{Envelope: drawEnvelope(t, 0), payload: content(len(run.messages), anySize.Draw(t, "size"))}
	m.Count = len(run.messages) // tells the messages apart in a probe
	m.request = run.from.Isend(run.a.peer, m.Envelope, m.payload)
	run.messages = append(run.messages, m)
	run.arrive(m)
}

func (run *matchingRun) receive(pattern Envelope, capacity int) {
	r := &modelReceive{Envelope: pattern, buffer: make([]byte, capacity)}
	r.request = run.to.Irecv(nil, pattern, r.buffer)
	run.receives = append(run.receives, r)
	run.post(r)
}

func (run *matchingRun) cancel(t *rapid.T) {
	if len(run.receives) == 0 {
		t.Skip("no receive")
	}
	catchUp(run.a, run.b)
	r := run.receives[rapid.IntRange(0, len(run.receives)-1).Draw(t, "receive")]
	require.Equal(t, slices.Contains(run.posted, r), r.request.Cancel())
	run.posted = slices.DeleteFunc(run.posted, func(other *modelReceive) bool { return other == r })
}

func (run *matchingRun) probe(t *rapid.T) {
	catchUp(run.a, run.b)
	r := &modelReceive{Envelope: drawEnvelope(t, -1)}
	status, found, err := run.to.Iprobe(nil, r.Envelope)
	require.NoError(t, err)
	i := slices.IndexFunc(run.unexpected, r.takes)
	require.Equal(t, i >= 0, found)
	if found {
		m := run.unexpected[i]
		require.Equal(t, Status{m.Source, m.Tag, m.Count}, status)
	}
}

func (run *matchingRun) conclude(t *rapid.T) {
	for len(run.unexpected) > 0 {
		run.receive(Envelope{Source: AnySource, Tag: AnyTag}, long)
	}
	catchUp(run.a, run.b)
	for _, r := range run.posted {
		require.True(t, r.request.Cancel())
	}
	for _, r := range run.receives {
		status, err := r.request.Wait(run.b.ctx)
		m := r.matched
		switch {
		case m == nil:
			require.ErrorIs(t, err, context.Canceled)
			continue
		case len(m.payload) > len(r.buffer):
			require.ErrorIs(t, err, ErrTruncated)
		default:
			require.NoError(t, err)
		}
		n := min(len(m.payload), len(r.buffer))
		require.Equal(t, Status{m.Source, m.Tag, n}, status)
		require.True(t, bytes.Equal(m.payload[:n], r.buffer[:n]), "the payload differs")
	}
	for _, m := range run.messages {
		require.NoError(t, run.a.result(m.request))
	}
	require.Zero(t, run.b.held())
}

func TestMatchingFollowsTheModel(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		context := uint64(1)
		rapid.Check(t, func(t *rapid.T) {
			context++
			run := &matchingRun{a: a, b: b}
			run.from, run.to = channels(a, b, context, Metered)
			defer run.to.Close()
			defer run.from.Close()
			receive := func(t *rapid.T) { run.receive(drawEnvelope(t, -1), anySize.Draw(t, "capacity")) }
			t.Repeat(map[string]func(*rapid.T){
				"send": run.send, "send too": run.send, "receive": receive, "receive too": receive,
				"cancel": run.cancel, "probe": run.probe,
			})
			run.conclude(t)
		})
	})
}

// soon is a context that ends at a random moment of a short operation.
func soon(parent context.Context, random *rand.Rand) (context.Context, context.CancelFunc) {
	if random.IntN(3) > 0 {
		return context.WithCancel(parent)
	}
	return context.WithTimeout(parent, time.Duration(random.IntN(300))*time.Microsecond)
}

// Each source's messages are numbered by their tag. One that was reported sent must
// come, and one that was cancelled may, but all that come are whole and in order.
func TestImpatientGoroutinesGetWholeMessagesInOrder(t *testing.T) {
	const sources = 4
	last := testsize.Pick[int32](42, 120)
	sizeOf := func(number int32) int { return []int{0, 40, 3 << 10, 20 << 10, lane.MinEager, long, 8}[number%7] }
	onEverySetup(t, func(t *testing.T, a, b *side) {
		var all errgroup.Group
		var sent, received [sources][]bool
		for source := range int32(sources) {
			sent[source], received[source] = make([]bool, last+1), make([]bool, last+1)
			all.Go(func() error {
				random := rand.New(rand.NewPCG(1, uint64(source)))
				for number := range last {
					ctx, cancel := soon(a.ctx, random)
					send, payload := a.ch.Send, slices.Clone(content(int(number), sizeOf(number)))
					if random.IntN(4) == 0 {
						send = a.ch.Ssend
					}
					err := send(ctx, a.peer, Envelope{Source: source, Tag: number}, payload)
					cancel()
					clear(payload)
					if sent[source][number] = err == nil; err != nil && !errors.Is(err, context.DeadlineExceeded) {
						return err
					}
				}
				return a.ch.Send(a.ctx, a.peer, Envelope{Source: source, Tag: last}, content(int(last), sizeOf(last)))
			})
			all.Go(func() error {
				random, buffer := rand.New(rand.NewPCG(2, uint64(source))), make([]byte, long)
				for previous := int32(-1); previous < last; {
					ctx, cancel := soon(b.ctx, random)
					want := Envelope{Source: source, Tag: AnyTag}
					var status Status
					var err error
					if random.IntN(2) == 0 {
						status, err = b.ch.Recv(ctx, b.peer, want, buffer)
					} else {
						status, err = b.ch.RecvAlloc(ctx, b.peer, want, func(_ Envelope, size int) []byte { return buffer[:size] })
					}
					cancel()
					switch {
					case errors.Is(err, context.DeadlineExceeded) && b.ctx.Err() == nil:
						continue
					case err != nil:
						return err
					case status.Tag <= previous || !bytes.Equal(buffer[:status.Count], content(int(status.Tag), sizeOf(status.Tag))):
						return fmt.Errorf("%+v came after number %d, or is damaged", status, previous)
					}
					previous, received[source][status.Tag] = status.Tag, true
				}
				return nil
			})
		}
		require.NoError(t, all.Wait())
		for source := range sources {
			for number := range last {
				require.False(t, sent[source][number] && !received[source][number], "message %d of source %d was lost", number, source)
			}
		}
	})
}

func TestWildcardFaultsStrikeOnlyReceivesThatWouldWait(t *testing.T) {
	a, _ := join(t, enginetest.ToItself)
	cause, anyone := errors.New("source 3 died"), Envelope{Source: AnySource}
	named, older, newer := a.irecv(9, 0), a.ch.Irecv(nil, anyone, nil), a.ch.Irecv(nil, anyone, nil)
	a.ch.InterruptWildcard(3, cause)
	status, err := older.Wait(a.ctx)
	require.ErrorIs(t, err, cause)
	require.EqualValues(t, 3, status.Source)
	require.True(t, newer.Cancel())

	a.ch.InterruptWildcard(3, cause)
	a.send(0, nil)
	catchUp(a, a)
	a.finish(a.ch.Irecv(nil, anyone, nil))
	require.ErrorIs(t, a.result(a.ch.Irecv(nil, anyone, nil)), cause)

	waiting := a.ch.Irecv(nil, anyone, nil)
	require.True(t, isPending(waiting))
	a.ch.FailWildcards(4, cause, true)
	require.ErrorIs(t, a.result(waiting), cause)
	require.ErrorIs(t, a.result(a.ch.Irecv(nil, anyone, nil)), cause)
	require.True(t, isPending(named))
}

func TestChannelsMatchApart(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		from, to := channels(a, b, 17, Metered) // shares a cache slot with context 1
		require.NoError(t, from.Send(a.ctx, a.peer, tag(1), content(1, 8)))
		a.send(1, content(2, 8))
		b.expect(1, content(2, 8))
		got := make([]byte, 8)
		b.finish(to.Irecv(b.peer, tag(1), got))
		require.Equal(t, content(1, 8), got)
		_, err := a.OpenChannel(17, ChannelConfig{})
		require.ErrorContains(t, err, "open already")
	})
}

func TestRevokeFailsAllOnItsChannelAndNothingElse(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		mine, theirs := channels(a, b, 2, Metered)
		pending := []*Request{mine.Isend(a.peer, tag(1), content(0, long)), mine.Irecv(a.peer, tag(2), nil)}
		incoming := theirs.Isend(b.peer, tag(3), content(0, long))
		bystander := a.irecv(2, 0)
		probe := start(func() error {
			_, err := mine.Probe(a.ctx, nil, tag(4))
			return err
		})
		catchUp(a, b)
		mine.Revoke()
		for _, r := range append(pending, mine.Isend(a.peer, tag(1), nil), mine.Irecv(nil, tag(1), nil)) {
			require.ErrorIs(t, a.result(r), ErrRevoked)
		}
		require.ErrorIs(t, await(a, probe), ErrRevoked)
		require.ErrorIs(t, b.result(incoming), ErrRevoked)
		b.send(2, nil)
		a.finish(bystander)
		require.NoError(t, a.peer.Close(a.ctx), "nothing of the channel's is left to hold the endpoint open")
	})
}

// The race detector sees any touch of a buffer after Revoke.
func TestRevokeLetsGoOfBuffersInMidTransfer(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for round := range testsize.Pick[uint64](2, 4) {
			from, to := channels(a, b, 2+round, Metered)
			payload, buffer := slices.Clone(content(0, segmentSize+1<<20)), make([]byte, segmentSize+1<<20)
			received, sent := to.Irecv(b.peer, tag(1), buffer), from.Isend(a.peer, tag(1), payload)
			catchUp(a, b)
			if round%2 == 0 {
				from.Revoke()
				require.False(t, isPending(sent))
				clear(payload)
			} else {
				to.Revoke()
				require.False(t, isPending(received))
				clear(buffer)
			}
			for _, err := range []error{a.result(sent), b.result(received)} {
				if err != nil {
					require.ErrorIs(t, err, ErrRevoked)
				}
			}
			if round%2 == 0 && received.Succeeded() {
				require.True(t, slices.Equal(content(0, len(buffer)), buffer))
			}
			b.until("nothing is arriving", func() bool { return len(b.peer.inbounds()) == 0 })
		}
	})
}

func TestClosedChannelCompletesWhatWasPostedAndDropsTheRest(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		from, to := channels(a, b, 2, Metered)
		posted, outgoing := to.Irecv(b.peer, tag(1), make([]byte, long)), to.Isend(b.peer, tag(4), content(0, long))
		short, unmatched := from.Isend(a.peer, tag(2), content(0, 8)), from.Isend(a.peer, tag(3), content(0, long))
		catchUp(a, b)
		to.Close()
		assert.Zero(t, b.held())
		require.ErrorIs(t, b.result(to.Irecv(nil, tag(2), nil)), ErrClosed)
		require.ErrorIs(t, a.result(unmatched), ErrRefused)
		a.finish(short, from.Isend(a.peer, tag(1), content(0, long)), from.Irecv(a.peer, tag(4), make([]byte, long)))
		b.finish(posted, outgoing)
		assert.Nil(t, locked(b, func() *Channel { return b.channels.find(2) }))
		require.ErrorIs(t, a.result(from.Isend(a.peer, tag(1), content(0, long))), ErrRefused)
	})
}

func TestChannelExplainsFailuresAndHearsOfSlowWaits(t *testing.T) {
	a, _ := join(t, enginetest.ToItself)
	slow := make(chan struct{}, 1)
	ch, err := a.OpenChannel(2, ChannelConfig{
		Explain: func(e *OpError) error { return fmt.Errorf("tag %d: %w", e.Asked.Tag, e.Err) },
		OnSlow: func() {
			select {
			case slow <- struct{}{}:
			default:
			}
		},
	})
	require.NoError(t, err)
	r := ch.Irecv(nil, tag(5), nil)
	done := start(func() error { return a.result(r) })
	await(a, slow)
	ch.Revoke()
	require.EqualError(t, await(a, done), "tag 5: the channel was revoked")
}

// Otherwise the control traffic of a job that is stuck would pass for its progress.
func TestActivityCountsMatchesOnAnyButControlChannels(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	for _, class := range []Class{Metered, Unmetered, Control} {
		from, to := channels(a, b, 2+uint64(class), class)
		for _, expected := range []bool{false, true} {
			_, before := b.Activity()
			var received *Request
			if expected {
				received = to.Irecv(b.peer, tag(1), nil)
			}
			require.NoError(t, from.Send(a.ctx, a.peer, tag(1), nil))
			require.NoError(t, a.peer.Flush(a.ctx))
			if !expected {
				received = to.Irecv(b.peer, tag(1), nil)
			}
			b.finish(received)
			_, after := b.Activity()
			assert.Equal(t, class != Control, after != before, "class %d, expected: %v", class, expected)
		}
	}
}
