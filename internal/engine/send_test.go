package engine

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/race"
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

// everyOther returns a cursor over half of the words of some memory, and what that packs into.
func everyOther(words int) (memory []byte, cursor datatype.Cursor, packed []byte) {
	var layout datatype.Layout
	layout.SetStrided(8, 0, []datatype.Axis{{Count: words, Stride: 2}})
	memory = slices.Clone(content(words, 16*words))
	for pair := range slices.Chunk(memory, 16) {
		packed = append(packed, pair[:8]...)
	}
	return memory, layout.Over(memory), packed
}

func TestPayloadThatIsNotContiguousArrivesPacked(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for _, words := range []int{2, 3000, long / 4} {
			_, cursor, packed := everyOther(words)
			for _, capacity := range []int{len(packed), len(packed) - 3} {
				got := make([]byte, capacity)
				var received *Request
				require.NoError(t, a.ch.SendFrom(a.ctx, a.peer, tag(1), cursor, func() { received = b.ch.Irecv(b.peer, tag(1), got) }))
				require.Equal(t, capacity < len(packed), errors.Is(b.result(received), ErrTruncated))
				require.True(t, bytes.Equal(packed[:capacity], got), "%d words", words)
			}
		}
	})
}

func TestCancelledSendFromACursorLetsGoOfItsMemory(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	memory, cursor, packed := everyOther(long / 4)
	ctx, cancel := context.WithCancel(a.ctx)
	require.ErrorIs(t, a.ch.SendFrom(ctx, a.peer, tag(1), cursor, func() {
		_, err := b.ch.Probe(b.ctx, b.peer, tag(1))
		require.NoError(t, err)
		cancel()
	}), context.Canceled)
	clear(memory)
	b.expect(1, packed)
}
