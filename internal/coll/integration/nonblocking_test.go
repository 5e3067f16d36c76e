package integration

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// finishInSomeWay ends a request by one of the calls that can.
func finishInSomeWay(ctx context.Context, r *mpi.Request, way int) error {
	switch way % 6 {
	case 0:
		for done := false; !done && ctx.Err() == nil; runtime.Gosched() {
			_, done, _ = r.Test()
		}
	case 1:
		return harness.LastError(mpi.WaitAny(ctx, []*mpi.Request{nil, r}))
	case 2:
		<-r.Done()
	}
	return harness.ErrorOf(r.Wait(ctx))
}

func TestAnyMixOfCollectivesInFlightIsRight(t *testing.T) {
	for _, ranks := range []int{2, 3, 4} {
		harness.RunEverywhere(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			agreed, own := rand.New(rand.NewPCG(1, uint64(ranks))), rand.New(rand.NewPCG(2, uint64(c.Rank())))
			left := 150
			// Each trial starts some more before it waits, so the ranks differ in how far ahead they run.
			var next func(ahead int)
			next = func(ahead int) {
				left--
				kind, length := coll.Kind(agreed.IntN(int(coll.Alltoallv)+1)), []int{0, 1, 1, 9, 9, 40, 200, 700, 5000}[agreed.IntN(9)]
				if agreed.IntN(3) > 0 {
					kind, length = coll.Allreduce, length%300
				}
				tr := trial[uint64]{ctx: ctx, t: t, c: c, length: length, root: agreed.IntN(ranks), inPlace: own.IntN(2) == 0}
				tr.what = fmt.Sprintf("%v of %d elements, with %d calls left", kind, length, left)
				if tr.blocking = ahead == 0 && own.IntN(2) == 0; !tr.blocking {
					tr.wait = func(r *mpi.Request) error {
						if ahead > 0 && left > 0 {
							next(ahead - 1)
						}
						return finishInSomeWay(ctx, r, own.IntN(6))
					}
				}
				tr.run(kind)
			}
			for left > 0 {
				next(own.IntN(25))
			}
		})
	}
}

func TestTheWaiterFinishesAShortCollectiveItself(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		var byWaiter atomic.Bool
		op := func(dst, a, b []bool) {
			if strings.Contains(string(debug.Stack()), "mpi.(*Request).Wait") {
				byWaiter.Store(true)
			}
			mpi.Or(dst, a, b)
		}
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			// On a slow machine any one call may be left to a goroutine.
			for seen := []bool{false}; !seen[0]; {
				seen[0] = byWaiter.Load()
				require.NoError(t, harness.ErrorOf(mpi.Iallreduce(c, seen, seen, op).Wait(ctx)))
			}
		})
	})
}

func TestACollectiveGoesOnWhileItsRankDoesSomethingElse(t *testing.T) {
	const ranks = 4
	for name, meanwhile := range map[string]func(ctx context.Context, t *testing.T, c *mpi.Comm, finished *sync.WaitGroup){
		"sleeps": func(_ context.Context, _ *testing.T, _ *mpi.Comm, finished *sync.WaitGroup) { finished.Wait() },
		"receives": func(ctx context.Context, t *testing.T, c *mpi.Comm, _ *sync.WaitGroup) {
			require.NoError(t, harness.ErrorOf(c.Probe(ctx, 1, 0)))
		},
		"polls": func(ctx context.Context, _ *testing.T, c *mpi.Comm, _ *sync.WaitGroup) {
			for found := false; !found && ctx.Err() == nil; {
				_, found, _ = c.Iprobe(1, 0)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
				var finished sync.WaitGroup
				finished.Add(ranks - 1)
				harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
					prepare(ctx, t, c)
					// The second takes several rounds, with a segment too.
					short, long := []int{1}, make([]int, 3000)
					long[2999] = 1
					requests := []*mpi.Request{mpi.Iallreduce(c, short, short, mpi.Sum), mpi.Iallreduce(c, long, long, mpi.Sum)}
					if c.Rank() == 0 {
						meanwhile(ctx, t, c, &finished)
						harness.Receive[int](ctx, t, c, 1, 0)
					} else {
						defer finished.Done()
					}
					require.NoError(t, mpi.WaitAll(ctx, requests...))
					require.Equal(t, []int{ranks, ranks}, []int{short[0], long[2999]})
					if c.Rank() == 1 {
						harness.Send(ctx, t, c, 0, 0, 1)
					}
				})
			})
		})
	}
}

func TestAnOpThatBlocksHoldsUpNoOtherCall(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			released, sum := make(chan struct{}), []int{1}
			r := mpi.Iallreduce(c, sum, sum, func(dst, a, b []int) {
				<-released
				mpi.Sum(dst, a, b)
			})
			for range 3 {
				harness.Signal(ctx, t, c, 1-c.Rank())
				harness.AwaitSignal(ctx, t, c, 1-c.Rank())
			}
			later := c.Ibarrier()
			close(released)
			require.NoError(t, mpi.WaitAll(ctx, later, r))
			require.Equal(t, []int{2}, sum)
		})
	})
}

func TestCollectivesThatShareABufferDoNotOverlap(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector reports such a program")
	}
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			sum := []int{1}
			require.NoError(t, mpi.WaitAll(ctx, mpi.Iallreduce(c, sum, sum, mpi.Sum), mpi.Iallreduce(c, sum, sum, mpi.Sum), mpi.Iallreduce(c, sum, sum, mpi.Sum)))
			require.Equal(t, []int{8}, sum)
		})
	})
}

func TestABlockOfTheWrongLengthFailsACollectiveThatDoesNotBlock(t *testing.T) {
	for name, start := range map[string]func(c *mpi.Comm, send []int, recv [][]int) *mpi.Request{
		"Iallgatherv": mpi.Iallgatherv[int],
		"Ialltoallv": func(c *mpi.Comm, send []int, recv [][]int) *mpi.Request {
			return mpi.Ialltoallv(c, [][]int{send, send}, recv)
		},
		"Igatherv": func(c *mpi.Comm, send []int, recv [][]int) *mpi.Request { return mpi.Igatherv(c, send, recv, 0) },
	} {
		for _, lengths := range [][2]int{{2, 1}, {2, 3}, {1, 2}} {
			harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
				recv := [][]int{{0, 0}, {0, 0}}
				if c.Rank() == 0 {
					recv = [][]int{make([]int, lengths[0]), make([]int, lengths[1])}
				}
				if err := harness.ErrorOf(start(c, []int{1, 2}, recv).Wait(ctx)); c.Rank() == 0 {
					require.ErrorIs(t, err, mpi.ErrMismatch, "%s into %v", name, lengths)
				}
			})
		}
	}
}

func TestAnOpThatPanicsInAWaitRevokesTheComm(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		op := func(dst, a, b []int) {
			if c.Rank() == 0 && strings.Contains(string(debug.Stack()), "mpi.(*Request).Wait") {
				panic("the Op")
			}
			mpi.Sum(dst, a, b)
		}
		var err error
		for err == nil {
			r := mpi.Iallreduce(c, []int{1}, []int{0}, op)
			func() {
				defer func() { _ = recover() }()
				_, _ = r.Wait(ctx)
			}()
			err = harness.ErrorOf(r.Wait(ctx))
		}
		require.ErrorIs(t, err, mpi.ErrRevoked)
	})
}

func TestAnOpThatBlocksHoldsUpNoWaitOnAnotherComm(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			other := harness.Dup(ctx, t, c)
			prepare(ctx, t, c)
			for way := range 24 {
				waiting, release := context.WithCancel(ctx)
				sum := []int{1}
				r := mpi.Iallreduce(c, sum, sum, func(dst, a, b []int) {
					<-waiting.Done()
					mpi.Sum(dst, a, b)
				})
				err := finishInSomeWay(ctx, other.Ibarrier(), way)
				release()
				require.NoError(t, errors.Join(err, ctx.Err()))
				require.NoError(t, harness.ErrorOf(r.Wait(ctx)))
				require.Equal(t, []int{2}, sum)
			}
		})
	})
}

func TestFreeEndsACollectiveThatStillUsesTheMemory(t *testing.T) {
	if !harness.Available("shm") {
		t.Skip("Alloc gives ordinary memory")
	}
	const length = arena.MinShared / 8
	for name, start := range map[string]func(c *mpi.Comm, buffer []int) *mpi.Request{
		"Iallreduce into it": func(c *mpi.Comm, buffer []int) *mpi.Request {
			return mpi.Iallreduce(c, slices.Repeat([]int{1}, 8), buffer[8:16], mpi.Sum)
		},
		"Iallreduce from it": func(c *mpi.Comm, buffer []int) *mpi.Request {
			return mpi.Iallreduce(c, buffer, make([]int, length), mpi.Sum)
		},
		"Iallgatherv": func(c *mpi.Comm, buffer []int) *mpi.Request {
			return mpi.Iallgatherv(c, []int{1}, [][]int{{0}, buffer[:1]})
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
				harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
					c, allocate := harness.Dup(ctx, t, world), allocator[int](t, world)
					prepare(ctx, t, c)
					buffer, spare := allocate(length), allocate(length)
					if c.Rank() == 1 {
						harness.AwaitSignal(ctx, t, world, 0)
						_, _ = start(c, buffer).Wait(ctx) // it may find all that it needs before it hears
						return
					}
					r := start(c, buffer)
					require.ErrorIs(t, mpi.Free(c, buffer[:16]), mpi.ErrArgument)
					require.NoError(t, mpi.Free(c, spare))
					require.Nil(t, harness.Core(c).Team().Fault())

					require.NoError(t, mpi.Free(c, buffer))
					next := allocate(length)
					harness.Signal(ctx, t, world, 1)
					err := harness.ErrorOf(r.Wait(ctx))
					require.Zero(t, slices.Max(next), "the call wrote memory that is no longer its own")
					require.ErrorIs(t, err, mpi.ErrRevoked)
				})
			})
		})
	}
}

func TestRanksMayWaitForTheirCommsInDifferentOrders(t *testing.T) {
	const ranks = 4
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		comms := []*mpi.Comm{c, harness.Dup(ctx, t, c)}
		for way := range 24 { // the later ones have a segment
			sums := []int{1, 2}
			var requests []*mpi.Request
			for i, comm := range comms {
				requests = append(requests, mpi.Iallreduce(comm, sums[i:i+1], sums[i:i+1], mpi.Sum))
			}
			for i := range requests {
				require.NoError(t, finishInSomeWay(ctx, requests[(i+c.Rank())%2], way))
			}
			require.Equal(t, []int{ranks, 2 * ranks}, sums)
		}
	})
}

func TestAFaultEndsEveryCallInFlightAndSpoilsNoResult(t *testing.T) {
	const ranks, calls = 3, 30
	for name, fault := range map[string]func(world, c *mpi.Comm){
		"death":      func(world, _ *mpi.Comm) { mpitest.Kill(world) },
		"revocation": func(_, c *mpi.Comm) { c.Revoke() },
		"mismatch":   func(_, c *mpi.Comm) { _, _ = c.Ibarrier().Wait(context.Background()) },
	} {
		t.Run(name, func(t *testing.T) {
			harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
				for _, at := range []int{3, 20} {
					harness.Run(t, ranks, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
						c := harness.Dup(ctx, t, world)
						prepare(ctx, t, c)
						var requests [calls]*mpi.Request
						var sums [calls][]int
						for i := range calls {
							if i == at && c.Rank() == 1 {
								fault(world, c)
							}
							sums[i] = slices.Repeat([]int{i}, []int{1, 1, 100, 1, 3000}[i%5])
							requests[i] = mpi.Iallreduce(c, sums[i], sums[i], mpi.Sum)
						}
						for i, r := range requests {
							if finishInSomeWay(ctx, r, i+c.Rank()) == nil {
								require.Less(t, i, at)
								require.Equal(t, []int{ranks * i}, slices.Compact(sums[i]), "call %d on rank %d", i, c.Rank())
							}
						}
						require.NoError(t, ctx.Err())
					})
				}
			})
		})
	}
}

func TestARankThatHasEndedOverwritesNothingThatItPosted(t *testing.T) {
	if !harness.Available("shm") {
		t.Skip("there is no segment")
	}
	const length = 1000 // long data, whose place comes round in two steps
	ended := make(chan struct{})
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		harness.WarmUp(ctx, t, c)
		start := func(value int, all []int) *mpi.Request {
			return mpi.Iallgather(c, slices.Repeat([]int{value}, length), all)
		}
		if c.Rank() == 1 {
			defer close(ended)
			harness.AwaitSignal(ctx, t, c, 0)
			var last *mpi.Request
			for value := range 3 {
				last = start(7+value, make([]int, 2*length))
			}
			go mpitest.Kill(c)
			<-last.Done()
			return
		}
		harness.Signal(ctx, t, c, 1)
		<-ended
		all := make([]int, 2*length)
		require.NoError(t, harness.ErrorOf(start(7, all).Wait(ctx)))
		require.Equal(t, []int{7}, slices.Compact(all))
	})
}
