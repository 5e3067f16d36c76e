package core_test

import (
	"bytes"
	"context"
	"math"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestHandlersRunUnaskedOneAtATimeInEachSendersOrder(t *testing.T) {
	const ranks, each = 3, 30
	sizeOf := func(i int) int { return []int{0, 9, 20_000, 1, 9, harness.Long}[i%6] }
	harness.RunEverywhere(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var next [ranks]int // the race detector checks that handlers take turns
		var handled atomic.Int32
		c.Handle(math.MinInt, func(source int, payload []byte) {
			assert.True(t, bytes.Equal(harness.RandomBytes(next[source], sizeOf(next[source])), payload))
			next[source]++
			handled.Add(1)
		})
		for i := range each {
			require.NoError(t, c.SendActive(ctx, harness.RandomBytes(i, sizeOf(i)), 0, math.MinInt))
		}
		harness.Until(ctx, t, func() bool { return c.Rank() != 0 || handled.Load() == ranks*each })
	})
}

func TestActiveMessagesWaitForTheirCommsCurrentHandler(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c, heard := harness.Dup(ctx, t, world), make(chan string, 4)
		if c.Rank() == 0 {
			for _, word := range []string{"a", "b", "c"} {
				require.NoError(t, c.SendActive(ctx, []byte(word), 1, 7))
				harness.Signal(ctx, t, c, 1)
				harness.AwaitSignal(ctx, t, c, 1)
			}
			return
		}
		named := func(name string) func(int, []byte) {
			return func(_ int, payload []byte) { heard <- name + " " + string(payload) }
		}
		world.Handle(7, named("another communicator"))
		c.Handle(8, named("another id"))
		harness.AwaitSignal(ctx, t, c, 0)
		c.Handle(7, named("late"))
		assert.Equal(t, "late a", <-heard)

		c.Handle(7, named("second"))
		harness.Signal(ctx, t, c, 0)
		harness.AwaitSignal(ctx, t, c, 0)
		assert.Equal(t, "second b", <-heard)

		c.Handle(7, nil)
		harness.Signal(ctx, t, c, 0)
		harness.AwaitSignal(ctx, t, c, 0)
		c.Handle(7, named("third"))
		assert.Equal(t, "third c", <-heard)
		harness.Signal(ctx, t, c, 0)
	})
}

func TestFlushActiveWaitsForTheHandlers(t *testing.T) {
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		var handled atomic.Int32
		proceed := make(chan struct{})
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			c.Handle(0, func(int, []byte) {
				<-proceed
				handled.Add(1)
			})
			require.NoError(t, c.FlushActive(ctx))
			if c.Rank() != 0 {
				return
			}
			for i := range 6 {
				require.NoError(t, c.SendActive(ctx, nil, i%3, 0))
			}
			assert.ErrorIs(t, c.FlushActive(harness.Shortly(ctx, t)), context.DeadlineExceeded) //nolint:testifylint // the handlers must be let go
			close(proceed)
			require.NoError(t, c.FlushActive(ctx))
			assert.EqualValues(t, 6, handled.Load())
		}, s.Options...)
	})
}

func TestHandlerMayBlockInSendWhileItsRankFinalizes(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 1 {
			c.Handle(0, func(source int, _ []byte) {
				assert.NoError(t, mpi.Send(context.Background(), c, harness.RandomBytes(1, harness.Long), source, 0))
			})
			return
		}
		require.ErrorIs(t, c.Barrier(ctx), mpi.ErrFinalized)
		require.NoError(t, c.SendActive(ctx, nil, 1, 0))
		assert.True(t, bytes.Equal(harness.RandomBytes(1, harness.Long), harness.Receive[byte](ctx, t, c, 1, 0)))
	})
}

// Each rank's budget for unexpected messages is spent before any handler runs, and then each handler's reply needs some.
func TestHandlersThatReplyToAMutualFloodNeverDeadlock(t *testing.T) {
	const count, size = 1100, 60 << 10
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var sent, replies atomic.Int32
		c.Handle(1, func(int, []byte) { replies.Add(1) })
		flooded := make(chan struct{})
		go func() {
			defer close(flooded)
			payload := make([]byte, size)
			for range count {
				assert.NoError(t, c.SendActive(ctx, payload, 1-c.Rank(), 0))
				sent.Add(1)
			}
		}()
		harness.Until(ctx, t, func() bool { return sent.Load() >= 1000 })
		require.NoError(t, c.Barrier(ctx))
		c.Handle(0, func(source int, payload []byte) { assert.NoError(t, c.SendActive(ctx, payload, source, 1)) })
		<-flooded
		harness.Until(ctx, t, func() bool { return replies.Load() == count })
		require.NoError(t, c.Barrier(ctx))
	})
}

func TestFinalizeRunsEveryHandlerAndTheRepliesToReplies(t *testing.T) {
	const ranks, chains, hops = 3, 50, 9
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		var handled atomic.Int32
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			next := (c.Rank() + 1) % ranks
			c.Handle(0, func(_ int, payload []byte) {
				if handled.Add(1); len(payload) > 0 {
					assert.NoError(t, c.SendActive(ctx, payload[1:], next, 0))
				}
			})
			for range chains {
				require.NoError(t, c.SendActive(ctx, make([]byte, hops-1), next, 0))
			}
			require.NoError(t, c.Finalize(ctx))
			assert.EqualValues(t, ranks*chains*hops, handled.Load())
		}, s.Options...)
	})
}

func TestFinalizeRunsTheHandlersOfASenderThatHasFreedTheCommOrDied(t *testing.T) {
	for name, leave := range map[string]func(*mpi.Comm){"freed": (*mpi.Comm).Free, "died": mpitest.Kill} {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
			c := harness.Dup(ctx, t, world)
			if c.Rank() == 0 {
				require.NoError(t, c.SendActive(ctx, nil, 1, 0))
				harness.Signal(ctx, t, world, 1)
				harness.AwaitSignal(ctx, t, world, 1)
				leave(c)
				return
			}
			var handled atomic.Bool
			harness.AwaitSignal(ctx, t, world, 0)
			c.Handle(0, func(int, []byte) {
				for range 5 {
					<-harness.Shortly(ctx, t).Done()
				}
				handled.Store(true)
			})
			harness.Signal(ctx, t, world, 0)
			require.NoError(t, world.Finalize(ctx))
			assert.True(t, handled.Load(), name)
		})
	}
}
