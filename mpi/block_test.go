package mpi_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// A wideCell makes a long message of few runs, and the transports' pieces end within one.
type wideCell [125]int

func TestAnyCallReceivesABlockAndAnyFillsOne(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		peer, random := 1-c.Rank(), rand.New(rand.NewPCG(3, 4))
		for _, n := range []int{0, 1, 10, harness.Long / 1000} {
			array := make([]wideCell, 2*n)
			for i := range array {
				array[i] = wideCell{0: i, 124: ^i}
			}
			for _, b := range []mpi.Block{mpi.Array(n, 2).Face(1, 1), mpi.Pick(random.Perm(2 * n)[:n]...)} {
				packed, err := mpi.Pack(nil, array, b)
				require.NoError(t, err)
				want, blocking, started, flat := make([]wideCell, 2*n), make([]wideCell, 2*n), make([]wideCell, 2*n), make([]wideCell, n)
				require.NoError(t, mpi.Unpack(want, packed, b))

				requests := []*mpi.Request{
					mpi.IrecvBlock(c, started, b, peer, 1), mpi.Irecv(c, flat, peer, 2), mpi.Issend(c, packed, peer, 3), mpi.IsendBlock(c, array, b, peer, 1),
				}
				require.NoError(t, mpi.SendBlock(ctx, c, array, b, peer, 2))
				status, err := mpi.RecvBlock(ctx, c, blocking, b, mpi.AnySource, 3)
				require.NoError(t, err)
				assert.Equal(t, mpi.Status{Source: peer, Tag: 3, Count: n}, status)
				for _, r := range requests {
					harness.Until(ctx, t, func() bool { _, done, _ := (*engine.Request)(r).Peek(); return done })
				}
				require.NoError(t, mpi.WaitAll(ctx, requests...))
				require.True(t, slices.Equal(packed, flat) && slices.Equal(want, blocking) && slices.Equal(want, started), "%d cells", n)
			}
		}
	})
}

func TestAMessageThatDoesNotFillABlockWritesNothing(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		array := offsets(6)
		for _, b := range []mpi.Block{mpi.Array(2, 3).Face(1, 1), mpi.Array(2, 3).Slice(1, 0, 2).Face(0, 1), mpi.Pick(5, 0)} {
			for i, send := range []func(){
				func() { harness.Send(ctx, t, c, 0, 0, 7, 7, 7) },
				func() { harness.Send(ctx, t, c, 0, 0, 7) },
				func() { harness.Send(ctx, t, c, 0, 0, 7.0, 7.0) },
			} {
				want, r := []error{mpi.ErrTruncated, mpi.ErrType, mpi.ErrType}[i], mpi.IrecvBlock(c, array, b, 0, 0)
				send()
				send()
				err := mpi.WaitAll(ctx, r)
				require.ErrorIs(t, err, want)
				require.ErrorContains(t, err, "IrecvBlock from 0, tag 0")
				require.ErrorIs(t, harness.ErrorOf(mpi.RecvBlock(ctx, c, array, b, 0, 0)), want)
			}
		}
		assert.Equal(t, offsets(6), array)
	})
}

// blockCalls makes each call that takes one block, with this peer and tag.
func blockCalls[T any](ctx context.Context, c *mpi.Comm, array []T, b mpi.Block, peer, tag int) map[string]error {
	return map[string]error{
		"SendBlock":  mpi.SendBlock(ctx, c, array, b, peer, tag),
		"IsendBlock": mpi.WaitAll(ctx, mpi.IsendBlock(c, array, b, peer, tag)),
		"RecvBlock":  harness.ErrorOf(mpi.RecvBlock(ctx, c, array, b, peer, tag)),
		"IrecvBlock": mpi.WaitAll(ctx, mpi.IrecvBlock(c, array, b, peer, tag)),
	}
}

func TestBlockCallsKeepTheRulesOfEveryCall(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		array, pick := offsets(4), mpi.Pick(3, 0)
		harness.AllAre(t, blockCalls(ctx, c, array, pick, mpi.ProcNull, 0), nil)
		harness.AllAre(t, blockCalls(ctx, nil, array, pick, 0, 0), mpi.ErrArgument)
		harness.AllAre(t, blockCalls(ctx, c, array, pick, 1, 0), mpi.ErrArgument)
		harness.AllAre(t, blockCalls(ctx, c, array, pick, 0, -7), mpi.ErrArgument)
		harness.AllAre(t, blockCalls(ctx, c, array[:3], pick, 0, 0), mpi.ErrArgument)
		harness.AllAre(t, blockCalls(ctx, c, make([]string, 4), pick, 0, 0), mpi.ErrType)

		twice := mpi.Pick(1, 1)
		require.NoError(t, mpi.SendBlock(ctx, c, array, twice, 0, 0))
		harness.AllAre(t, map[string]error{
			"RecvBlock":     harness.ErrorOf(mpi.RecvBlock(ctx, c, array, twice, 0, 0)),
			"IrecvBlock":    mpi.WaitAll(ctx, mpi.IrecvBlock(c, array, twice, 0, 0)),
			"SendrecvBlock": harness.ErrorOf(mpi.SendrecvBlock(ctx, c, array, pick, 0, 0, twice, 0, 0)),
			"Issend":        mpi.WaitAll(ctx, mpi.Issend(c, array, mpi.AnySource, 0)),
		}, mpi.ErrArgument)
		assert.Equal(t, []int{1, 1}, harness.Receive[int](ctx, t, c, 0, 0))

		require.ErrorIs(t, harness.ErrorOf(mpi.RecvBlock(harness.Shortly(ctx, t), c, array, pick, 0, 0)), context.DeadlineExceeded)
		assert.True(t, mpi.IrecvBlock(c, array, pick, 0, 0).Cancel())
		revoked, freed := harness.Dup(ctx, t, c), harness.Dup(ctx, t, c)
		revoked.Revoke()
		freed.Free()
		harness.AllAre(t, blockCalls(ctx, revoked, array, pick, 0, 0), mpi.ErrRevoked)
		harness.AllAre(t, blockCalls(ctx, freed, array, pick, 0, 0), mpi.ErrFinalized)
		assert.Equal(t, offsets(4), array)

		require.NoError(t, harness.ErrorOf(mpi.SendrecvBlock(ctx, c, array, pick, 0, 0, mpi.Pick(0, 3), 0, 0)))
		assert.Equal(t, []int{3, 1, 2, 0}, array)
	})
}

func TestTheZeroBlockIsEmpty(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var none mpi.Block
		for _, array := range [][]int{nil, make([]int, 0, 1)} {
			harness.AllAre(t, blockCalls(ctx, c, array, none, 0, 0), nil)
			require.NoError(t, harness.ErrorOf(mpi.SendrecvBlock(ctx, c, array, none, 0, 0, none, 0, 0)))
			require.NoError(t, mpi.SendBlock(ctx, c, array, none, 0, 0))
			assert.Empty(t, harness.Receive[byte](ctx, t, c, 0, 0))
		}
	})
}

func TestADeathFailsBlockCallsAndIssendByName(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, c, 0)
			mpitest.Kill(c)
		}
		pending := mpi.Issend(c, []int{1}, 1, 0)
		harness.Signal(ctx, t, c, 1)
		err := mpi.WaitAll(ctx, pending)
		errs := blockCalls(ctx, c, offsets(4), mpi.Pick(3, 0), 1, 0)
		errs["Issend"], errs["Isend"] = err, mpi.WaitAll(ctx, mpi.Isend(c, []int{1}, 1, 0))
		harness.AllAre(t, errs, mpi.ErrRankFailed)
		for call, err := range errs {
			assert.ErrorContains(t, err, ": "+call+" ")
		}
	})
}

func TestIssendIsDoneOnlyOnceAReceiveHasMatched(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, size := range []int{0, 8, 300, harness.Long} {
			message := harness.RandomBytes(size, size)
			if c.Rank() == 1 {
				require.NoError(t, harness.ErrorOf(c.Probe(ctx, 0, 5)))
				harness.Signal(ctx, t, c, 0)
				harness.AwaitSignal(ctx, t, c, 0)
				assert.Equal(t, message, harness.Receive[byte](ctx, t, c, 0, 5))
				continue
			}
			r := mpi.Issend(c, message, 1, 5)
			harness.AwaitSignal(ctx, t, c, 1)
			_, done, _ := r.Test()
			assert.False(t, done || r.Cancel(), "%d bytes", size)
			harness.Signal(ctx, t, c, 1)
			require.NoError(t, mpi.WaitAll(ctx, r))
		}
	})
}

func TestAnIssendMeetsEveryKindOfReceiveEarlyOrLate(t *testing.T) {
	harness.RunEverywhere(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, n := range []int{2, 33, 513} {
			for _, late := range []bool{false, true} {
				message, column := offsets(n + 1)[1:], mpi.Array(n, 2).Face(1, 1)
				meet := func(receive func() *mpi.Request) error {
					var r *mpi.Request
					if !late {
						r = receive()
					}
					sent := mpi.Issend(c, message, 0, 0)
					if late {
						require.NoError(t, harness.ErrorOf(c.Probe(ctx, 0, 0)))
						r = receive()
					}
					require.NoError(t, mpi.WaitAll(ctx, sent))
					return mpi.WaitAll(ctx, r)
				}
				longer, shorter, matrix := make([]int, n+1), make([]int, n-1), make([]int, 2*n)
				require.NoError(t, meet(func() *mpi.Request { return mpi.Irecv(c, longer, 0, 0) }))
				require.NoError(t, meet(func() *mpi.Request { return mpi.IrecvBlock(c, matrix, column, 0, 0) }))
				require.ErrorIs(t, meet(func() *mpi.Request { return mpi.Irecv(c, shorter, 0, 0) }), mpi.ErrTruncated)
				require.ErrorIs(t, meet(func() *mpi.Request { return mpi.IrecvBlock(c, matrix, mpi.Pick(1), 0, 0) }), mpi.ErrTruncated)
				require.ErrorIs(t, meet(func() *mpi.Request { return mpi.Irecv(c, make([]float64, n), 0, 0) }), mpi.ErrType)
				packed, err := mpi.Pack(nil, matrix, column)
				require.NoError(t, err)
				require.True(t, slices.Equal(append(slices.Clone(message), 0), longer) && slices.Equal(message, packed) && slices.Equal(message[:n-1], shorter), "%d", n)
			}
		}
	})
}

func TestBlockCallsAllocateNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector's claims allocate")
	}
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, rows := range []int{4, 1000, 100_000} {
			array, column, pick := offsets(2*rows), mpi.Array(rows, 2).Face(1, 0), mpi.Pick(rand.New(rand.NewPCG(5, 6)).Perm(rows)...)
			into := offsets(2 * rows)
			var errs [4]error
			assert.Zero(t, testing.AllocsPerRun(20, func() {
				r := mpi.IrecvBlock(c, into, pick, 0, 0)
				errs[0] = mpi.SendBlock(ctx, c, array, column, 0, 0)
				_, errs[1] = r.Wait(ctx)
				r = mpi.IsendBlock(c, array, pick, 0, 0)
				_, errs[2] = mpi.RecvBlock(ctx, c, into, column, 0, 0)
				_, errs[3] = r.Wait(ctx)
			}), "%d rows", rows)
			require.Equal(t, [4]error{}, errs)
		}
	})
}
