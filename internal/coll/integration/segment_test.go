package integration

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// bcastNoise broadcasts bytes that depend on the turn, and checks them.
func bcastNoise(ctx context.Context, t *testing.T, c *mpi.Comm, turn, size, root int) {
	t.Helper()
	want, buf := trialNoise()[turn*61:][:size], make([]byte, size)
	if c.Rank() == root {
		copy(buf, want)
	}
	require.NoError(t, mpi.Bcast(ctx, c, buf, root))
	require.True(t, bytes.Equal(want, buf), "broadcast %d, of %d bytes from rank %d", turn, size, root)
}

func TestBroadcastsThatOverflowTheirBufferReachASlowReaderWhole(t *testing.T) {
	// Some end on a line, and some just after. The longest that is buffered fills a buffer in four calls.
	sizes := []int{0, 1, 48, 49, 128, 129, 3000, 32 << 10, 8, 32<<10 - 8, 20_000, 32<<10 + 1, 32 << 10}
	for name, rootOf := range map[string]func(turn int) int{
		"fixed":    func(int) int { return 0 },
		"rotating": func(turn int) int { return turn },
		"in runs":  func(turn int) int { return turn / 9 },
	} {
		for _, ranks := range []int{2, 4} {
			t.Run(fmt.Sprint(name, ranks), func(t *testing.T) {
				harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
					harness.WarmUp(ctx, t, c)
					for turn := range 150 {
						// First a reader falls behind. Then the root does, so that the readers fall asleep.
						root := rootOf(turn) % ranks
						if turn == 20 && c.Rank() == (root+1)%ranks || turn == 108 && c.Rank() == root {
							<-harness.Shortly(ctx, t).Done()
						}
						bcastNoise(ctx, t, c, turn, sizes[turn%len(sizes)], root)
					}
				})
			})
		}
	}
}

func TestBroadcastsThatFillTheirBufferToItsLastLineArriveWhole(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		harness.WarmUp(ctx, t, c)
		for turn := range 30 {
			bcastNoise(ctx, t, c, turn, 32<<10, 2)
		}
	})
}

func TestBroadcastsThatUseUpTheirBuffersEntriesArriveWhole(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		harness.WarmUp(ctx, t, c)
		harness.Force(c, &coll.Forcing{Kind: coll.Barrier, Algorithm: "dissemination"}) // which empties no buffer
		for turn := range 600 {
			bcastNoise(ctx, t, c, turn, 1+turn%100, 1)
		}
	})
}

func TestOldBroadcastDataIsNeverTakenForALaterBroadcast(t *testing.T) {
	const barriers, length = 20, 15
	barrier := coll.Signature{Kind: coll.Barrier, Root: coll.None}
	bcast := func(count int) coll.Signature {
		return coll.Signature{Kind: coll.Bcast, Type: elem.Of[uint64](), Count: count}
	}
	var lastHash uint64
	for _, call := range append(slices.Repeat([]coll.Signature{barrier}, barriers), bcast(length), barrier, bcast(1), bcast(1)) {
		lastHash = call.Chain(lastHash)
	}
	// Wherever the flag of the last broadcast may lie, one of these puts its value there.
	const lastNumber = 3
	for _, words := range [][]uint64{{lastHash}, {lastNumber, lastHash}, {lastHash, lastNumber}} {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			for range barriers {
				require.NoError(t, c.Barrier(ctx))
			}
			require.NoError(t, mpi.Bcast(ctx, c, slices.Repeat(words, length)[:length], 0))
			require.NoError(t, c.Barrier(ctx))
			bcastWord := func(want uint64) {
				got := []uint64{want * uint64(1-c.Rank())}
				require.NoError(t, mpi.Bcast(ctx, c, got, 0))
				require.Equal(t, want, got[0])
			}
			bcastWord(100)
			if c.Rank() == 0 {
				<-harness.Shortly(ctx, t).Done()
			}
			bcastWord(200)
		})
	}
}

func TestBroadcastsOfARootThatDiesArriveAndTheNextOneFails(t *testing.T) {
	const sent = 10
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			if c.Rank() == 2 { // it begins only after the root is dead, and rank 1 has failed
				harness.Receive[int](ctx, t, c, 0, 0)
				harness.AwaitSignal(ctx, t, c, 1)
			}
			for turn := range sent {
				bcastNoise(ctx, t, c, turn, 100, 0)
			}
			if c.Rank() == 0 {
				require.NoError(t, mpi.Ssend[int](ctx, c, nil, 2, 0)) // so that no message is still on its way
				harness.AwaitSignal(ctx, t, c, 1)
				<-harness.Shortly(ctx, t).Done() // for rank 1 to fall asleep
				mpitest.Kill(c)
			}
			if c.Rank() == 1 {
				harness.Signal(ctx, t, c, 0)
			}
			require.ErrorIs(t, mpi.Bcast(ctx, c, make([]byte, 100), 0), mpi.ErrRankFailed)
			if c.Rank() == 1 {
				harness.Signal(ctx, t, c, 2)
			}
		})
	})
}

func TestARootThatRunsAheadLearnsOfADeadReader(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			if c.Rank() == 1 {
				harness.AwaitSignal(ctx, t, c, 0)
				mpitest.Kill(c)
			}
			harness.Signal(ctx, t, c, 1)
			var err error
			for err == nil {
				err = mpi.Bcast(ctx, c, []int{1}, 0)
			}
			require.ErrorIs(t, err, mpi.ErrRankFailed)
		})
	})
}

func TestAReaderThatWaitsForItsRootCanBeCancelledOrRevoked(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
			c := harness.Dup(ctx, t, world)
			prepare(ctx, t, c)
			switch c.Rank() {
			case 0:
				harness.AwaitSignal(ctx, t, world, 2)
				require.ErrorIs(t, c.Barrier(ctx), mpi.ErrRevoked)
			case 1:
				require.ErrorIs(t, mpi.Bcast(harness.Shortly(ctx, t), c, []int{0}, 0), context.DeadlineExceeded)
			default:
				require.ErrorIs(t, mpi.Bcast(ctx, c, []int{0}, 0), mpi.ErrRevoked)
				harness.Signal(ctx, t, world, 0)
			}
		})
	})
}

// A team keeps its last choice of algorithm, which must not outlive the call's length, its type, or the lack of a shared segment.
func TestCallsOfOneKindMayChangeLengthAndType(t *testing.T) {
	type huge = [18_000]uint64 // longer than a slot of the shared segment
	for _, ranks := range []int{2, 3} {
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			for _, kind := range []coll.Kind{coll.Allreduce, coll.Bcast, coll.Reduce, coll.ReduceScatter} {
				for turn, length := range []int{1, 1, 6, 5000, 0, 3, 18_000} {
					what, root, inPlace := fmt.Sprintf("%v, turn %d", kind, turn), turn%ranks, turn%2 == 0
					trial[uint64]{ctx, t, c, what, length, root, inPlace, true, nil, nil}.run(kind)
					if length%3 == 0 { // as many bytes, in other units
						trial[[3]uint64]{ctx, t, c, what, length / 3, root, inPlace, true, nil, nil}.run(kind)
					}
				}
				trial[huge]{ctx, t, c, fmt.Sprint(kind, " of one huge element"), 1, 0, false, true, nil, nil}.run(kind)
			}
		})
	}
}
