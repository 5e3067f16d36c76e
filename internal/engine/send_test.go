package engine

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/flow"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestEverySizeArrivesWhetherExpectedOrNot(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for i, size := range append(edgeSizes, segmentSize+1) {
			buffer := make([]byte, size)
			posted := b.ch.Irecv(b.peer, tag(1), buffer)
			a.send(1, content(i, size))
			b.finish(posted)
			require.True(t, bytes.Equal(content(i, size), buffer), "%d bytes", size)

			sent := a.isend(2, content(i, size))
			catchUp(a, b)
			b.expect(2, content(i, size))
			a.finish(sent)
		}
	})
}

func TestShortSendNeedsNoReceiveAndLongSendDoes(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		a.send(1, content(1, lane.MinEager))
		sent := a.isend(1, content(2, long))
		catchUp(a, b)
		require.True(t, isPending(sent))
		require.Less(t, b.held(), long)
		b.expect(1, content(1, lane.MinEager))
		b.expect(1, content(2, long))
		a.finish(sent)
	})
}

func TestSsendReturnsOnlyOnceMatched(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for _, size := range []int{0, 8, long} {
			done := start(func() error { return a.ch.Ssend(a.ctx, a.peer, tag(1), content(0, size)) })
			_, err := b.ch.Probe(b.ctx, b.peer, tag(1))
			require.NoError(t, err)
			catchUp(a, b)
			require.Empty(t, done)
			b.expect(1, content(0, size))
			require.NoError(t, await(a, done))
		}
	})
}

func TestSendrecvSwapsLongMessages(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		swap := func(s *side, mine, theirs int) error {
			got := make([]byte, long)
			_, sendErr, recvErr := s.ch.Sendrecv(s.ctx, s.peer, tag(mine), content(mine, long), s.peer, tag(theirs), got)
			assert.True(t, bytes.Equal(content(theirs, long), got))
			return errors.Join(sendErr, recvErr)
		}
		other := start(func() error { return swap(b, 2, 1) })
		require.NoError(t, swap(a, 1, 2))
		require.NoError(t, await(b, other))
	})
}

func TestMisfitConsumesTheMessageAndWritesNoFurther(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for _, size := range []int{16, 20 << 10, 2 * long} {
			for _, c := range []struct {
				want  Envelope
				cause error
				bytes int
			}{
				{Envelope{Type: 7, Count: size / 4}, ErrTruncated, size / 2},
				{Envelope{Type: AnyType}, ErrTruncated, size / 2},
				{Envelope{Type: 8, Count: size}, ErrType, 0},
			} {
				for _, expected := range []bool{true, false} {
					buffer := make([]byte, size)
					var received *Request
					if expected {
						received = b.ch.Irecv(b.peer, c.want, buffer[:size/2])
					}
					sent := a.ch.Isend(a.peer, Envelope{Type: 7, Count: size / 2}, content(0, size))
					if !expected {
						catchUp(a, b)
						received = b.ch.Irecv(b.peer, c.want, buffer[:size/2])
					}
					err := b.result(received)
					require.ErrorIs(t, err, c.cause)
					var failure *OpError
					require.ErrorAs(t, err, &failure)
					require.Equal(t, size, failure.Size)
					require.True(t, bytes.Equal(slices.Concat(content(0, c.bytes), make([]byte, size-c.bytes)), buffer))
					a.finish(sent)
				}
			}
		}
		a.send(0, content(5, 8))
		b.expect(0, content(5, 8))
	})
}

func TestRecvAllocAsksForTheSizeOfTheRightTypeAlone(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for _, size := range edgeSizes {
			right := a.ch.Isend(a.peer, Envelope{Type: 7, Count: size}, content(1, size))
			wrong := a.ch.Isend(a.peer, Envelope{Type: 8, Count: size}, content(2, size))
			var made [][]byte
			allocate := func(_ Envelope, size int) []byte {
				made = append(made, make([]byte, size))
				return made[0]
			}
			status, err := b.ch.RecvAlloc(b.ctx, b.peer, Envelope{Type: 7}, allocate)
			require.NoError(t, err)
			require.Equal(t, size, status.Count)
			_, err = b.ch.RecvAlloc(b.ctx, b.peer, Envelope{Type: 7}, allocate)
			require.ErrorIs(t, err, ErrType)
			require.Len(t, made, 1)
			require.True(t, bytes.Equal(content(1, size), made[0]))
			a.finish(right, wrong)
		}
	})
}

func TestCancelledSendArrivesOnlyIfAProbePromisedIt(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for _, probed := range []bool{false, true} {
			ctx, cancel := context.WithCancel(a.ctx)
			payload := slices.Clone(content(1, long))
			done := start(func() error { return a.ch.Send(ctx, a.peer, tag(1), payload) })
			b.until("the ready-to-send has come", func() bool { return len(b.peer.rendezvousIn) == 1 })
			if probed {
				_, err := b.ch.Probe(b.ctx, b.peer, tag(1))
				require.NoError(t, err)
			}
			cancel()
			require.ErrorIs(t, await(a, done), context.Canceled)
			clear(payload)
			a.send(1, content(2, 8))
			catchUp(a, b)
			if probed {
				b.expect(1, content(1, long))
			}
			b.expect(1, content(2, 8))
			require.NoError(t, a.peer.Flush(a.ctx))
		}
	})
}

func TestCancelledReceiveConsumesNothing(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		ctx, cancel := context.WithCancel(b.ctx)
		posted := b.irecv(1, 8)
		blocked := start(func() error {
			_, err := b.ch.Recv(ctx, b.peer, tag(1), make([]byte, 8))
			return err
		})
		b.until("the receive is parked", func() bool { return b.driver.Parked() == 1 })
		cancel()
		require.ErrorIs(t, await(b, blocked), context.Canceled)
		_, err := posted.Wait(ctx)
		require.ErrorIs(t, err, context.Canceled)
		require.True(t, posted.Cancel(), "a cancelled Wait leaves the request pending")
		a.send(1, content(0, 8))
		b.expect(1, content(0, 8))
	})
}

func TestWaitAnyReturnsTheRequestThatIsDone(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		external := b.ch.NewRequest(race.Claim{})
		requests := []*Request{nil, b.irecv(1, 0), b.irecv(2, 0), external}
		for _, want := range []int{2, 3, 1, -1} {
			switch want {
			case 1, 2:
				a.send(want, nil)
			case 3:
				go external.Complete(Status{}, nil)
			}
			got, err := WaitAny(b.ctx, len(requests), func(i int) *Request { return requests[i] })
			require.NoError(t, err)
			require.Equal(t, want, got)
			requests[max(0, got)] = nil
		}
	})
}

func TestFlushWaitsUntilAllHasReachedThePeer(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for range 100 {
			a.isend(1, content(0, 1000))
		}
		require.NoError(t, a.peer.Flush(a.ctx))
		require.Len(t, locked(b, func() []*inbound { return slices.Collect(b.ch.unexpected.All) }), 100)

		a.isend(2, content(0, segmentSize))
		flushed := start(func() error { return a.Flush(a.ctx) })
		catchUp(a, b)
		require.Empty(t, flushed, "a long message has not reached the peer before its receive")
		received := b.irecv(2, segmentSize)
		require.NoError(t, await(a, flushed))
		require.True(t, received.Succeeded())
	})
}

func TestSendAndRecvAllocateNothing(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		sendMixture(a)(b) // connects every lane
		for _, size := range []int{8, 16 << 10} {
			payload, buffer := content(0, size), make([]byte, size)
			var err error
			exchange := func() {
				if err == nil {
					err = a.ch.Send(a.ctx, a.peer, tag(1), payload)
				}
				if err == nil {
					_, err = b.ch.Recv(b.ctx, b.peer, tag(1), buffer)
				}
			}
			for range 20 {
				exchange()
			}
			assert.Zero(t, testing.AllocsPerRun(200, exchange), "%d bytes", size)
			require.NoError(t, err)
		}
	})
}

// A recordingLink takes every packet, and keeps it without its payload.
type recordingLink struct {
	sinkEndpoint
	packets []wire.Packet
}

func (r *recordingLink) Send(id uct.MessageID, h uct.Header, _ []byte) error {
	r.packets = append(r.packets, wire.Packet{ID: id, Header: h})
	return nil
}

// Each message is sent twice from the same state: by the short cut, and then through chooseProtocol.
func TestWhatSendAtOnceTakesChooseProtocolWouldSendEagerly(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		channels := []*Channel{a.ch, a.channel(2, Unmetered), a.channel(3, Control)}
		catchUp(a, b)
		a.driver.Lock()
		defer a.driver.Unlock()
		ep, l, link := a.peer, a.peer.lanes.Current(wireup.Messages), &recordingLink{}
		defer func(own uct.Endpoint) { l.Link, a.handlers.running = own, 0 }(l.Link)
		l.Link, a.handlers.running = link, 1
		ep.post(wire.Packet{ID: wire.WakeUpID}) // leaves the lane clear

		random, taken, drawn := rand.New(rand.NewPCG(1, 1)), 0, 0
		near := func(edges ...int) int { return max(0, edges[random.IntN(len(edges))]+random.IntN(3)-1) }
		compare := func(ActiveMessage) {
			ch, id := channels[random.IntN(len(channels))], uct.MessageID(random.IntN(2))
			size := near(0, 8, l.MaxCopy, lane.MinEager, l.MaxEager)
			var before flow.Credit
			before.Add(near(0, flow.Cost(size), flow.MaxCredit), false)
			before.Add(near(0, flow.Cost(size)), true)

			ep.credit, link.packets = before, nil
			if ch.sendAtOnce(ep, id, tag(1), content(0, size)) == nil {
				require.Empty(t, link.packets)
				return
			}
			left := ep.credit.Available()
			ep.credit = before
			op := ch.newOperation(Sending, ep, tag(1), content(0, size))
			op.startSend(sendMode{id: id})
			require.Equal(t, []wire.Packet{link.packets[0], link.packets[0]}, link.packets, "%d bytes with %+v", size, before)
			require.Equal(t, done, op.state)
			require.Equal(t, left, ep.credit.Available())
			if taken++; ch == a.ch && flow.Cost(size) > before.Available() {
				drawn++
			}
		}
		for range 300 {
			compare(ActiveMessage{})
			callHandler(compare, ActiveMessage{})
		}
		require.Greater(t, taken, 100)
		require.Positive(t, drawn, "no handler drew on its own credit")
	})
}

// stopped runs f while s can do nothing, like a process that has had SIGSTOP.
func (s *side) stopped(f func()) {
	s.driver.Lock()
	defer s.driver.Unlock()
	f()
}

func (s *side) briefly() context.Context {
	ctx, cancel := context.WithTimeout(s.ctx, 2*time.Millisecond)
	s.t.Cleanup(cancel)
	return ctx
}

// kept adds up the payloads of the sends that have not left.
func (s *side) kept() (bytes int) {
	return locked(s, func() int {
		for out := range s.peer.sends.All {
			bytes += len(out.payload)
		}
		return bytes
	})
}

func TestCancelledSendsToAStoppedPeerHoldBoundedMemory(t *testing.T) {
	const size, sends = 8 << 20, 20
	payload := content(1, size)
	for name, send := range map[string]func(ctx context.Context, s *side) error{
		"Send":       func(ctx context.Context, s *side) error { return s.ch.Send(ctx, s.peer, tag(1), payload) },
		"Ssend":      func(ctx context.Context, s *side) error { return s.ch.Ssend(ctx, s.peer, tag(1), payload) },
		"SendActive": func(ctx context.Context, s *side) error { return s.ch.SendActive(ctx, s.peer, 0, 1, payload) },
		"Sendrecv": func(ctx context.Context, s *side) error {
			_, err, _ := s.ch.Sendrecv(ctx, s.peer, tag(1), payload, s.peer, tag(1), nil)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			a, b := join(t, enginetest.Nearest())
			catchUp(a, b)
			b.stopped(func() {
				var together sync.WaitGroup
				for range sends {
					together.Go(func() { assert.ErrorIs(t, send(a.briefly(), a), context.DeadlineExceeded) })
				}
				together.Wait()
				for range sends {
					require.ErrorIs(t, send(a.briefly(), a), context.DeadlineExceeded)
				}
				assert.LessOrEqual(t, a.kept(), maxCancelledCopies)
				assert.Zero(t, locked(a, func() int { return len(a.peer.flushes) }))
			})
			require.NoError(t, a.peer.Flush(a.ctx))
			assert.Zero(t, locked(a, func() int { return a.cancelledCopies }))
		})
	}
}

func TestCancelledSendsThatAStoppedPeerGoesOnToReceiveAreWholeAndInOrder(t *testing.T) {
	const size, sends = 8 << 20, 6
	a, b := join(t, enginetest.Nearest())
	catchUp(a, b)
	buffers, receives := make([][]byte, sends+1), make([]*Request, sends+1)
	for i := range receives {
		buffers[i] = make([]byte, size)
		receives[i] = b.ch.Irecv(b.peer, tag(1), buffers[i])
	}
	b.stopped(func() {
		for i := range sends {
			payload := slices.Clone(content(i, size))
			require.ErrorIs(t, a.ch.Send(a.briefly(), a.peer, tag(1), payload), context.DeadlineExceeded)
			clear(payload)
		}
	})
	a.send(1, content(sends, size))
	for i, next := 0, 0; next <= sends; i++ {
		b.finish(receives[i])
		for next <= sends && !slices.Equal(buffers[i], content(next, size)) {
			next++
		}
		require.LessOrEqual(t, next, sends, "message %d is damaged or out of order", i)
		next++
	}
}

func TestSendBeyondTheReserveIsCancelledWithoutACopyOrElseArrivesWhole(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	locked(a, func() bool { a.cancelledCopies = maxCancelledCopies; return true })
	for _, probed := range []bool{false, true} {
		ctx, cancel := context.WithCancel(a.ctx)
		payload := slices.Clone(content(1, long))
		done := start(func() error { return a.ch.Send(ctx, a.peer, tag(1), payload) })
		b.until("the ready-to-send has come", func() bool { return len(b.peer.rendezvousIn) == 1 })
		if probed { // so the peer does not let go of it
			_, err := b.ch.Probe(b.ctx, b.peer, tag(1))
			require.NoError(t, err)
		}
		cancel()
		require.ErrorIs(t, await(a, done), context.Canceled)
		clear(payload)
		if probed {
			b.expect(1, content(1, long))
		}
		require.NoError(t, a.peer.Flush(a.ctx))
		assert.Equal(t, maxCancelledCopies, locked(a, func() int { return a.cancelledCopies }))
	}
}

func TestCancelledFlushesToAStoppedPeerLeaveNothingBehind(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	b.ch.Handle(1, func(ActiveMessage) {})
	require.NoError(t, a.ch.SendActive(a.ctx, a.peer, 0, 1, nil))
	ended, cancel := context.WithCancel(a.ctx)
	cancel()
	b.stopped(func() {
		for range 2000 { // more than a transport takes
			require.ErrorIs(t, a.ch.FlushActive(ended), context.Canceled)
			require.ErrorIs(t, a.peer.Flush(ended), context.Canceled)
		}
		assert.True(t, locked(a, func() bool {
			return len(a.peer.flushes) == 0 && enginetest.Field(a.peer.lanes.Current(wireup.Messages), "queue").IsZero()
		}))
	})
	require.NoError(t, a.ch.FlushActive(a.ctx))
	assert.EqualValues(t, 1, locked(b, func() uint64 { return b.handlers.handled }))
}

func TestSendsOfOneBufferThatAreCancelledTogetherShareACopy(t *testing.T) {
	const size, sends = 8 << 20, 20
	a, b := join(t, enginetest.Nearest())
	ctx, cancel := context.WithCancel(a.ctx)
	var together sync.WaitGroup
	for range sends {
		together.Go(func() { assert.ErrorIs(t, a.ch.Send(ctx, a.peer, tag(1), content(1, size)), context.Canceled) })
	}
	b.until("all are under way", func() bool { return len(b.peer.rendezvousIn) == sends })
	b.stopped(func() {
		cancel()
		together.Wait()
		copies := map[*byte]bool{}
		a.stopped(func() {
			for out := range a.peer.sends.All {
				copies[&out.payload[0]] = true
			}
		})
		assert.Len(t, copies, 1)
		assert.False(t, copies[&content(1, size)[0]])
	})
	require.NoError(t, a.peer.Flush(a.ctx))
	assert.Empty(t, locked(a, func() map[*byte]*outbound { return a.pools.copies }))
}
