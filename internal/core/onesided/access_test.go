package onesided

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/operator"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/internal/typemap"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestPutAndGetMoveAnyLengthOnEveryTransport(t *testing.T) {
	const length = 20_000
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		f, peer := open(ctx, t, c, Created, length), 1-c.Rank()
		f.must(f.Fence(false))
		for _, n := range []int{0, 1, 7_900, length} {
			got := make([]int64, n)
			f.must(f.Do(&Access{Verb: Put, Target: f.at(peer, length-n, n), Operand: bufferOf(sequence(n+c.Rank(), n)...)}))
			f.must(f.Fence(false))
			assert.True(t, slices.Equal(sequence(n+peer, n), f.local[length-n:]))
			f.must(f.Do(&Access{Verb: Get, Target: f.at(peer, length-n, n), Result: bufferOf(got...)}))
			f.must(f.Fence(false))
			assert.True(t, slices.Equal(sequence(n+c.Rank(), n), got))
		}
		f.must(f.Free())
	})
}

func TestEachSideMayHaveADatatypeOfItsOwn(t *testing.T) {
	const n = 9_000 // more than a batch
	onWindows(t, 2, 3*n, func(t *testing.T, f *fixture) {
		target := Target{Rank: 1 - f.rank(), Displacement: f.first + 8, Type: everyNth(t, 3, n), Count: 1}
		spread := func(values []int64) Buffer { return Buffer{elem.Bytes(values[:2*n-1]), everyNth(t, 2, n), 1} }
		operand, old, got := sequence(0, 2*n), make([]int64, 2*n), make([]int64, n)
		f.must(f.LockAll(false))
		f.must(f.Do(&Access{Verb: Put, Target: target, Operand: spread(operand)}))
		f.must(f.FlushAll(AtTarget))
		f.must(f.Do(&Access{Verb: GetAccumulate, Op: operator.Sum, Target: target, Operand: spread(operand), Result: spread(old)}))
		f.must(f.FlushAll(AtTarget))
		f.must(f.Do(&Access{Verb: Get, Target: target, Result: bufferOf(got...)}))
		f.must(f.UnlockAll())
		f.barrier()
		wantOld, wantGot, wantLocal := make([]int64, 2*n), make([]int64, n), make([]int64, 3*n)
		for i := range int64(n) {
			wantOld[2*i], wantGot[i], wantLocal[3*i+1] = 2*i, 4*i, 4*i
		}
		assert.True(t, slices.Equal(wantOld, old))
		assert.True(t, slices.Equal(wantGot, got))
		assert.True(t, slices.Equal(wantLocal, f.local))
		f.must(f.Free())
	})
}

func TestMoreDatatypesThanSlotsStayApart(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		f, want := open(ctx, t, c, Created, 3*slots), make([]int64, 3*slots)
		var types []*typemap.Type
		for n := 2; n < len(want); n++ {
			types, want[0], want[n] = append(types, everyNth(t, n, 2)), want[0]+2, 2*int64(n)
		}
		f.must(f.Fence(false))
		for i := range 2 * len(types) {
			i %= len(types)
			f.must(f.Do(&Access{Verb: Accumulate, Target: Target{Rank: 1 - c.Rank(), Type: types[i], Count: 1}, Operand: bufferOf(1, int64(i+2))}))
		}
		f.must(f.Fence(true))
		assert.Equal(t, want, f.local)
		f.must(f.Free())
	})
}

func TestAccumulatesAreAtomicAndKeepEachOriginsOrder(t *testing.T) {
	const ranks = 3
	rounds := testsize.Pick(60, 300)
	onWindows(t, ranks, 3, func(t *testing.T, f *fixture) {
		unaligned := f.at(0, 0, 1)
		unaligned.Displacement += 3
		tickets := make([]int64, rounds)
		f.must(f.LockAll(false))
		for i := range tickets {
			f.must(f.Do(&Access{Verb: GetAccumulate, Target: unaligned, Operand: bufferOf(1), Result: bufferOf(tickets[i : i+1]...)}))
		}
		f.must(f.UnlockAll())
		assert.True(t, slices.IsSorted(tickets))
		all := make([]int64, ranks*rounds)
		f.must(mpi.Allgather(f.ctx, f.world, tickets, all))
		slices.Sort(all)
		assert.Equal(t, sequence(0, ranks*rounds), all)
		f.must(f.Free())
	})
}

func TestCompareAndSwapHasOneWinnerEvenIfItsResultIsItsOperand(t *testing.T) {
	onWindows(t, 3, 1, func(t *testing.T, f *fixture) {
		word := []int64{int64(f.rank()) + 1}
		f.must(f.Fence(false))
		f.must(f.Do(&Access{Verb: CompareAndSwap, Target: f.at(1, 0, 1), Operand: bufferOf(word...), Result: bufferOf(word...), Expected: make([]byte, 8)}))
		f.must(f.Fence(true))
		all := make([]int64, 3)
		f.must(mpi.Allgather(f.ctx, f.world, word, all))
		if f.rank() == 1 {
			want := slices.Repeat(f.local, 3)
			want[f.local[0]-1] = 0
			assert.Equal(t, want, all)
		}
		f.must(f.Free())
	})
}

func TestPairsWithGapsAreCombinedWhole(t *testing.T) {
	type pair struct {
		Value int16
		Index int32
	}
	const n = 11_000 // a batch and a step would each end within a pair
	onWindows(t, 2, n, func(t *testing.T, f *fixture) {
		mine, want := make([]pair, n), make([]pair, n)
		for i := range mine {
			mine[i], want[i] = pair{int16(i + (i+f.rank())%2), int32(f.rank())}, pair{int16(i + 1), int32(1 - i%2)}
		}
		pairs := typemap.Pair(typemap.Int16, typemap.Int32)
		f.must(f.Fence(false))
		f.must(f.Do(&Access{Verb: Accumulate, Op: operator.MaxLoc, Target: Target{0, f.first, pairs, n}, Operand: Buffer{elem.Bytes(mine), pairs, n}}))
		f.must(f.Fence(true))
		if f.rank() == 0 {
			assert.True(t, slices.Equal(want, elem.Slice[pair](elem.Bytes(f.local))))
		}
		f.must(f.Free())
	})
}

func TestALongEpochHoldsBoundedMemoryAndNeedsNoCallByTheTarget(t *testing.T) {
	const n = 4_000 // over half a batch
	rounds := testsize.Pick(2*maxUnanswered+4, 4*maxUnanswered)
	finished := make(chan struct{})
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		f := open(ctx, t, c, Created, n)
		if c.Rank() == 0 {
			<-finished
			assert.EqualValues(t, rounds, f.local[n-1])
		} else {
			ones, old := slices.Repeat([]int64{1}, n), make([]int64, n)
			f.must(f.Lock(0, ExclusiveLock))
			for range rounds {
				f.must(f.Do(&Access{Verb: GetAccumulate, Target: f.at(0, 0, n), Operand: bufferOf(ones...), Result: bufferOf(old...)}))
			}
			assert.Len(t, f.parts[0].route.Load().link.unanswered, maxUnanswered)
			f.must(f.Unlock(0))
			assert.EqualValues(t, rounds-1, old[n-1])
			close(finished)
		}
		f.must(f.Free())
	})
}

func TestAFetchEndsWithoutAFlush(t *testing.T) {
	const n = 20_000
	onWindows(t, 2, n, func(t *testing.T, f *fixture) {
		copy(f.local, sequence(f.rank(), n))
		f.barrier()
		got := make([]int64, n)
		f.must(f.LockAll(true))
		fetch, err := f.Request(&Access{Verb: Get, Target: f.at(1-f.rank(), 0, n), Result: bufferOf(got...)})
		if f.must(err); fetch != nil {
			f.must(harness.ErrorOf(fetch.Request.Wait(f.ctx)))
			f.must(fetch.Finish())
		}
		assert.True(t, slices.Equal(sequence(1-f.rank(), n), got))
		f.must(f.UnlockAll())
		f.must(f.Free())
	})
}

func TestABadAccessFailsAndChangesNothing(t *testing.T) {
	onWindows(t, 2, 2, func(t *testing.T, f *fixture) {
		peer, floats := 1-f.rank(), typemap.Of(typemap.Float64)
		f.must(f.Lock(peer, SharedLock))
		for _, c := range []struct {
			at   Access
			want error
		}{
			{Access{Verb: Put, Target: f.at(peer, 1, 2), Operand: bufferOf(1, 1)}, ErrRange},
			{Access{Verb: Get, Target: f.at(peer, -1, 2), Result: bufferOf(1, 1)}, ErrRange},
			{Access{Verb: Put, Target: Target{peer, f.first, everyNth(t, 2, 2), 1}, Operand: bufferOf(1, 1)}, ErrRange},
			{Access{Verb: Put, Target: f.at(peer, 0, 1), Operand: bufferOf(1, 1)}, ErrType},
			{Access{Verb: Get, Target: f.at(peer, 0, 2), Result: bufferOf(1)}, ErrType},
			{Access{Verb: Accumulate, Target: Target{peer, f.first, floats, 1}, Operand: bufferOf(1)}, ErrType},
			{Access{Verb: Accumulate, Op: operator.MinLoc, Target: f.at(peer, 0, 1), Operand: bufferOf(1)}, ErrOp},
			{Access{Verb: Put, Target: f.at(f.rank(), 0, 1), Operand: bufferOf(1)}, ErrSync},
		} {
			err := f.Do(&c.at)
			if err == nil && f.flavor == Dynamic {
				err = f.Flush(peer, AtTarget)
			}
			require.ErrorIs(t, err, c.want)
		}
		f.must(f.Unlock(peer))
		f.barrier()
		assert.Equal(t, []int64{0, 0}, f.local)
		f.must(f.Free())
	})
}

func TestShortAccessesToAMappedPartAllocateNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector allocates")
	}
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		f, operand, result := open(ctx, t, c, Allocated, 1), bufferOf(1), bufferOf(0)
		f.must(f.LockAll(false))
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			for verb := range define {
				at := Access{Verb: verb, Target: f.at(0, 0, 1), Operand: operand, Result: result, Expected: operand.Memory}
				if f.Do(&at) != nil || f.Flush(0, AtTarget) != nil {
					t.Fail()
				}
			}
		}))
		f.must(f.UnlockAll())
		f.must(f.Free())
	})
}
