package integration

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// edge returns what one rank sends another in a round, which is nil half the time.
func edge(round, from, to int) []byte {
	seed := round<<16 | from<<8 | to
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	if random.IntN(2) == 0 {
		return nil
	}
	sizes := []int{0, 0, 1, 8, 8, 100, 100, 2000, 16 << 10, 16<<10 + 1, harness.Long}
	return harness.RandomBytes(seed, sizes[random.IntN(len(sizes))])
}

func checkExchange(ctx context.Context, t *testing.T, c *mpi.Comm, round int) {
	out, want := map[int][]byte{mpi.ProcNull: {1}}, map[int][]byte{}
	for peer := range c.Size() {
		if b := edge(round, c.Rank(), peer); b != nil {
			out[peer] = b
		}
		if b := edge(round, peer, c.Rank()); b != nil {
			want[peer] = b
		}
	}
	in, err := mpi.Exchange(ctx, c, out)
	require.NoError(t, err)
	require.Len(t, in, len(want), "round %d", round)
	for source, b := range want {
		require.Equal(t, b, in[source], "round %d, from %d", round, source)
	}
}

func exchangeOf[T any](dest, count int) collectiveCall {
	return func(ctx context.Context, c *mpi.Comm) error {
		return harness.ErrorOf(mpi.Exchange(ctx, c, map[int][]T{dest: make([]T, count)}))
	}
}

func TestExchangesNeverMixWithEachOtherOrWithUsersMessages(t *testing.T) {
	t.Parallel()
	test := func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		wildcard := mpi.Irecv(c, []byte{}, mpi.AnySource, 1)
		unmatched := mpi.Isend(c, make([]byte, harness.Long), (c.Rank()+1)%c.Size(), 0)
		for round := range testsize.Pick(2, 20) {
			checkExchange(ctx, t, c, round)
		}
		assert.Len(t, harness.Receive[byte](ctx, t, c, mpi.AnySource, mpi.AnyTag), harness.Long)
		require.NoError(t, mpi.WaitAll(ctx, unmatched))
		assert.True(t, wildcard.Cancel())
	}
	harness.RunEverywhere(t, 3, test)
	harness.Run(t, 1, test)
	harness.Run(t, 9, test, harness.WithHosts(harness.Placements["uneven"]))
}

func TestExchangeTakesItsTurnAndRunsBesideThoseOfOtherComms(t *testing.T) {
	t.Parallel()
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, testsize.Pick(3, 9), func(ctx context.Context, t *testing.T, world *mpi.Comm) {
			var running sync.WaitGroup
			defer running.Wait()
			for i := range 2 {
				c := harness.Dup(ctx, t, world)
				prepare(ctx, t, c)
				running.Go(func() {
					for round := range testsize.Pick(3, 20) {
						x := []int{1}
						sum := mpi.Iallreduce(c, x, x, mpi.Sum)
						checkExchange(ctx, t, c, 2*round+i)
						require.NoError(t, mpi.WaitAll(ctx, sum))
						assert.Equal(t, []int{c.Size()}, x)
					}
				})
			}
		})
	})
}

func TestExchangeKeepsEmptyBlocksAndCopiesItsOwn(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		me, peer, own := c.Rank(), 1-c.Rank(), []int{7}
		in, err := mpi.Exchange(ctx, c, map[int][]int{peer: nil, me: own})
		require.NoError(t, err)
		own[0]++
		assert.Equal(t, map[int][]int{peer: {}, me: {7}}, in)
		in, err = mpi.Exchange[int](ctx, c, nil)
		require.NoError(t, err)
		assert.Equal(t, map[int][]int{}, in)
		tokens, err := mpi.Exchange(ctx, c, map[int][]struct{}{peer: make([]struct{}, 1<<20)})
		require.NoError(t, err)
		assert.Len(t, tokens[peer], 1<<20)
		require.ErrorIs(t, exchangeOf[string](peer, 1)(ctx, c), mpi.ErrType)
		require.ErrorIs(t, exchangeOf[int](peer, 1)(ctx, nil), mpi.ErrArgument)
		require.ErrorIs(t, exchangeOf[int](peer, 1)(nil, c), mpi.ErrArgument)
		c.Free()
		require.ErrorIs(t, exchangeOf[int](peer, 1)(ctx, c), mpi.ErrFinalized)
	})
}

func TestOneRanksBadDestinationFailsTheCallOnAllAndSparesTheComm(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			check := func(err error, cause string) {
				require.ErrorIs(t, err, mpi.ErrArgument)
				require.ErrorContains(t, err, []string{"rank 1 named", cause, "rank 1 named"}[c.Rank()])
			}
			check(exchangeOf[byte]([]int{2, 3, 1}[c.Rank()], harness.Long)(ctx, c), "Exchange: there is no rank 3")
			check(exchangeOf[byte]([]int{1, mpi.AnySource, 0}[c.Rank()], 1)(ctx, c), "no rank -1")
			check(harness.ErrorOf(c.Graph(ctx, []int{0, []int{1, 0, 2}[c.Rank()]})), "Graph: rank 0 is named more than once")
			checkExchange(ctx, t, c, 0)
			harness.CheckMembers(ctx, t, c, graphOf(ctx, t, c).Comm, 0, 1, 2)
		})
	})
}

// checkMismatch runs calls on three ranks, each of which must fail with an error that has these texts.
func checkMismatch(t *testing.T, calls func(ctx context.Context, t *testing.T, c *mpi.Comm) error, named ...string) {
	errs := make([]error, 3)
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) { errs[c.Rank()] = calls(ctx, t, c) })
	require.ErrorIs(t, errors.Join(errs...), mpi.ErrMismatch)
	for _, err := range errs {
		for _, text := range named {
			assert.ErrorContains(t, err, text)
		}
	}
}

func TestExchangeAgainstAnotherCallOrTypeIsAMismatch(t *testing.T) {
	t.Parallel()
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		var running sync.WaitGroup // they mostly wait
		defer running.Wait()
		for text, odd := range map[string]collectiveCall{
			"called Barrier":      barrier,
			"Exchange of float64": exchangeOf[float64](0, 1),
			"called Bcast":        bcastOf[int](1, 0),
		} {
			running.Go(func() {
				checkMismatch(t, func(ctx context.Context, t *testing.T, c *mpi.Comm) error {
					prepare(ctx, t, c)
					return []collectiveCall{exchangeOf[int](1, 1), exchangeOf[int](2, 1), odd}[c.Rank()](ctx, c)
				}, "Exchange of int", text)
			})
		}
	})
}

func TestNobodyWaitsInAnExchangeForARankThatIsGone(t *testing.T) {
	t.Parallel()
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		for kind, leave := range map[error]func(ctx context.Context, c *mpi.Comm){
			mpi.ErrRankFailed: func(_ context.Context, c *mpi.Comm) { mpitest.Kill(c) },
			mpi.ErrRevoked:    func(ctx context.Context, c *mpi.Comm) { _ = exchangeOf[int](0, 1)(harness.Cancelled(ctx), c) },
			mpi.ErrFinalized:  func(context.Context, *mpi.Comm) {},
		} {
			harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
				if prepare(ctx, t, c); c.Rank() < 2 {
					harness.Signal(ctx, t, c, 2)
					require.ErrorIs(t, exchangeOf[int](2*c.Rank(), 1)(ctx, c), kind)
					return
				}
				harness.AwaitSignal(ctx, t, c, 0)
				harness.AwaitSignal(ctx, t, c, 1)
				leave(ctx, c)
			})
		}
	})
}

// A receiver cannot tell that a block is missing, so only the call's error can say so.
func TestExchangeThatSucceedsHasEveryBlockOfASenderThatDies(t *testing.T) {
	t.Parallel()
	for seed := range testsize.Pick(3, 12) {
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			block := make([]byte, []int{8, harness.Long}[seed%2])
			for round := 0; ; round++ {
				if c.Rank() == 0 && round == seed {
					defer goNow(func() { mpitest.Kill(c) })()
				}
				in, err := mpi.Exchange(ctx, c, map[int][]byte{(c.Rank() + 1) % 3: block})
				if err != nil {
					assert.True(t, c.Rank() == 0 || errors.Is(err, mpi.ErrRankFailed), "%v", err)
					return
				}
				require.True(t, slices.Equal(block, in[(c.Rank()+2)%3]))
			}
		})
	}
}

func goNow(f func()) (wait func()) {
	var running sync.WaitGroup
	running.Go(f)
	return running.Wait
}
