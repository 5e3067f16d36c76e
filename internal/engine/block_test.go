package engine

import (
	"bytes"
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/race"
)

// The run is no power of two, so that pieces end within one.
const runSize = 100

// blockSizes count runs: packed ahead, whole, eager in pieces, and by rendezvous.
var blockSizes = []int{0, 1, 3, 70, 600, long / runSize}

// column returns one of the two columns of a matrix.
func column(matrix []byte, index int) *datatype.Region {
	r := &datatype.Region{Memory: matrix}
	r.Layout.SetStrided(runSize, index, []datatype.Axis{{Count: len(matrix) / (2 * runSize), Stride: 2}})
	return r
}

func newMatrix(seed, rows int) []byte {
	return append(bytes.Clone(content(seed, rows*runSize)), content(seed+7, rows*runSize)...)
}

func packed(r *datatype.Region) []byte { return bytes.Join(r.Runs(), nil) }

// withColumn returns a copy of a matrix, with another column 1.
func withColumn(matrix, payload []byte) []byte {
	matrix = bytes.Clone(matrix)
	for i, r := range column(matrix, 1).Runs() {
		copy(r, payload[i*runSize:])
	}
	return matrix
}

func TestABlockArrivesPacked(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		for _, rows := range blockSizes[1:] {
			block := column(newMatrix(1, rows), 1)
			for _, capacity := range []int{rows * runSize, rows*runSize - 3} {
				got := make([]byte, capacity)
				received := b.ch.Irecv(b.peer, tag(1), got)
				require.NoError(t, a.ch.SendBlock(a.ctx, a.peer, tag(1), block))
				if err := b.result(received); capacity < rows*runSize {
					require.ErrorIs(t, err, ErrTruncated)
				} else {
					require.NoError(t, err)
				}
				require.True(t, bytes.Equal(packed(block)[:capacity], got), "%d rows", rows)
			}
		}
	})
}

func TestABlockIsFilledWhetherOrNotItsMessageCameFirst(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		// Under the detector, only a request on an unmetered channel unpacks in place.
		unmeteredA, unmeteredB := channels(a, b, 2, Unmetered)
		for _, ch := range [][2]*Channel{{a.ch, b.ch}, {unmeteredA, unmeteredB}} {
			for _, rows := range blockSizes {
				from, matrix := column(newMatrix(1, rows), 0), newMatrix(2, rows)
				want := withColumn(matrix, packed(from))
				received := ch[1].IrecvBlock(b.peer, tag(1), column(matrix, 1))
				a.finish(ch[0].IsendBlock(a.peer, tag(1), from), received)
				require.True(t, bytes.Equal(want, matrix), "%d rows, posted", rows)

				matrix = newMatrix(2, rows)
				sent := ch[0].IsendBlock(a.peer, tag(1), from)
				catchUp(a, b)
				status, err := ch[1].RecvBlock(b.ctx, b.peer, tag(1), column(matrix, 1))
				require.NoError(t, err)
				a.finish(sent)
				require.Equal(t, rows*runSize, status.Count)
				require.True(t, bytes.Equal(want, matrix), "%d rows, unexpected", rows)
			}
		}
	})
}

// Such a payload could be read by a device or copied by the peer, were its receive not a block.
func TestALongContiguousMessageFillsABlock(t *testing.T) {
	const rows = 4 * long / runSize
	onEverySetup(t, func(t *testing.T, a, b *side) {
		onA, onB := channels(a, b, 2, Unmetered)
		for _, payload := range [][]byte{make([]byte, rows*runSize), a.alloc(rows * runSize)} {
			copy(payload, content(1, len(payload)))
			matrix := b.alloc(2 * rows * runSize)
			want := withColumn(matrix, payload)
			a.finish(onB.IrecvBlock(b.peer, tag(1), column(matrix, 1)), onA.Isend(a.peer, tag(1), payload))
			require.True(t, bytes.Equal(want, matrix))
		}
	})
}

func TestSendrecvBlockUnpacksNothingIntoMemoryThatWasFreed(t *testing.T) {
	const rows = 70
	a, b := join(t, enginetest.Nearest())
	matrix, payload := a.alloc(2*rows*runSize), column(newMatrix(2, long/runSize+1), 0)
	done := start(func() error { return a.swap(a.ctx, payload, column(matrix, 1)) })
	b.until("the send has started", func() bool { return len(b.peer.rendezvousIn) == 1 })
	b.send(1, content(3, rows*runSize))
	catchUp(a, b)
	require.NoError(t, a.Free(matrix))
	b.expect(1, packed(payload))
	require.ErrorIs(t, await(a, done), ErrFreed)
}

func TestABlockOfSeveralSegmentsArrives(t *testing.T) {
	const rows = segmentSize/runSize + 1000
	for _, s := range []enginetest.Setup{enginetest.Nearest(), enginetest.OverTCP} {
		a, b := join(t, s)
		onA, onB := channels(a, b, 2, Unmetered)
		from, matrix := column(newMatrix(1, rows), 0), newMatrix(2, rows)
		want := withColumn(matrix, packed(from))
		a.finish(onB.IrecvBlock(b.peer, tag(1), column(matrix, 1)), onA.IsendBlock(a.peer, tag(1), from))
		require.True(t, bytes.Equal(want, matrix), s.Name)
	}
}

func TestAMessageOfAnotherLengthOrTypeWritesNothingInABlock(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	for _, rows := range blockSizes[1:] {
		matrix := newMatrix(2, rows)
		for _, c := range []struct {
			sent, asked Envelope
			want        error
		}{
			{Envelope{Type: 5, Count: rows + 1}, Envelope{Type: 5, Count: rows}, ErrTruncated},
			{Envelope{Type: 5, Count: rows - 1}, Envelope{Type: 5, Count: rows}, ErrShort},
			{Envelope{Type: 6, Count: rows}, Envelope{Type: 5, Count: rows}, ErrType},
			{Envelope{Type: 5, Count: rows + 1}, Envelope{Count: rows * runSize}, ErrTruncated},
			{Envelope{Type: 5, Count: rows - 1}, Envelope{Count: rows * runSize}, ErrShort},
		} {
			payload := content(1, c.sent.Count*runSize)
			received := b.ch.IrecvBlock(b.peer, c.asked, column(matrix, 1))
			a.finish(a.ch.Isend(a.peer, c.sent, payload))
			require.ErrorIs(t, b.result(received), c.want)

			sent := a.ch.Isend(a.peer, c.sent, payload)
			catchUp(a, b)
			_, err := b.ch.RecvBlock(b.ctx, b.peer, c.asked, column(matrix, 1))
			require.ErrorIs(t, err, c.want)
			a.finish(sent)
		}
		require.True(t, bytes.Equal(newMatrix(2, rows), matrix), "%d rows", rows)
	}
}

func TestRequestsOnInterleavedBlocksDoNotRace(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	matrix := newMatrix(1, 70)
	want := withColumn(matrix, content(2, 70*runSize))
	clear(want[:runSize])
	received := b.ch.IrecvBlock(b.peer, tag(1), column(matrix, 1))
	clear(matrix[:runSize])
	sent := b.ch.IsendBlock(b.peer, tag(2), column(matrix, 0))
	a.send(1, content(2, 70*runSize))
	b.finish(received, sent)
	assert.True(t, bytes.Equal(want, matrix))
}

func TestACancelledReceiveLeavesItsBlockAlone(t *testing.T) {
	a, b := join(t, enginetest.Nearest())
	matrix := newMatrix(1, 70)
	require.True(t, b.ch.IrecvBlock(b.peer, tag(1), column(matrix, 1)).Cancel())
	a.send(1, content(2, 70*runSize))
	b.expect(1, content(2, 70*runSize))
	assert.True(t, bytes.Equal(newMatrix(1, 70), matrix))
}

// beginBlock returns once a long block has begun to leave. Its receiver is then held still, until resume.
func beginBlock(a, b *side, send func() error, receive func() *Request) (sent <-chan error, received *Request, resume func()) {
	sent = start(send)
	b.until("the ready-to-send has come", func() bool { return len(b.peer.rendezvousIn) == 1 })
	a.driver.Lock()
	received = receive()
	b.driver.Lock()
	a.driver.Unlock()
	a.until("the payload has begun", func() bool { return a.peer.sends.Empty() || a.peer.sends.First().queued.Begun() })
	return sent, received, b.driver.Unlock
}

func TestASendOfABlockThatEndsMidwayLetsGoOfItsMemory(t *testing.T) {
	const rows = 30_000
	if enginetest.Nearest().Name != "shm" {
		t.Skip("a socket may take all of it")
	}
	for _, cause := range []error{context.Canceled, ErrRevoked} {
		a, b := join(t, enginetest.Nearest())
		onA, onB := channels(a, b, 2, Unmetered)
		block, matrix := column(newMatrix(1, rows), 0), newMatrix(2, rows)
		want := withColumn(matrix, packed(block))
		ctx, cancel := context.WithCancel(a.ctx)
		defer cancel()
		sent, received, resume := beginBlock(a, b,
			func() error { return onA.SendBlock(ctx, a.peer, tag(1), block) },
			func() *Request { return onB.IrecvBlock(b.peer, tag(1), column(matrix, 1)) })
		if errors.Is(cause, ErrRevoked) {
			onA.Revoke()
		} else {
			cancel()
		}
		err := await(a, sent)
		clear(block.Memory)
		resume()
		require.ErrorIs(t, err, cause)
		b.finish(received) // it is one segment, which had to be finished
		require.True(t, bytes.Equal(want, matrix))
	}
}

func TestSendrecvBlockSwapsBlocksThatOverlap(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		for _, rows := range blockSizes {
			onA, onB := newMatrix(1, rows), newMatrix(2, rows)
			wantA, wantB := withColumn(onA, packed(column(onB, 1))), withColumn(onB, packed(column(onA, 1)))
			done := start(func() error { return a.swap(a.ctx, column(onA, 1), column(onA, 1)) })
			require.NoError(t, b.swap(b.ctx, column(onB, 1), column(onB, 1)))
			require.NoError(t, await(a, done))
			require.True(t, bytes.Equal(wantA, onA) && bytes.Equal(wantB, onB), "%d rows", rows)
		}
	})
}

func (s *side) swap(ctx context.Context, payload, into *datatype.Region) error {
	_, sendErr, recvErr := s.ch.SendrecvBlock(ctx, s.peer, tag(1), payload, s.peer, tag(1), into)
	if sendErr != nil {
		return sendErr
	}
	return recvErr
}

func TestSendrecvBlockWritesNothingIfItsSendFailsAfterItsReceive(t *testing.T) {
	for _, rows := range blockSizes[1:] {
		a, b := join(t, enginetest.Nearest())
		matrix := newMatrix(1, rows)
		ctx, cancel := context.WithCancel(a.ctx)
		done := start(func() error { return a.swap(ctx, column(newMatrix(2, long/runSize+1), 0), column(matrix, 1)) })
		b.until("the send has started", func() bool { return len(b.peer.rendezvousIn) == 1 })
		b.send(1, content(3, rows*runSize))
		catchUp(a, b)
		cancel()
		require.ErrorIs(t, await(a, done), context.Canceled)
		require.True(t, bytes.Equal(newMatrix(1, rows), matrix), "%d rows", rows)
	}
}

func TestSendrecvBlockWritesNothingIfItsMessageIsCutShort(t *testing.T) {
	const rows = 2 * segmentSize / runSize
	a, b := join(t, enginetest.Nearest())
	matrix := newMatrix(1, rows)
	var received <-chan error
	sent, _, resume := beginBlock(a, b, func() error { return a.ch.Send(a.ctx, a.peer, tag(1), content(2, rows*runSize)) }, func() *Request {
		received = start(func() error {
			_, _, err := b.ch.SendrecvBlock(b.ctx, nil, Envelope{}, nil, b.peer, tag(1), column(matrix, 1))
			return err
		})
		b.until("the receive has matched", func() bool { return b.ch.unexpected.Empty() })
		return nil
	})
	a.ch.Revoke()
	resume()
	require.ErrorIs(t, await(a, sent), ErrRevoked)
	require.ErrorIs(t, await(b, received), ErrRevoked)
	require.True(t, bytes.Equal(newMatrix(1, rows), matrix))
}

func TestAnExchangeOfBlocksAllocatesNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("pools drop things at random under the race detector")
	}
	a, b := join(t, enginetest.Nearest())
	catchUp(a, b)
	for _, rows := range blockSizes[:5] { // one goroutine can drive both sides of these
		onA, onB := column(newMatrix(1, rows), 0), column(newMatrix(2, rows), 0)
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			_ = b.ch.SendBlock(b.ctx, b.peer, tag(1), onB)
			_ = a.swap(a.ctx, onA, onA)
			_, _ = b.ch.RecvBlock(b.ctx, b.peer, tag(1), onB)
		}), "%d rows", rows)
	}
}
