package mpi_test

import (
	"bytes"
	"context"
	"math"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/mpi"
)

func TestHandlersRunUnaskedOneAtATimeInEachSendersOrder(t *testing.T) {
	const ranks, each = 3, 30
	sizeOf := func(i int) int { return []int{0, 9, 20_000, 1, 9, long}[i%6] }
	runEverywhere(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var next [ranks]int // the race detector checks that handlers take turns
		var handled atomic.Int32
		c.Handle(math.MinInt, func(source int, payload []byte) {
			assert.True(t, bytes.Equal(noise(next[source], sizeOf(next[source])), payload))
			next[source]++
			handled.Add(1)
		})
		for i := range each {
			require.NoError(t, c.SendActive(ctx, noise(i, sizeOf(i)), 0, math.MinInt))
		}
		until(ctx, t, func() bool { return c.Rank() != 0 || handled.Load() == ranks*each })
	})
}

func TestActiveMessagesWaitForTheirCommsCurrentHandler(t *testing.T) {
	runEverywhere(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c, heard := dup(ctx, t, world), make(chan string, 4)
		if c.Rank() == 0 {
			for _, word := range []string{"a", "b", "c"} {
				require.NoError(t, c.SendActive(ctx, []byte(word), 1, 7))
				signal(ctx, t, c, 1)
				awaitSignal(ctx, t, c, 1)
			}
			return
		}
		named := func(name string) func(int, []byte) {
			return func(_ int, payload []byte) { heard <- name + " " + string(payload) }
		}
		world.Handle(7, named("another communicator"))
		c.Handle(8, named("another id"))
		awaitSignal(ctx, t, c, 0)
		c.Handle(7, named("late"))
		assert.Equal(t, "late a", <-heard)

		c.Handle(7, named("second"))
		signal(ctx, t, c, 0)
		awaitSignal(ctx, t, c, 0)
		assert.Equal(t, "second b", <-heard)

		c.Handle(7, nil)
		signal(ctx, t, c, 0)
		awaitSignal(ctx, t, c, 0)
		c.Handle(7, named("third"))
		assert.Equal(t, "third c", <-heard)
		signal(ctx, t, c, 0)
	})
}

func TestFlushActiveWaitsForTheHandlers(t *testing.T) {
	eachSetup(t, func(t *testing.T, s setup) {
		var handled atomic.Int32
		proceed := make(chan struct{})
		run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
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
			assert.ErrorIs(t, c.FlushActive(shortly(ctx, t)), context.DeadlineExceeded) //nolint:testifylint // the handlers must be let go
			close(proceed)
			require.NoError(t, c.FlushActive(ctx))
			assert.EqualValues(t, 6, handled.Load())
		}, s.options...)
	})
}

func TestHandlerMayBlockInSendWhileItsRankFinalizes(t *testing.T) {
	runEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 1 {
			c.Handle(0, func(source int, _ []byte) {
				assert.NoError(t, mpi.Send(context.Background(), c, noise(1, long), source, 0))
			})
			return
		}
		require.ErrorIs(t, c.Barrier(ctx), mpi.ErrFinalized)
		require.NoError(t, c.SendActive(ctx, nil, 1, 0))
		assert.True(t, bytes.Equal(noise(1, long), receive[byte](ctx, t, c, 1, 0)))
	})
}

// Each rank's room is full before any handler runs, and then each handler's reply needs room.
func TestHandlersThatReplyToAMutualFloodNeverDeadlock(t *testing.T) {
	const count, size = 1100, 60 << 10
	run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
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
		until(ctx, t, func() bool { return sent.Load() >= 1000 })
		require.NoError(t, c.Barrier(ctx))
		c.Handle(0, func(source int, payload []byte) { assert.NoError(t, c.SendActive(ctx, payload, source, 1)) })
		<-flooded
		until(ctx, t, func() bool { return replies.Load() == count })
		require.NoError(t, c.Barrier(ctx))
	})
}

func TestFinalizeRunsEveryHandlerAndTheRepliesToReplies(t *testing.T) {
	const ranks, chains, hops = 3, 50, 9
	eachSetup(t, func(t *testing.T, s setup) {
		var handled atomic.Int32
		run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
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
		}, s.options...)
	})
}

func TestFinalizeRunsTheHandlersOfASenderThatHasFreedTheCommOrDied(t *testing.T) {
	for name, leave := range map[string]func(*mpi.Comm){"freed": (*mpi.Comm).Free, "died": kill} {
		run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
			c := dup(ctx, t, world)
			if c.Rank() == 0 {
				require.NoError(t, c.SendActive(ctx, nil, 1, 0))
				signal(ctx, t, world, 1)
				awaitSignal(ctx, t, world, 1)
				leave(c)
				return
			}
			var handled atomic.Bool
			awaitSignal(ctx, t, world, 0)
			c.Handle(0, func(int, []byte) {
				for range 5 {
					<-shortly(ctx, t).Done()
				}
				handled.Store(true)
			})
			signal(ctx, t, world, 0)
			require.NoError(t, world.Finalize(ctx))
			assert.True(t, handled.Load(), name)
		})
	}
}
