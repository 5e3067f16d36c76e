package integration

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

type collectiveCall func(ctx context.Context, c *mpi.Comm) error

var errWrongData = errors.New("the call succeeded with wrong data")

func barrier(ctx context.Context, c *mpi.Comm) error { return c.Barrier(ctx) }

func bcastOf[T int | int64](count, root int) collectiveCall {
	return func(ctx context.Context, c *mpi.Comm) error {
		buf := make([]T, count)
		buf[count-1] = T(c.Rank())
		if err := mpi.Bcast(ctx, c, buf, root); err != nil || buf[count-1] == T(root) {
			return err
		}
		return errWrongData
	}
}

func allreduceOf[T int | float64](count int) collectiveCall {
	return func(ctx context.Context, c *mpi.Comm) error {
		if err := mpi.Allreduce(ctx, c, make([]T, count), make([]T, count), mpi.Sum); err != nil {
			return err
		}
		return errWrongData
	}
}

func allreduceHalfOf[T mpi.Half](count int) collectiveCall {
	return func(ctx context.Context, c *mpi.Comm) error {
		return mpi.AllreduceHalf(ctx, c, make([]T, count), make([]T, count))
	}
}

func firstOfHalves(ctx context.Context, c *mpi.Comm) error {
	return mpi.Allreduce(ctx, c, make([]mpi.Float16, 2), make([]mpi.Float16, 2), func(dst, a, _ []mpi.Float16) { copy(dst, a) })
}

func reduceScatterOf(counts ...int) collectiveCall {
	return func(ctx context.Context, c *mpi.Comm) error {
		return mpi.ReduceScatter(ctx, c, make([]int, 3), make([]int, counts[c.Rank()]), counts, mpi.Sum)
	}
}

func allgathervOf(expected int) collectiveCall {
	return func(ctx context.Context, c *mpi.Comm) error {
		return mpi.Allgatherv(ctx, c, make([]int, 2), [][]int{make([]int, expected), nil, nil})
	}
}

func scattervOf(expected int) collectiveCall {
	return func(ctx context.Context, c *mpi.Comm) error {
		return mpi.Scatterv(ctx, c, [][]int{{1, 2}, {1, 2}, {1, 2}}, make([]int, expected), 0)
	}
}

// In each, ranks 0 and 1 make the usual call and rank 2 the odd one.
var disagreements = map[string]struct {
	usual, odd collectiveCall
	named      [2]string
}{
	"call":         {barrier, allreduceOf[int](1), [2]string{"called Barrier", "called Allreduce of 1 int"}},
	"call waiting": {bcastOf[int](1, 2), barrier, [2]string{"Bcast of 1 int with root 2", "called Barrier"}},
	"Dup":          {barrier, func(ctx context.Context, c *mpi.Comm) error { return harness.ErrorOf(c.Dup(ctx)) }, [2]string{"called Barrier", "called Dup"}},
	"value": {
		bcastOf[int](1, 0), func(ctx context.Context, c *mpi.Comm) error { return harness.ErrorOf(mpi.BcastValue(ctx, c, 1, 0)) },
		[2]string{"called Bcast of", "called BcastValue"},
	},
	"root sending":     {bcastOf[int](1, 0), bcastOf[int](1, 2), [2]string{"with root 0", "with root 2"}},
	"root waiting":     {bcastOf[int](1, 2), bcastOf[int](1, 0), [2]string{"with root 0", "with root 2"}},
	"root of long":     {bcastOf[int](harness.Long/8, 0), bcastOf[int](harness.Long/8, 2), [2]string{"with root 0", "with root 2"}},
	"type":             {allreduceOf[int](2), allreduceOf[float64](2), [2]string{"of 2 int", "of 2 float64"}},
	"type alike":       {bcastOf[int](2, 0), bcastOf[int64](2, 0), [2]string{"2 int with", "2 int64 with"}},
	"halves":           {allreduceHalfOf[mpi.Float16](2), allreduceHalfOf[mpi.BFloat16](2), [2]string{"of 2 mpi.Float16", "of 2 mpi.BFloat16"}},
	"halves, Op":       {allreduceHalfOf[mpi.Float16](2), firstOfHalves, [2]string{"AllreduceHalf of 2", "Allreduce of 2"}},
	"halves, long":     {allreduceHalfOf[mpi.Float16](50_000), allreduceHalfOf[mpi.Float16](2), [2]string{"of 50000 mpi.Float16", "of 2 mpi.Float16"}},
	"length":           {allreduceOf[int](2), allreduceOf[int](3), [2]string{"of 2 int", "of 3 int"}},
	"length sent":      {bcastOf[int](2, 0), bcastOf[int](1, 0), [2]string{"of 2 int", "of 1 int"}},
	"length of root":   {bcastOf[int](1, 2), bcastOf[int](20, 2), [2]string{"of 1 int", "of 20 int"}},
	"length, buffered": {bcastOf[int](1, 0), bcastOf[int](harness.Long/8, 0), [2]string{"of 1 int", "of 37500 int"}},
	"length, empty":    {allreduceOf[int](1), allreduceOf[int](0), [2]string{"of 1 int", "of 0 int"}},
	"length, long":     {allreduceOf[int](1), allreduceOf[int](50_000), [2]string{"of 1 int", "of 50000 int"}},
	"counts":           {reduceScatterOf(1, 1, 1), reduceScatterOf(2, 0, 1), [2]string{"ReduceScatter of 3 int", "other counts"}},
	"block too long":   {allgathervOf(2), allgathervOf(3), [2]string{"Allgatherv of 2 int", "Allgatherv of 3 int"}},
	"block too short":  {scattervOf(2), scattervOf(1), [2]string{"Scatterv of 2 int", "Scatterv of 1 int"}},
}

func TestMismatchNamesBothCallsAndRevokesTheComm(t *testing.T) {
	t.Parallel()
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		var running sync.WaitGroup // they mostly wait
		defer running.Wait()
		for name, d := range disagreements {
			running.Go(func() {
				t.Run(name, func(t *testing.T) {
					errs := make([]error, 3)
					harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
						prepare(ctx, t, c)
						err := []collectiveCall{d.usual, d.usual, d.odd}[c.Rank()](ctx, c)
						if err == nil {
							err = c.Barrier(ctx)
						}
						errs[c.Rank()] = err
						require.True(t, errors.Is(err, mpi.ErrMismatch) || errors.Is(err, mpi.ErrRevoked), "%v", err)
						require.ErrorIs(t, mpi.Send[int](ctx, c, nil, 0, 0), mpi.ErrRevoked)
					})
					require.ErrorIs(t, errors.Join(errs...), mpi.ErrMismatch)
					for _, err := range errs {
						require.ErrorContains(t, err, d.named[0])
						require.ErrorContains(t, err, d.named[1])
					}
				})
			})
		}
	})
}

func TestMismatchWithAgreeIsFound(t *testing.T) {
	t.Parallel()
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			err := c.Barrier(ctx)
			require.ErrorIs(t, err, mpi.ErrMismatch)
			require.ErrorContains(t, err, "rank 0 called Barrier, but rank 1 called Agree")
		}
		require.NoError(t, harness.ErrorOf(c.Agree(ctx, true)))
	})
}

func TestFinalizeReportsAMismatchThatNoCallCould(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		for text, second := range map[string]collectiveCall{
			"with root 1":     bcastOf[int](1, 1),
			"called Finalize": func(context.Context, *mpi.Comm) error { return nil },
		} {
			errs := make([]error, 2)
			harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
				c := harness.Dup(ctx, t, world)
				prepare(ctx, t, c)
				require.NoError(t, []collectiveCall{bcastOf[int](1, 0), second}[c.Rank()](ctx, c))
				errs[c.Rank()] = world.Finalize(ctx)
			})
			err := errors.Join(errs...)
			require.ErrorIs(t, err, mpi.ErrMismatch)
			require.ErrorContains(t, err, "Bcast of 1 int with root 0")
			require.ErrorContains(t, err, text)
		}
	})
}

func TestFinalizeReportsAMismatchOnAFreedComm(t *testing.T) {
	errs := make([]error, 2)
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c := harness.Dup(ctx, t, world)
		require.NoError(t, bcastOf[int](1, c.Rank())(ctx, c))
		require.NoError(t, world.Barrier(ctx))
		c.Free()
		errs[c.Rank()] = world.Finalize(ctx)
	})
	require.ErrorIs(t, errors.Join(errs...), mpi.ErrMismatch)
}

func TestNobodyWaitsForARankThatHasFreedTheComm(t *testing.T) {
	t.Parallel()
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
			skipped, mistaken := harness.Dup(ctx, t, world), harness.Dup(ctx, t, world)
			prepare(ctx, t, skipped)
			prepare(ctx, t, mistaken)
			if world.Rank() == 0 {
				require.NoError(t, bcastOf[int](1, 0)(ctx, mistaken))
				skipped.Free()
				mistaken.Free()
			}
			require.NoError(t, world.Barrier(ctx))
			if world.Rank() == 1 {
				first, second := skipped.Ibarrier(), mistaken.Ibarrier()
				require.ErrorIs(t, harness.ErrorOf(first.Wait(ctx)), mpi.ErrFinalized)
				require.ErrorIs(t, harness.ErrorOf(second.Wait(ctx)), mpi.ErrMismatch)
			}
			require.NoError(t, world.Barrier(ctx))
		})
	})
}

func TestFinalizeEndsCollectivesThatWaitForEachOther(t *testing.T) {
	t.Parallel()
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		comms := []*mpi.Comm{harness.Dup(ctx, t, world), harness.Dup(ctx, t, world)}
		request := comms[world.Rank()].Ibarrier()
		require.NoError(t, world.Finalize(ctx))
		require.ErrorIs(t, harness.ErrorOf(request.Wait(ctx)), mpi.ErrFinalized)
	})
}

func TestLateRanksAndDifferentOpsAreNoMismatch(t *testing.T) {
	t.Parallel()
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for range 40 * (c.Rank() / 2) { // past the time when the others ask what it has called
			<-harness.Shortly(ctx, t).Done()
		}
		x := []int{5}
		require.NoError(t, mpi.Allreduce(ctx, c, x, x, []mpi.Op[int]{mpi.Min[int], mpi.Max[int], mpi.Or[int]}[c.Rank()]))
		assert.Equal(t, []int{5}, x)
		require.NoError(t, bcastOf[int](1, 2)(ctx, c))
	})
}

func TestReusingRecvForOtherLengthsAdvisesNilEntries(t *testing.T) {
	for name, call := range map[string]func(ctx context.Context, c *mpi.Comm, block []int, recv [][]int) error{
		"Allgatherv": mpi.Allgatherv[int],
		"Gatherv": func(ctx context.Context, c *mpi.Comm, block []int, recv [][]int) error {
			return errors.Join(mpi.Gatherv(ctx, c, block, recv, 0), c.Barrier(ctx))
		},
		"Alltoallv": func(ctx context.Context, c *mpi.Comm, block []int, recv [][]int) error {
			return mpi.Alltoallv(ctx, c, [][]int{block, block}, recv)
		},
	} {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			recv := make([][]int, 2)
			for length := range 3 {
				clear(recv)
				require.NoError(t, call(ctx, c, make([]int, length), recv), name)
			}
			require.ErrorContains(t, call(ctx, c, make([]int, 3), recv), "make the entries of recv nil", name)
		})
	}
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		err := scattervOf(1)(ctx, c)
		require.Error(t, err)
		require.NotContains(t, err.Error(), "nil", "Scatterv allocates nothing")
	})
}
