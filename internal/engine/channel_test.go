package engine

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
)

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
		for round := range uint64(4) {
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
