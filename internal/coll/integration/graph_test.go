package integration

import (
	"context"
	"runtime"
	"runtime/metrics"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func graphOf(ctx context.Context, t *testing.T, c *mpi.Comm, dests ...int) *mpi.Graph {
	t.Helper()
	g, err := c.Graph(ctx, dests)
	require.NoError(t, err)
	return g
}

// blocks returns n blocks of count elements.
func blocks[T any](n, count int) [][]T {
	list := make([][]T, n)
	for i := range list {
		list[i] = make([]T, count)
	}
	return list
}

func neighbourCall[T any](ctx context.Context, g *mpi.Graph, count int) error {
	return mpi.NeighborAlltoallv(ctx, g, blocks[T](len(g.Dests()), count), blocks[T](len(g.Sources()), count))
}

func TestNeighboursGetTheirBlocksInEveryForm(t *testing.T) {
	t.Parallel()
	test := func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for seed := range testsize.Pick(1, 6) {
			dests, sources, send, want := []int{mpi.ProcNull, mpi.ProcNull}, []int{}, [][]byte{{1}, nil}, [][]byte{}
			for peer := range c.Size() {
				if b := edge(seed, c.Rank(), peer); b != nil {
					dests, send = slices.Insert(dests, 1, peer), slices.Insert(send, 1, b)
				}
				if b := edge(seed, peer, c.Rank()); b != nil {
					sources, want = append(sources, peer), append(want, b)
				}
			}
			g := graphOf(ctx, t, c, dests...)
			require.Equal(t, dests, g.Dests())
			require.Equal(t, sources, g.Sources())
			for form := range 4 {
				recv := make([][]byte, len(want))
				for i := range recv {
					if form < 2 || i%2 == 1 {
						recv[i] = make([]byte, len(want[i]))
					}
				}
				if form%2 == 0 {
					require.NoError(t, mpi.NeighborAlltoallv(ctx, g, send, recv))
				} else {
					require.NoError(t, mpi.WaitAll(ctx, mpi.IneighborAlltoallv(g, send, recv), g.Ibarrier()))
				}
				for i := range want {
					require.Equal(t, want[i], recv[i])
				}
			}
			g.Free()
		}
	}
	harness.RunEverywhere(t, 3, test)
	harness.Run(t, 6, test, harness.WithHosts(harness.Placements["round-robin"]))
}

func TestNeighbourCallsKeepTheirOrderAmongOtherCollectives(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g := graphOf(ctx, t, c, (c.Rank()+1)%3)
		const calls = 80 // past the segment's coming, and a barrier that follows broadcasts
		got, sent := blocks[int](calls, 1), blocks[int](calls, 1)
		var requests []*mpi.Request
		for i := range calls {
			if c.Rank() == 0 {
				sent[i][0] = i
			}
			requests = append(requests, mpi.IneighborAlltoallv(g, [][]int{{i}}, got[i:i+1]), mpi.Ibcast(g.Comm, sent[i], 0))
		}
		require.NoError(t, mpi.WaitAll(ctx, requests...))
		assert.Equal(t, sent, got)
		assert.Equal(t, []int{calls - 1}, got[calls-1])
	})
}

func TestNeighboursMayReceiveIntoWhatTheySend(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g := graphOf(ctx, t, c, 2, 1, 0)
		parts := slices.Collect(slices.Chunk(harness.RandomBytes(c.Rank(), 3*harness.Long), harness.Long))
		require.NoError(t, mpi.NeighborAlltoallv(ctx, g, parts, parts))
		for source, part := range parts {
			require.Equal(t, harness.RandomBytes(source, 3*harness.Long)[(2-c.Rank())*harness.Long:][:harness.Long], part)
		}
	})
}

func TestNeighboursGoOnWithoutOtherRanksButNotFarWithoutEachOther(t *testing.T) {
	const calls = 200
	var sent atomic.Int32
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g := graphOf(ctx, t, c, [][]int{{1}, nil, nil}[c.Rank()]...)
		switch c.Rank() {
		case 1:
			harness.Until(ctx, t, func() bool { return sent.Load() >= 15 })
			<-harness.Shortly(ctx, t).Done()
			assert.EqualValues(t, 15, sent.Load(), "what this rank must hold is bounded")
		case 2:
			harness.AwaitSignal(ctx, t, c, 0)
			harness.AwaitSignal(ctx, t, c, 1)
		}
		for range calls {
			require.NoError(t, neighbourCall[int](ctx, g, 1))
			sent.Add(1)
		}
		if c.Rank() < 2 {
			harness.Signal(ctx, t, c, 2)
		}
		require.NoError(t, g.Barrier(ctx))
	})
}

func TestNeighbourCallNeedsNoGoroutineAndEndsWhileItsRankComputes(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g, recv := graphOf(ctx, t, c, 1-c.Rank()), blocks[byte](1, harness.Long)
		if c.Rank() == 0 {
			r := mpi.IneighborAlltoallv(g, [][]byte{harness.RandomBytes(0, harness.Long)}, recv)
			harness.Until(ctx, t, func() bool { _, done, _ := (*engine.Request)(r).Peek(); return done })
			require.NoError(t, mpi.WaitAll(ctx, r))
		} else {
			require.NoError(t, mpi.NeighborAlltoallv(ctx, g, [][]byte{harness.RandomBytes(1, harness.Long)}, recv))
		}
		require.Equal(t, harness.RandomBytes(1-c.Rank(), harness.Long), recv[0])

		if race.Enabled {
			return // a goroutine stands for each request
		}
		// A slow wait does get one, so the best of some tries counts.
		created := []metrics.Sample{{Name: "/sched/goroutines-created:goroutines"}}
		count := func() uint64 { metrics.Read(created); return created[0].Value.Uint64() }
		made := []uint64{1}
		for try := 0; try < 500 && made[0] > 0; try++ {
			before := count()
			require.NoError(t, mpi.WaitAll(ctx, mpi.IneighborAlltoallv(g, blocks[int](1, 1), blocks[int](1, 1))))
			made[0] = count() - before
			require.NoError(t, mpi.Allreduce(ctx, c, made, made, mpi.Max))
		}
		assert.Zero(t, made[0])
	})
}

func TestBlockingNeighbourCallAllocatesNothingForItsLists(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector empties pools")
	}
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g, send, recv := graphOf(ctx, t, c, 0), blocks[int](1, 1), blocks[int](1, 1)
		assert.Zero(t, testing.AllocsPerRun(1000, func() { _ = mpi.NeighborAlltoallv(ctx, g, send, recv) }))
	})
}

func TestNeighbourCallRefusesMisuseAndTakesNoTurnForIt(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		dests := []int{0}
		g, one := graphOf(ctx, t, c, dests...), blocks[int](1, 1)
		dests[0], g.Dests()[0], g.Sources()[0] = 5, 5, 5
		harness.AllAre(t, map[string]error{
			"send":    mpi.NeighborAlltoallv(ctx, g, nil, one),
			"recv":    mpi.WaitAll(ctx, mpi.IneighborAlltoallv(g, one, blocks[int](2, 1))),
			"nil":     mpi.NeighborAlltoallv(ctx, nil, one, one),
			"made up": mpi.WaitAll(ctx, mpi.IneighborAlltoallv(&mpi.Graph{Comm: c}, one, one)),
			"no comm": harness.ErrorOf((*mpi.Comm)(nil).Graph(ctx, nil)),
		}, mpi.ErrArgument)
		assert.Nil(t, (*mpi.Graph)(nil).Dests())
		assert.Nil(t, new(mpi.Graph).Sources())
		require.ErrorIs(t, neighbourCall[*int](ctx, g, 1), mpi.ErrType)
		require.NoError(t, neighbourCall[int](ctx, g, 1))
		require.ErrorIs(t, mpi.WaitAll(ctx, mpi.IneighborAlltoallv(g, one, blocks[int](1, 2))), mpi.ErrMismatch)
		g.Free()
		require.ErrorIs(t, neighbourCall[int](ctx, g, 1), mpi.ErrFinalized)
	})
}

func TestNeighboursThatDisagreeAreFoundOut(t *testing.T) {
	t.Parallel()
	type call func(ctx context.Context, g *mpi.Graph) error
	of := func(count int) call {
		return func(ctx context.Context, g *mpi.Graph) error { return neighbourCall[int](ctx, g, count) }
	}
	started := func(ctx context.Context, g *mpi.Graph) error {
		return mpi.WaitAll(ctx, mpi.IneighborAlltoallv(g, blocks[int](len(g.Dests()), 1), blocks[int](len(g.Sources()), 1)))
	}
	farAhead := func(ctx context.Context, g *mpi.Graph) (err error) {
		for i := 0; i < 600 && err == nil; i++ {
			err = neighbourCall[int](ctx, g, 1)
		}
		return err
	}
	var running sync.WaitGroup // they mostly wait
	defer running.Wait()
	// Rank 0 sends to rank 1, and rank 2 has no neighbour.
	for named, calls := range map[string][3]call{
		"sent in NeighborAlltoallv of 2 int|of 1 int": {of(2), of(1), of(0)},
		"sent in NeighborAlltoallv of 0 int|of 1 int": {of(0), started, of(0)},
		"of 50000 int|of 1 int":                       {of(50_000), started, of(0)},
		"NeighborAlltoallv of int|of float64":         {of(1), func(ctx context.Context, g *mpi.Graph) error { return neighbourCall[float64](ctx, g, 1) }, of(0)},
		"called NeighborAlltoallv|called Bcast":       {farAhead, farAhead, func(ctx context.Context, g *mpi.Graph) error { return bcastOf[int](1, 0)(ctx, g.Comm) }},
	} {
		running.Go(func() {
			checkMismatch(t, func(ctx context.Context, t *testing.T, c *mpi.Comm) error {
				g := graphOf(ctx, t, c, [][]int{{1}, nil, nil}[c.Rank()]...)
				if err := calls[c.Rank()](ctx, g); err != nil {
					return err
				}
				return g.Barrier(ctx)
			}, strings.Split(named, "|")...)
		})
	}
}

func TestNeighbourCallEndsOnADeathOrACancellation(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		first, second := graphOf(ctx, t, c, (c.Rank()+1)%3), graphOf(ctx, t, c, (c.Rank()+1)%3)
		require.NoError(t, c.Barrier(ctx))
		if c.Rank() == 2 {
			harness.AwaitSignal(ctx, t, c, 0)
			harness.AwaitSignal(ctx, t, c, 1)
			mpitest.Kill(c)
			return
		}
		if c.Rank() == 0 {
			require.ErrorIs(t, neighbourCall[byte](harness.Shortly(ctx, t), first, harness.Long), context.DeadlineExceeded)
		} else {
			require.ErrorIs(t, neighbourCall[byte](ctx, first, harness.Long), mpi.ErrRevoked)
		}
		r := mpi.IneighborAlltoallv(second, blocks[byte](1, harness.Long), blocks[byte](1, harness.Long))
		harness.Signal(ctx, t, c, 2)
		require.ErrorIs(t, mpi.WaitAll(ctx, r), mpi.ErrRankFailed)
	})
}

// A cost is what one call takes of one rank, on average.
type cost struct{ packets, bytes float64 }

// measureCosts keeps in found the least that each call has cost. A rank deals with those three steps away, and
// makes subsets in fours. It also checks who connects to whom.
func measureCosts(t *testing.T, ranks int, found map[string]cost) {
	const calls = 16
	tap := &wiretap{heard: make([]overheard, 0, 1<<14)}
	// pause stops all ranks without a message, and has the last one to come read the counters.
	var mu sync.Mutex
	var arrived, packets int
	var memory runtime.MemStats
	resume := make(chan struct{})
	pause := func(name string) {
		mu.Lock()
		wait := resume
		if arrived++; arrived == ranks {
			before := memory.TotalAlloc
			runtime.ReadMemStats(&memory)
			tap.mu.Lock()
			packets, tap.heard = len(tap.heard), tap.heard[:0]
			tap.mu.Unlock()
			now := cost{float64(packets) / float64(calls*ranks), float64(memory.TotalAlloc-before) / float64(calls*ranks)}
			if best, tried := found[name]; tried { // a slow wait sends queries, and allocates
				now = cost{min(now.packets, best.packets), min(now.bytes, best.bytes)}
			}
			close(resume)
			found[name], arrived, resume = now, 0, make(chan struct{})
		}
		mu.Unlock()
		<-wait
	}
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		me := c.Rank()
		measure := func(name string, call func() error) {
			pause("")
			for range 3 {
				for range calls {
					require.NoError(t, call())
				}
				pause(name)
			}
		}
		known := map[int]bool{}
		newPeers := func() (peers []int) {
			for rank := range ranks {
				if harness.Core(c).Connected(rank) != nil && !known[rank] {
					peers, known[rank] = append(peers, rank), true
				}
			}
			return peers
		}
		four := []int{me &^ 3, me&^3 + 1, me&^3 + 2, me&^3 + 3}
		measure("Subset", func() error {
			sub, err := c.Subset(ctx, four)
			sub.Free()
			return err
		})
		assert.Subset(t, four, newPeers())
		measure("Barrier", func() error { return c.Barrier(ctx) })
		newPeers()
		dest, source := (me+3)%ranks, (me+ranks-3)%ranks
		measure("Exchange", func() error { return exchangeOf[int](dest, 1)(ctx, c) })
		g := graphOf(ctx, t, c, dest)
		measure("NeighborAlltoallv", func() error { return neighbourCall[int](ctx, g, 1) })
		assert.Subset(t, []int{dest, source}, newPeers())
		pause("")
	}, harness.WithCandidates(tap), mpi.WithTransports("tcp"))
}

func TestRanksThatAreNoNeighboursCostNoMoreThanInABarrier(t *testing.T) {
	if !harness.Available("tcp") {
		t.Skip("it listens in on tcp")
	}
	few, many := testsize.Pick(4, 8), testsize.Pick(8, 32)
	small, large := map[string]cost{}, map[string]cost{}
	// excess returns the most bytes that a call takes for each further rank, beyond a barrier's.
	excess := func() float64 {
		growth := func(name string) float64 { return (large[name].bytes - small[name].bytes) / float64(many-few) }
		return max(growth("Exchange"), growth("NeighborAlltoallv"), growth("Subset")) - max(0, growth("Barrier"))
	}
	for try := 0; try == 0 || try < 5 && !race.Enabled && excess() >= 1; try++ {
		measureCosts(t, few, small)
		measureCosts(t, many, large)
	}
	if !race.Enabled { // the detector empties pools, and moves the arguments of system calls to the heap
		assert.Less(t, excess(), 1.0, "%v, and then %v", small, large)
	}
	for _, found := range []map[string]cost{small, large} {
		assert.InDelta(t, found["Barrier"].packets+3, found["Exchange"].packets, 0.01, "a block, a request and a receipt")
		assert.InDelta(t, 1+1.0/16, found["NeighborAlltoallv"].packets, 0.01)
		assert.InDelta(t, 2, found["Subset"].packets, 0.01)
	}
}
