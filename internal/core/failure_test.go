package core_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestOnlyCallsThatNeedADeadRankFail(t *testing.T) {
	harness.RunEverywhere(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			harness.Send(ctx, t, c, 1, 1, "last words"[0])
			harness.Send(ctx, t, c, 2, 1, "last words"[0])
			harness.AwaitSignal(ctx, t, c, 1)
			harness.AwaitSignal(ctx, t, c, 2)
			mpitest.Kill(c)
		}
		assert.Empty(t, c.Failed())
		require.NoError(t, harness.ErrorOf(c.Probe(ctx, 0, 1)))
		require.NoError(t, c.SendActive(ctx, nil, 0, 0))
		pending := []*mpi.Request{mpi.Irecv[byte](c, nil, 0, 0), mpi.Isend(c, make([]byte, harness.Long), 0, 0)}
		harness.Signal(ctx, t, c, 0)
		for _, r := range pending {
			require.ErrorIs(t, harness.ErrorOf(r.Wait(ctx)), mpi.ErrRankFailed)
			require.Equal(t, []int{0}, c.Failed())
		}
		harness.AllAre(t, map[string]error{
			"Send": mpi.Send(ctx, c, []int{1}, 0, 0), "Recv": harness.ErrorOf(mpi.Recv[int](ctx, c, nil, 0, 0)), "Iprobe": harness.LastError(c.Iprobe(0, 0)),
			"FlushActive": c.FlushActive(ctx), "SendActive": c.SendActive(ctx, nil, 0, 0), "Barrier": c.Barrier(ctx), "Dup": harness.ErrorOf(c.Dup(ctx)),
		}, mpi.ErrRankFailed)
		assert.Equal(t, []byte("l"), harness.Receive[byte](ctx, t, c, 0, 1))
		require.NoError(t, harness.ErrorOf(mpi.Sendrecv(ctx, c, []int{1}, 3-c.Rank(), 0, []int{0}, 3-c.Rank(), 0)))
	})
}

func TestEachDeathFailsOneWildcardOnEachComm(t *testing.T) {
	harness.RunEverywhere(t, 4, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		other, err := world.Split(ctx, 0, -world.Rank())
		require.NoError(t, err)
		require.NoError(t, harness.ErrorOf(world.Agree(ctx, true)))
		if world.Rank() > 0 {
			harness.AwaitSignal(ctx, t, world, 0)
			if world.Rank() == 3 {
				harness.Send(ctx, t, world, 0, 0, 30)
				harness.Send(ctx, t, world, 0, 1, 31)
				harness.AwaitSignal(ctx, t, world, 0)
			}
			mpitest.Kill(world)
		}
		failsFor := func(rank int) func(mpi.Status, error) {
			return func(status mpi.Status, err error) {
				t.Helper()
				require.ErrorIs(t, err, mpi.ErrRankFailed)
				require.Equal(t, rank, status.Source)
			}
		}
		buf := []int{0}
		older, younger := mpi.Irecv[int](world, nil, mpi.AnySource, 0), mpi.Irecv(world, buf, mpi.AnySource, 0)
		harness.Signal(ctx, t, world, 1)
		failsFor(1)(older.Wait(ctx))
		harness.Signal(ctx, t, world, 3)
		require.NoError(t, harness.ErrorOf(younger.Wait(ctx)))
		require.NoError(t, harness.ErrorOf(world.Probe(ctx, 3, 1)))

		// The next one fails even though a message is there, which it leaves.
		harness.Signal(ctx, t, world, 2)
		harness.AwaitDeaths(ctx, t, world, 1, 2)
		failsFor(2)(mpi.Recv(ctx, world, buf, mpi.AnySource, 1))
		assert.Equal(t, []int{31}, harness.Receive[int](ctx, t, world, mpi.AnySource, 1))
		require.ErrorIs(t, harness.ErrorOf(world.Probe(harness.Shortly(ctx, t), mpi.AnySource, 0)), context.DeadlineExceeded)

		failsFor(2)(other.Probe(ctx, mpi.AnySource, mpi.AnyTag))
		status, _, err := other.Iprobe(mpi.AnySource, 0)
		failsFor(1)(status, err)
		require.NoError(t, harness.LastError(other.Iprobe(mpi.AnySource, 0)))

		first, second := mpi.Irecv(world, buf, mpi.AnySource, 0), mpi.Irecv(world, buf, mpi.AnySource, 0)
		harness.Signal(ctx, t, world, 3)
		failsFor(3)(first.Wait(ctx))
		require.ErrorIs(t, harness.ErrorOf(second.Wait(ctx)), mpi.ErrRankFailed)
		for range 3 {
			require.ErrorIs(t, harness.ErrorOf(mpi.Recv(ctx, other, buf, mpi.AnySource, 0)), mpi.ErrRankFailed)
		}
	})
}

func TestRankDeclaredDeadStaysOut(t *testing.T) {
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
		defer cancel()
		jobs, worlds := bootstrap.InProcess(3, nil), make([]*mpi.Comm, 3)
		var ranks errgroup.Group
		for rank, job := range jobs {
			ranks.Go(func() (err error) {
				worlds[rank], err = mpi.Init(bootstrap.WithJob(ctx, job), s.Options...)
				return err
			})
		}
		require.NoError(t, ranks.Wait())
		survivor, excluded := worlds[0], worlds[2]
		jobs[2].Close() // the job gives it up, but it runs on
		harness.AwaitDeaths(ctx, t, survivor, 2)

		mpi.Isend(excluded, []int{1}, 0, 0)
		require.ErrorIs(t, harness.ErrorOf(survivor.Probe(ctx, mpi.AnySource, 0)), mpi.ErrRankFailed)
		for range 5 {
			require.ErrorIs(t, harness.ErrorOf(survivor.Probe(harness.Shortly(ctx, t), mpi.AnySource, 0)), context.DeadlineExceeded)
		}
		for _, world := range worlds[:2] {
			ranks.Go(func() error { return world.Finalize(ctx) })
		}
		require.NoError(t, ranks.Wait())
		_ = excluded.Finalize(harness.Cancelled(ctx))
	})
}

func TestMessageOfADyingRankArrivesWholeOrNotAtAll(t *testing.T) {
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		for _, size := range []int{40_000, 3 << 20} {
			messages := [][]byte{harness.RandomBytes(0, size), harness.RandomBytes(1, size)}
			harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
				if c.Rank() == 0 {
					for i := 0; mpi.Send(ctx, c, messages[i%2], 1, 0) == nil; i++ {
						if i == 1 {
							time.AfterFunc(time.Millisecond, func() { mpitest.Kill(c) })
						}
					}
					return
				}
				for i, buf := 0, make([]byte, size); ; i++ {
					if _, err := mpi.Recv(ctx, c, buf, 0, 0); err != nil {
						require.ErrorIs(t, err, mpi.ErrRankFailed)
						return
					}
					require.True(t, bytes.Equal(messages[i%2], buf))
				}
			}, s.Options...)
		}
	})
}

func TestCollectiveThatARankFinishedBeforeItDiedWorksForTheSlower(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			require.NoError(t, harness.ErrorOf(c.Agree(ctx, true)))
			if c.Rank() == 0 { // it begins only after rank 3 is dead, and the others have failed in the next call
				harness.AwaitDeaths(ctx, t, c, 3)
				harness.AwaitSignal(ctx, t, c, 1)
			}
			all := make([]int, 4)
			require.NoError(t, mpi.Gather(ctx, c, []int{c.Rank()}, all, 0))
			if c.Rank() == 3 {
				require.NoError(t, mpi.Ssend[int](ctx, c, nil, 1, 0))
				mpitest.Kill(c)
			}
			if c.Rank() == 1 {
				harness.Receive[int](ctx, t, c, 3, 0)
			}
			require.ErrorIs(t, mpi.Bcast(ctx, c, []int{0}, 3), mpi.ErrRankFailed)
			assert.Equal(t, []int{3}, c.Failed())
			switch c.Rank() {
			case 0:
				assert.Equal(t, []int{0, 1, 2, 3}, all)
			case 1:
				harness.Signal(ctx, t, c, 0)
			}
		})
	})
}

func TestCollectiveFailsEvenIfALivingRankStaysAwayAfterADeath(t *testing.T) {
	t.Parallel()
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			switch c.Rank() {
			case 0:
				harness.AwaitSignal(ctx, t, c, 1)
			case 1: // it waits for rank 0 first
				require.ErrorIs(t, c.Barrier(ctx), mpi.ErrRankFailed)
				harness.Signal(ctx, t, c, 0)
			default:
				mpitest.Kill(c)
			}
		})
	})
}

func TestAgreeIsTheAndOverTheSurvivors(t *testing.T) {
	for _, ranks := range []int{1, 2, 7} {
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			for dissenter := range ranks + 1 {
				all, err := c.Agree(ctx, c.Rank() != dissenter)
				require.NoError(t, err)
				require.Equal(t, dissenter == ranks, all)
			}
		})
	}
	harness.RunEverywhere(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			mpitest.Kill(c)
		}
		c.Revoke()
		all, err := c.Agree(ctx, true)
		require.NoError(t, err)
		assert.True(t, all)
		assert.Equal(t, []int{0}, c.Failed())
	})
}

func TestAgreeAgainstShrinkIsAMismatchOnEveryRank(t *testing.T) {
	ranks := testsize.Pick(4, 6)
	for odd := range ranks {
		for victim := -1; victim < ranks; victim++ {
			if victim == odd {
				continue
			}
			harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
				if (odd+victim)%2 == 0 {
					c.Revoke()
				}
				if c.Rank() == victim { // it votes, and dies
					_, _ = c.Shrink(harness.Shortly(ctx, t))
					mpitest.Kill(c)
				}
				if c.Rank() == odd && victim >= 0 {
					harness.AwaitDeaths(ctx, t, c, victim)
				}
				if (c.Rank() == odd) == (odd%2 == 0) {
					ok, err := c.Agree(ctx, true)
					require.ErrorIs(t, err, mpi.ErrMismatch)
					assert.False(t, ok)
				} else {
					child, err := c.Shrink(ctx)
					require.ErrorIs(t, err, mpi.ErrMismatch)
					assert.Nil(t, child)
				}
				assert.True(t, harness.Core(c).Revoked())
				child, err := c.Shrink(ctx)
				require.NoError(t, err)
				require.NoError(t, child.Barrier(ctx))
			})
		}
	}
}

func TestShrinkKeepsTheSurvivorsInOrder(t *testing.T) {
	harness.RunEverywhere(t, 6, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c, err := world.Split(ctx, 0, -world.Rank())
		require.NoError(t, err)
		members := []int{5, 4, 3, 2, 1, 0}
		for _, victim := range []int{mpi.Undefined, 5, 0, 2} {
			if world.Rank() == victim {
				mpitest.Kill(world)
			}
			if c.Revoke(); c.Rank() == 1 {
				_, _ = c.Dup(ctx) // ranks may have got to different points
			}
			smaller, err := c.Shrink(ctx)
			require.NoError(t, err)
			c.Free()
			c, members = smaller, slices.DeleteFunc(members, func(rank int) bool { return rank == victim })

			got := make([]int, c.Size())
			require.NoError(t, mpi.Allgather(ctx, c, []int{world.Rank()}, got))
			require.Equal(t, members, got)
			require.Equal(t, world.Rank(), c.WorldRank(c.Rank()))
			require.NoError(t, harness.ErrorOf(c.Agree(ctx, true)))
		}
		assert.Empty(t, c.Failed())
	})
}

func TestAgreeDoesNotWaitForARankThatHasLeft(t *testing.T) {
	for leaver := range 6 {
		harness.Run(t, 6, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
			c := harness.Dup(ctx, t, world)
			if c.Rank() == leaver {
				<-harness.Shortly(ctx, t).Done()
				c.Free()
				require.NoError(t, world.Barrier(ctx))
				return
			}
			require.ErrorIs(t, harness.ErrorOf(c.Agree(ctx, true)), mpi.ErrFinalized)
			require.NoError(t, world.Barrier(ctx))
			require.ErrorIs(t, harness.ErrorOf(world.Shrink(ctx)), mpi.ErrFinalized)
		})
	}
}

func TestCancelledShrinkLeavesNobodyWaiting(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c := harness.Dup(ctx, t, world)
		if c.Rank() == 0 {
			require.ErrorIs(t, harness.ErrorOf(c.Shrink(harness.Shortly(ctx, t))), context.DeadlineExceeded)
		} else {
			require.ErrorIs(t, harness.ErrorOf(c.Probe(ctx, 0, 0)), mpi.ErrRevoked)
			smaller, err := c.Shrink(ctx)
			require.NoError(t, err)
			require.ErrorIs(t, smaller.Barrier(ctx), mpi.ErrRevoked)
		}
		require.NoError(t, world.Barrier(ctx))
	})
}

// A resultLog checks that all ranks that get a result, even those that die later, get the same.
type resultLog struct{ entries sync.Map }

func (l *resultLog) check(t *testing.T, key, value string) {
	first, _ := l.entries.LoadOrStore(key, value)
	assert.Equal(t, first, value, key)
}

// work makes collective calls, and checks each result that it gets.
func work(ctx context.Context, c *mpi.Comm, round int) error {
	want := 0
	for rank := range c.Size() {
		want += c.WorldRank(rank)
	}
	for step := range 7 {
		x := slices.Repeat([]int{c.WorldRank(c.Rank())}, []int{1, 3, 5000}[(round+step)%3])
		if err := mpi.Allreduce(ctx, c, x, x, mpi.Sum); err != nil {
			return err
		}
		told := []int{c.Rank()}
		if err := mpi.Bcast(ctx, c, told, step%c.Size()); err != nil {
			return err
		}
		if x[0] != want || x[len(x)-1] != want || told[0] != step%c.Size() {
			return fmt.Errorf("wrong results %d and %d", x[0], told[0])
		}
	}
	return nil
}

// surviveRandomDeaths is the usual loop of a program that copes with failure. Each victim dies soon after it begins some call.
func surviveRandomDeaths(t *testing.T, seed uint64, options []mpi.Option) {
	const rounds, callsPerRound = 3, 3
	random := rand.New(rand.NewPCG(seed, 0))
	ranks := 3 + random.IntN(5)
	type doom struct {
		call  int
		delay time.Duration
	}
	dooms := map[int]doom{}
	for call := random.IntN(rounds*callsPerRound + 3); len(dooms) < 1+int(seed%2); call += random.IntN(2) {
		dooms[min(random.IntN(ranks), random.IntN(ranks))] = doom{min(call, rounds*callsPerRound), time.Duration(random.IntN(1000)) * time.Microsecond}
	}
	var results resultLog
	var killers sync.WaitGroup
	defer killers.Wait()
	mpitest.Run(t, ranks, func(rankCtx context.Context, world *mpi.Comm) error {
		ctx, cancel := context.WithTimeout(rankCtx, harness.Timeout)
		defer cancel()
		calls := 0
		beginCall := func() {
			if d, doomed := dooms[world.Rank()]; doomed && d.call == calls {
				killers.Go(func() {
					time.Sleep(d.delay)
					mpitest.Kill(world)
				})
			}
			calls++
		}
		c := world
		for round := range rounds {
			beginCall()
			err := work(ctx, c, round)
			switch {
			case errors.Is(err, mpi.ErrRankFailed) && len(c.Failed()) > 0:
				c.Revoke()
			case err != nil && !errors.Is(err, mpi.ErrRevoked):
				return err
			}
			beginCall()
			worked := err == nil
			all, err := c.Agree(ctx, worked)
			if err != nil {
				return err
			}
			results.check(t, fmt.Sprint("Agree ", round), fmt.Sprint(all))
			assert.True(t, worked || !all)
			if beginCall(); all && round != 1 {
				continue
			}
			smaller, err := c.Shrink(ctx)
			if err != nil {
				return err
			}
			c.Free()
			c = smaller
			var members []int
			for rank := range c.Size() {
				members = append(members, c.WorldRank(rank))
			}
			results.check(t, fmt.Sprint("Shrink ", round), fmt.Sprint(members))
			for rank := range ranks {
				_, doomed := dooms[rank]
				assert.True(t, doomed || slices.Contains(members, rank), "rank %d lives", rank)
			}
		}
		beginCall()
		return world.Finalize(ctx)
	}, options...)
}

func TestSurvivorsAgreeWhoeverDiesWhenever(t *testing.T) {
	t.Parallel()
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		t.Parallel()
		for seed := range deathSeeds {
			t.Run(fmt.Sprint(seed), func(t *testing.T) { surviveRandomDeaths(t, seed, s.Options) })
		}
	})
}

// deathSeeds is raised by the build tag heavy.
var deathSeeds = testsize.Pick[uint64](4, 12)
