package engine

import (
	"bytes"
	"context"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// severalTurns is a size that one turn of copying does not finish.
const severalTurns = 3 * piecesPerTurn * maxPiece

func (s *side) alloc(size int) []byte {
	buffer, err := s.heap.Alloc(size)
	require.NoError(s.t, err)
	return buffer
}

func (s *side) allocOf(payload []byte) []byte { return append(s.alloc(len(payload))[:0], payload...) }

// joinHeaps returns two sides that have mapped each other's first arena.
func joinHeaps(t *testing.T) (a, b *side) {
	if enginetest.Nearest().Name != enginetest.OverShm.Name {
		t.Skip("no memory is shared")
	}
	a, b = join(t, enginetest.OverShm)
	for _, way := range [][2]*side{{a, b}, {b, a}} {
		from, to := way[0], way[1]
		sent := from.isend(0, from.allocOf(content(0, long)))
		to.expect(0, content(0, long))
		from.finish(sent)
		to.until("the arena is mapped", func() bool { return to.heap.Peer(uint64(from.ID())).Has(0) })
	}
	return a, b
}

// holdCopying keeps a side from copying by itself, as if it were busy, until the result is called.
func (s *side) holdCopying() (resume func()) {
	s.until("it has nothing to copy", func() bool {
		held := !s.transfers.backlogged
		s.transfers.backlogged = true
		return held
	})
	return func() {
		s.driver.Lock()
		defer s.driver.Unlock()
		s.transfers.backlogged = false
		s.transfers.schedule()
	}
}

// withTransfer waits for a transfer that has pieces to copy, and calls f with the lock.
func (s *side) withTransfer(f func(*transfer)) {
	s.until("there is something to copy", func() bool {
		t := s.transfers.next()
		if t != nil {
			f(t)
		}
		return t != nil
	})
}

type copyCounts struct{ read, written, segments int }

func (s *side) counts() copyCounts {
	return locked(s, func() copyCounts { return copyCounts{s.transfers.read, s.transfers.written, int(s.inspector.segments)} })
}

// countCopies returns what is copied from a to b during f.
func countCopies(a, b *side, f func()) copyCounts {
	sender, receiver := a.counts(), b.counts()
	f()
	return copyCounts{b.counts().read - receiver.read, a.counts().written - sender.written, a.counts().segments - sender.segments}
}

func sendInto(a, b *side, payload, buffer []byte) {
	received := b.ch.Irecv(b.peer, tag(1), buffer)
	a.send(1, payload)
	b.finish(received)
	require.True(a.t, bytes.Equal(payload, buffer[:len(payload)]))
}

func TestPayloadInAHeapIsCopiedOnce(t *testing.T) {
	a, b := joinHeaps(t)
	for i, size := range []int{lane.MinEager + 1, 2 * maxPiece, 2*maxPiece + 1, severalTurns + 4097} {
		payload := content(i, size)
		source, target := a.allocOf(content(i, size+3))[3:], b.alloc(size+9)
		copy(source, payload)
		assert.Equal(t, copyCounts{read: size}, countCopies(a, b, func() { sendInto(a, b, source, make([]byte, size)) }))
		assert.Equal(t, copyCounts{written: size}, countCopies(a, b, func() { sendInto(a, b, content(i+1, size), target[1:]) }))
		both := countCopies(a, b, func() { sendInto(a, b, source, target[1:]) })
		assert.Equal(t, [2]int{size, 0}, [2]int{both.read + both.written, both.segments})
		assert.Equal(t, make([]byte, 9), append(target[:1:1], target[1+size:]...))
		assert.Equal(t, copyCounts{segments: 1}, countCopies(a, b, func() { sendInto(a, b, payload, make([]byte, size)) }))
	}
}

func TestEitherSideDoesWhatTheOtherLeaves(t *testing.T) {
	a, b := joinHeaps(t)
	for range 2 { // the ends depend on the ids, not on the direction
		a, b = b, a
		source := a.allocOf(content(1, severalTurns))
		resume := a.holdCopying()
		assert.Equal(t, copyCounts{read: severalTurns}, countCopies(a, b, func() { sendInto(a, b, source, b.alloc(severalTurns)) }))
		resume()
		resume = b.holdCopying()
		assert.Equal(t, copyCounts{written: severalTurns}, countCopies(a, b, func() { sendInto(a, b, source, b.alloc(severalTurns)) }))

		resumeSender, target := a.holdCopying(), b.alloc(severalTurns)
		shared := countCopies(a, b, func() {
			sent, received := a.isend(1, source), b.ch.Irecv(b.peer, tag(1), target)
			a.withTransfer(func(t *transfer) { t.out.writePieces() })
			resume()
			a.finish(sent)
			b.finish(received)
		})
		resumeSender()
		assert.Equal(t, copyCounts{read: severalTurns / 3 * 2, written: severalTurns / 3}, shared)
		assert.True(t, bytes.Equal(source, target))
	}
}

func TestInAnExchangeEachSideWritesWhatItsCacheHolds(t *testing.T) {
	a, b := joinHeaps(t)
	for size, writes := range map[int]bool{2 * maxPiece: true, severalTurns: false} {
		sides := []*side{a, b}
		var resumes []func()
		var requests [2][]*Request
		var targets [2][]byte
		for i, s := range sides {
			resumes, targets[i] = append(resumes, s.holdCopying()), s.alloc(size)
			requests[i] = append(requests[i], s.isend(1, s.allocOf(content(i, size))))
		}
		for i, s := range sides {
			requests[i] = append(requests[i], s.ch.Irecv(s.peer, tag(1), targets[i]))
		}
		for _, s := range sides {
			s.until("it could both read and write", func() bool { return !s.transfers.owed.Empty() && !s.transfers.optional.Empty() })
			s.withTransfer(func(first *transfer) { assert.Equal(t, writes, first.out != nil, size) })
		}
		resumes[0]() // one side alone finishes both messages
		a.finish(requests[0]...)
		resumes[1]()
		b.finish(requests[1]...)
		for i, s := range sides {
			assert.True(t, bytes.Equal(content(1-i, size), targets[i]))
			assert.Zero(t, locked(s, func() int { return s.transfers.sends }))
		}
	}
}

func TestPiecesCoverAPayloadOfAnySize(t *testing.T) {
	for _, size := range []int{1, 4097, lane.MinEager + 1, 1 << 20, 1<<20 + 1, 1<<33 + 5, 1 << 46} {
		tr := transfer{}
		tr.divide(size)
		require.Less(t, tr.pieces, 1<<16)
		covered := 0
		for range tr.pieces {
			start, end := tr.nextPiece()
			require.True(t, start == covered && end > start)
			covered = end
		}
		require.Equal(t, size, covered)
	}
}

func TestDirectMessageThatDoesNotFitWritesNoMoreThanItMay(t *testing.T) {
	a, b := joinHeaps(t)
	for _, payload := range [][]byte{content(1, severalTurns), a.allocOf(content(1, severalTurns))} {
		for _, room := range []int{0, 5, long} {
			target := b.alloc(severalTurns)
			received := b.ch.Irecv(b.peer, tag(1), target[:room])
			a.send(1, payload)
			require.ErrorIs(t, b.result(received), ErrTruncated)
			require.True(t, bytes.Equal(append(bytes.Clone(payload[:room]), make([]byte, severalTurns-room)...), target))
		}
		target := b.alloc(severalTurns)
		received := b.ch.Irecv(b.peer, Envelope{Tag: 1, Type: 7, Count: severalTurns}, target)
		a.send(1, payload)
		require.ErrorIs(t, b.result(received), ErrType)
		require.True(t, bytes.Equal(make([]byte, severalTurns), target))
	}
}

func TestReceiverNeverDeliversWhatACancelledSenderChanged(t *testing.T) {
	a, b := joinHeaps(t)
	for _, target := range [][]byte{make([]byte, severalTurns), b.alloc(severalTurns)} {
		source := a.allocOf(content(1, severalTurns))
		resumeSender, resume := a.holdCopying(), b.holdCopying()
		ctx, cancel := context.WithCancel(a.ctx)
		received := b.ch.Irecv(b.peer, tag(1), target)
		sent := start(func() error { return a.ch.Send(ctx, a.peer, tag(1), source) })
		b.withTransfer(func(t *transfer) { t.in.readPieces() })
		cancel()
		require.ErrorIs(t, await(a, sent), context.Canceled)
		clear(source)
		resume()
		b.finish(received)
		resumeSender()
		require.True(t, bytes.Equal(content(1, severalTurns), target))
	}
}

// stopInMidPiece starts a message into target, and leaves its sender as if it were stopped after claiming a piece.
func stopInMidPiece(a, b *side, target []byte) (received *Request, goOn func()) {
	a.holdCopying()
	a.isend(1, content(1, len(target)))
	received = b.ch.Irecv(b.peer, tag(1), target)
	a.withTransfer(func(t *transfer) { require.True(a.t, t.peer.Claim(t.pieces)) })
	return received, func() {
		a.withTransfer(func(t *transfer) {
			assert.False(a.t, t.peer.Claim(t.pieces))
			t.peer.EndWrite()
			a.peer.post(wire.Written{Serial: t.out.serial}.Encode())
		})
	}
}

func TestRevokedReceiveOutlastsThePieceThatIsBeingWritten(t *testing.T) {
	for name, end := range map[string]func(b *side, goOn func()){
		"the piece ends":  func(_ *side, goOn func()) { goOn() },
		"the sender dies": func(b *side, _ func()) { b.peer.Abort(ErrReset) },
	} {
		t.Run(name, func(t *testing.T) {
			a, b := joinHeaps(t)
			received, goOn := stopInMidPiece(a, b, b.alloc(severalTurns))
			// The sender hears nothing while it is stopped.
			out := locked(a, func() *outbound { return a.transfers.next().out })
			locked(a, func() bool { delete(a.peer.rendezvousOut, out.serial); return true })
			b.ch.Revoke()
			require.True(t, isPending(received))
			end(b, goOn)
			require.Error(t, b.result(received))
		})
	}
}

func TestReceiveOutlastsThePieceOfAPeerThatBrokeTheProtocol(t *testing.T) {
	for name, end := range map[string]func(b *side, piece *arena.View){
		"the piece ends":    func(_ *side, piece *arena.View) { piece.EndWrite() },
		"the sender dies":   func(b *side, _ *arena.View) { b.peer.FenceOff(ErrReset) },
		"the worker closes": func(b *side, _ *arena.View) { require.NoError(t, b.Close()) },
	} {
		t.Run(name, func(t *testing.T) {
			a, b := joinHeaps(t)
			received, _ := stopInMidPiece(a, b, b.alloc(severalTurns))
			var piece arena.View // which outlasts the sender's endpoint, as it would in a process that is stopped
			a.withTransfer(func(t *transfer) { piece, t.peer = t.peer, arena.View{} })
			defer piece.Release()
			b.peer.Abort(wire.Violation("nonsense"))
			time.Sleep(15 * time.Millisecond)
			require.True(t, isPending(received))
			require.True(t, b.peer.MayWrite())
			require.False(t, piece.IsOpen())
			end(b, &piece)
			require.ErrorIs(t, b.result(received), wire.ErrViolation)
		})
	}
}

func TestFreeOutlastsThePieceThatIsBeingWritten(t *testing.T) {
	a, b := joinHeaps(t)
	target := b.alloc(severalTurns)
	received, goOn := stopInMidPiece(a, b, target)
	locked(a, func() bool { clear(a.peer.rendezvousOut); return true })
	freed := start(func() error { return b.Free(target) })
	a.until("the gate is closed", func() bool { return !a.transfers.next().peer.IsOpen() })
	select {
	case err := <-freed:
		require.FailNow(t, "Free did not wait", "it gave %v", err)
	case <-time.After(10 * time.Millisecond):
	}
	goOn()
	require.NoError(t, await(b, freed))
	require.ErrorIs(t, b.result(received), ErrFreed)
}

// Segments may take another lane than the word that the last piece is written, and so come first.
func TestSegmentsDoNotReviveAReceiveThatWasGivenUp(t *testing.T) {
	a, b := joinHeaps(t)
	target := b.alloc(severalTurns)
	received, _ := stopInMidPiece(a, b, target)
	locked(a, func() bool { clear(a.peer.rendezvousOut); return true })
	b.ch.Revoke()
	a.withTransfer(func(t *transfer) {
		out := t.out
		t.peer.EndWrite()
		endTransfer(&out.direct)
		out.beginSegments()
	})
	require.ErrorIs(t, b.result(received), ErrRevoked)
	assert.True(t, bytes.Equal(make([]byte, severalTurns), target))
}

// A transport may have taken a part of the packet, and is then given the whole again.
func TestReadyToSendStaysTheSameOnceItsGrantIsClosed(t *testing.T) {
	a, b := joinHeaps(t)
	source := a.allocOf(content(1, long))
	sent := a.isend(1, source)
	offered := func() arena.Location { return a.peer.sends.First().source() }
	before := locked(a, offered)
	require.False(t, before.IsZero())
	require.NoError(t, a.Free(source))
	assert.Equal(t, before, locked(a, offered))
	b.expect(1, content(1, long))
	a.finish(sent)
}

// A peer that sees the end takes its buffers back at once.
func TestClosingWorkerEndsItsWritesBeforeItsEndpoints(t *testing.T) {
	a, _ := joinHeaps(t)
	writes := enginetest.Field(a.heap, "writes").Addr().Interface().(*sync.RWMutex)
	writes.RLock() // as in the middle of a collective's write
	closed := start(a.Close)
	for writes.TryRLock() { // until Close waits for it
		writes.RUnlock()
		runtime.Gosched()
	}
	assert.False(t, a.peer.Ended())
	writes.RUnlock()
	require.NoError(t, <-closed)
}

func TestRevokedReceiveIsNotWrittenLater(t *testing.T) {
	a, b := joinHeaps(t)
	resume, target := a.holdCopying(), b.alloc(severalTurns)
	sent, received := a.isend(1, content(1, severalTurns)), b.ch.Irecv(b.peer, tag(1), target)
	a.withTransfer(func(t *transfer) {
		t.out.writePieces()
		b.ch.Revoke()
		require.ErrorIs(a.t, b.result(received), ErrRevoked)
		clear(target)
		t.out.writePieces()
	})
	resume()
	a.finish(sent)
	assert.True(t, bytes.Equal(make([]byte, severalTurns), target))
}

func TestRevokedSendFailsAReceiveThatIsReadingIt(t *testing.T) {
	a, b := joinHeaps(t)
	resume, source := b.holdCopying(), a.allocOf(content(1, severalTurns))
	sent, received := a.isend(1, source), b.irecv(1, severalTurns)
	b.withTransfer(func(t *transfer) { t.in.readPieces() })
	a.ch.Revoke()
	require.ErrorIs(t, a.result(sent), ErrRevoked)
	clear(source)
	resume()
	require.ErrorIs(t, b.result(received), ErrRevoked)
}

func TestFreeLetsSendsGoOnAndFailsReceives(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		source, target := a.allocOf(content(1, long)), b.alloc(long)
		sent, received := a.isend(1, source), b.ch.Irecv(b.peer, tag(2), target[5:])
		catchUp(a, b)
		require.NoError(t, a.Free(source))
		require.NoError(t, b.Free(target))
		require.ErrorIs(t, b.result(received), ErrFreed)
		b.expect(1, content(1, long))
		a.finish(sent)
	})
}

func TestPayloadComesInSegmentsIfItsArenaIsNotMapped(t *testing.T) {
	a, b := joinHeaps(t)
	a.heap.DropPeer(uint64(b.ID()))
	source := a.allocOf(content(1, long))
	assert.Equal(t, copyCounts{read: long}, countCopies(a, b, func() { sendInto(a, b, source, b.alloc(long)) }))
	b.heap.DropPeer(uint64(a.ID()))
	assert.Equal(t, copyCounts{segments: 1}, countCopies(a, b, func() { sendInto(a, b, source, b.alloc(long)) }))
}

func TestMessagesBetweenHeapsArriveWholeOrNeverWhenCancelledAtRandom(t *testing.T) {
	a, b := joinHeaps(t)
	const messages = 60
	random := rand.New(rand.NewPCG(1, 2))
	sources := [][]byte{a.alloc(severalTurns), make([]byte, severalTurns)}
	targets := [][]byte{b.alloc(severalTurns), b.alloc(severalTurns), make([]byte, severalTurns)}
	sent := start(func() error {
		for i := range messages {
			source := sources[i%7/6][:long+random.IntN(severalTurns-long)]
			copy(source, content(i, len(source)))
			ctx, cancel := context.WithTimeout(a.ctx, time.Duration(random.IntN(400))*time.Microsecond)
			_ = a.ch.Send(ctx, a.peer, tag(i), source)
			cancel()
			clear(source)
		}
		return a.ch.Send(a.ctx, a.peer, tag(messages), nil)
	})
	for i, last := 0, -1; last < messages; i++ {
		target := targets[i%len(targets)]
		status, err := b.ch.Recv(b.ctx, b.peer, tag(AnyTag), target)
		require.NoError(t, err)
		require.Greater(t, int(status.Tag), last)
		last = int(status.Tag)
		require.True(t, bytes.Equal(content(last, status.Count), target[:status.Count]), "message %d", last)
	}
	require.NoError(t, await(a, sent))
	// Free would wait for a grant that was never released.
	require.NoError(t, a.Free(sources[0]))
	require.NoError(t, b.Free(targets[0]))
}

func TestBlocksInAHeapTravelAsAnyOthers(t *testing.T) {
	a, b := joinHeaps(t)
	const rows = long / runSize
	from, matrix, whole := column(a.allocOf(newMatrix(1, rows)), 0), b.allocOf(newMatrix(2, rows)), b.alloc(rows*runSize)
	sent := a.ch.IsendBlock(a.peer, tag(1), from)
	b.finish(b.ch.Irecv(b.peer, tag(1), whole))
	require.True(t, bytes.Equal(packed(from), whole))
	a.finish(sent)

	sent = a.isend(1, a.allocOf(content(3, rows*runSize)))
	_, err := b.ch.RecvBlock(b.ctx, b.peer, tag(1), column(matrix, 1))
	require.NoError(t, err)
	require.True(t, bytes.Equal(withColumn(newMatrix(2, rows), content(3, rows*runSize)), matrix))
	a.finish(sent)

	want := packed(from)
	sent, received := a.ch.IsendBlock(a.peer, tag(1), from), b.ch.IrecvBlock(b.peer, tag(2), column(matrix, 1))
	require.NoError(t, a.Free(from.Memory))
	require.NoError(t, b.Free(matrix))
	require.ErrorIs(t, b.result(received), ErrFreed)
	b.expect(1, want)
	a.finish(sent)
}
