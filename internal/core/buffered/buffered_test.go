package buffered

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/typemap"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestMain(m *testing.M) { leak.Main(m) }

const long = 512 << 10

func toSelf(b *Buffer, c *mpi.Comm, payload []byte) error {
	block := core.Block{Type: elem.Byte, Count: len(payload), Unit: 1}
	typemap.Of(typemap.Uint8).SetRegion(&block.Region, payload, len(payload))
	return b.Send(harness.Core(c), core.To("Bsend", 0, 0), &block)
}

func TestAMessageTakesRoomUntilItHasLeft(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		b, payload := Buffer{Capacity: long}, harness.RandomBytes(1, long)
		for range 2 {
			sent := slices.Clone(payload)
			require.NoError(t, toSelf(&b, c, sent))
			clear(sent)
			assert.Equal(t, &FullError{Size: 1, Used: long, Capacity: long}, toSelf(&b, c, []byte{1}))
			pending := b.Pending()
			require.Len(t, pending, 1)
			assert.True(t, slices.Equal(payload, harness.Receive[byte](ctx, t, c, 0, 0)))
			require.NoError(t, harness.ErrorOf(pending[0].Wait(ctx)))
		}
		assert.NoError(t, b.TakeFailure())
	})
}

func TestAFailureIsKeptUntilItIsTaken(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		b, doomed := Buffer{Capacity: Unlimited}, harness.Dup(ctx, t, c)
		require.NoError(t, toSelf(&b, doomed, make([]byte, long)))
		doomed.Revoke()
		assert.Empty(t, b.Pending())
		require.ErrorIs(t, b.TakeFailure(), mpi.ErrRevoked)
		assert.NoError(t, b.TakeFailure())
	})
}

func TestAMessageThatIsKnownToBeReceivedGivesItsRoomBack(t *testing.T) {
	received := make(chan struct{}, 1)
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		b, block := Buffer{Capacity: long}, core.Block{Type: elem.Byte, Count: long, Unit: 1}
		typemap.Of(typemap.Uint8).SetRegion(&block.Region, make([]byte, long), long)
		for range 20 {
			if c.Rank() == 1 {
				harness.Receive[byte](ctx, t, c, 0, 0)
				received <- struct{}{}
				continue
			}
			require.NoError(t, b.Send(harness.Core(c), core.To("Bsend", 1, 0), &block))
			<-received
		}
	})
}
