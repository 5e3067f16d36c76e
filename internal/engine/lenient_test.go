package engine

import (
	"bytes"
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/datatype"
)

// lenient moves both sides to a lenient channel.
func lenient(t *testing.T, a, b *side) {
	for _, s := range []*side{a, b} {
		if !s.ch.config.Lenient {
			ch, err := s.OpenChannel(2, ChannelConfig{Lenient: true})
			require.NoError(t, err)
			s.ch = ch
		}
	}
}

func TestALenientBlockTakesWhatFitsOfAnyMessage(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		lenient(t, a, b)
		for _, rows := range blockSizes[1:] {
			for i, size := range []int{rows*runSize - 30, rows*runSize + 30, rows*runSize - 30, rows*runSize + 30} {
				payload, matrix := content(1, size), newMatrix(2, rows)
				want := packed(column(matrix, 1))
				fitted := copy(want, payload)
				want = withColumn(matrix, want)
				var sent *Request
				if i < 2 {
					sent = a.isend(1, payload)
					catchUp(a, b)
				}
				received := b.ch.IrecvBlock(b.peer, tag(1), column(matrix, 1))
				if sent == nil {
					sent = a.isend(1, payload)
				}
				status, err := received.Wait(b.ctx)
				if a.finish(sent); fitted < size {
					require.ErrorIs(t, err, ErrTruncated)
				} else {
					require.NoError(t, err)
				}
				require.Equal(t, fitted, status.Count)
				require.True(t, bytes.Equal(want, matrix), "%d bytes into %d rows", size, rows)
			}
		}
	})
}

func TestASynchronousSendOfABlockWaitsForItsReceive(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		block := column(newMatrix(1, 3), 1)
		sent := a.ch.IssendBlock(a.peer, tag(1), block)
		catchUp(a, b)
		assert.True(t, isPending(sent))
		b.expect(1, packed(block))
		a.finish(sent)
	})
}

func TestAMatchedProbeKeepsItsMessageFromOtherReceives(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		_, found, err := b.ch.Mprobe(b.ctx, b.peer, tag(1), false)
		require.NoError(t, err)
		require.False(t, found)
		for _, rows := range blockSizes {
			payload, matrix := content(1, rows*runSize), newMatrix(2, rows)
			want := withColumn(matrix, payload)
			first, second := a.isend(1, payload), a.isend(1, []byte("second"))
			m, found, err := b.ch.Mprobe(b.ctx, b.peer, tag(1), true)
			require.NoError(t, err)
			require.True(t, found)
			require.Equal(t, len(payload), m.Count)
			b.expect(1, []byte("second"))
			b.finish(m.Irecv(column(matrix, 1)))
			a.finish(first, second)
			require.True(t, bytes.Equal(want, matrix), "%d rows", rows)
		}
	})
}

func TestAMatchedMessageFailsItsReceiveIfItIsLostMeanwhile(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		a.isend(1, content(1, long))
		m, _, err := b.ch.Mprobe(b.ctx, b.peer, tag(1), true)
		require.NoError(t, err)
		b.ch.Revoke()
		assert.ErrorIs(t, b.result(m.Irecv(new(datatype.Region))), ErrRevoked)
	})
}

func TestASendCanBeWithdrawnUntilItHasMatched(t *testing.T) {
	onEverySetup(t, func(t *testing.T, a, b *side) {
		lenient(t, a, b)
		payload := content(1, long)
		probed := a.isend(1, payload)
		status, err := b.ch.Probe(b.ctx, b.peer, tag(1))
		require.NoError(t, err)
		assert.Equal(t, long, status.Count, "a lenient probe counts bytes")
		probed.Withdraw()
		require.ErrorIs(t, a.result(probed), ErrRefused)

		matched := a.isend(1, payload)
		m, _, err := b.ch.Mprobe(b.ctx, b.peer, tag(1), true)
		require.NoError(t, err)
		matched.Withdraw()
		catchUp(a, b)
		b.finish(m.Irecv(column(newMatrix(2, long/runSize+1), 1)))
		a.finish(matched)
	})
}

func TestALenientRequestWaitsToBeCancelledAfterItsSenderHasDrained(t *testing.T) {
	betweenWorkers(t, func(t *testing.T, a, b *side) {
		lenient(t, a, b)
		catchUp(a, b)
		before := b.irecv(1, 1)
		a.Drain()
		_, err := b.ch.Recv(b.ctx, b.peer, tag(1), nil)
		require.ErrorIs(t, err, ErrDrained)
		_, found, err := b.ch.Iprobe(b.peer, tag(1))
		require.NoError(t, err)
		assert.False(t, found)
		for _, r := range []*Request{before, b.irecv(1, 1)} {
			assert.True(t, r.Cancel())
			assert.ErrorIs(t, b.result(r), context.Canceled)
		}
	})
}
