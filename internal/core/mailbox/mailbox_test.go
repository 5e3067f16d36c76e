package mailbox_test

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/core/mailbox"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// open makes a mailbox whose handler takes one value at a time.
func open[T any](ctx context.Context, t *testing.T, c *mpi.Comm, handle func(m *mpi.Mailbox[T], source int, v T)) *mpi.Mailbox[T] {
	t.Helper()
	m, err := mpi.NewMailbox(ctx, c, func(m *mpi.Mailbox[T], source int, batch []T) {
		assert.NotEmpty(t, batch)
		for _, v := range batch {
			handle(m, source, v)
		}
	})
	require.NoError(t, err)
	return m
}

func ignore[T any](*mpi.Mailbox[T], int, T) {}

func next(c *mpi.Comm) int { return (c.Rank() + 1) % c.Size() }

func TestValuesOfEachGoroutineAndOfTheHandlerKeepTheirOrder(t *testing.T) {
	const ranks, goroutines, handler = 3, 2, 2
	type value struct {
		stream, number int32
		_              [120]byte // so that batches fill, between the timer's flushes
	}
	count := int32(testsize.Pick(300, 20_000))
	harness.RunEverywhere(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var got [ranks][goroutines + 1]int32
		var echoed [ranks]int32
		m := open(ctx, t, c, func(m *mpi.Mailbox[value], source int, v value) {
			if want := got[source][v.stream]; v.number != want {
				t.Errorf("stream %d of rank %d: got %d, want %d", v.stream, source, v.number, want)
			}
			if got[source][v.stream] = v.number + 1; v.stream == 0 {
				assert.NoError(t, m.Post(ctx, value{stream: handler, number: echoed[source]}, source))
				echoed[source]++
			}
		})
		var posters sync.WaitGroup
		for stream := range int32(goroutines) {
			posters.Go(func() {
				for i := range count * ranks {
					if err := m.Post(ctx, value{stream: stream, number: i / ranks}, int(i%ranks)); err != nil {
						t.Error(err)
					}
					if i%700 == 0 {
						time.Sleep(time.Millisecond)
					}
				}
			})
		}
		posters.Wait()
		require.NoError(t, m.Free(ctx))
		for _, streams := range got {
			assert.Equal(t, [...]int32{count, count, count}, streams)
		}
	})
}

func TestLoneValueAndItsAnswerLeaveWithNoFurtherCall(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var answers atomic.Int32
		m := open(ctx, t, c, func(m *mpi.Mailbox[bool], source int, isAnswer bool) {
			if isAnswer {
				answers.Add(1)
			} else {
				assert.NoError(t, m.Post(ctx, true, source))
			}
		})
		for i := range int32(3) {
			require.NoError(t, m.Post(ctx, false, next(c)))
			harness.Until(ctx, t, func() bool { return answers.Load() > i })
		}
		require.NoError(t, m.Free(ctx))
	})
}

func deliver[T comparable](ctx context.Context, t *testing.T, c *mpi.Comm, count int, v T) {
	t.Helper()
	got := 0
	m, err := mpi.NewMailbox(ctx, c, func(_ *mpi.Mailbox[T], _ int, batch []T) {
		assert.Zero(t, uintptr(unsafe.Pointer(&batch[0]))%unsafe.Alignof(v))
		for i := range batch {
			if batch[i] == v {
				got++
			}
		}
	})
	require.NoError(t, err)
	for range count {
		if err := m.Post(ctx, v, next(c)); err != nil {
			t.Fatal(err)
		}
	}
	require.NoError(t, m.Free(ctx))
	assert.Equal(t, count, got, "%T", v)
}

func TestValuesOfAnySizeArriveWholeAndAligned(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		deliver(ctx, t, c, 17_000, struct{}{})
		deliver(ctx, t, c, 6000, [3]byte{1, 2, 3})
		for count := range 8 {
			deliver(ctx, t, c, count, [...]float64{1.5})
		}
		deliver(ctx, t, c, 3, [harness.Long]byte{0: 1, harness.Long - 1: 2})
	})
}

func TestMailboxesAndHandlersOfOneCommunicatorStayApart(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c := harness.Dup(ctx, t, world)
		var first, second, active int
		gate := make(chan struct{})
		c.Handle(0, func(_ int, payload []byte) { active += len(payload) })
		a := open(ctx, t, c, func(_ *mpi.Mailbox[int], _, v int) { first += v })
		b := open(ctx, t, c, func(_ *mpi.Mailbox[int], _, v int) { <-gate; second += v })
		require.NoError(t, b.Post(ctx, 20, next(c)))
		require.NoError(t, a.Post(ctx, 1, next(c)))
		require.NoError(t, a.Post(ctx, 5, mpi.ProcNull))
		require.NoError(t, c.SendActive(ctx, make([]byte, 300), next(c), 0))
		require.NoError(t, a.Free(ctx), "another mailbox's handler does not hold it up")
		close(gate)
		require.NoError(t, c.Quiesce(ctx))
		assert.Equal(t, []int{1, 20, 300}, []int{first, second, active})

		require.NoError(t, c.Barrier(ctx))
		c.Free()
		require.NoError(t, b.Post(ctx, 20, next(c)))
		require.NoError(t, b.Free(ctx))
		assert.Equal(t, 40, second)
	})
}

func TestFinalizeDeliversWhatWasPostedAndWhatHandlersPostInTurn(t *testing.T) {
	const ranks, hops = 3, 10
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		var handled atomic.Int32
		mpitest.Strict(t, ranks, func(ctx context.Context, c *mpi.Comm) error {
			return open(ctx, t, c, func(m *mpi.Mailbox[int], _, left int) {
				if handled.Add(1); left > 1 {
					assert.NoError(t, m.Post(context.Background(), left-1, next(c)))
				}
			}).Post(ctx, hops, next(c))
		}, s.Options...)
		assert.EqualValues(t, ranks*hops, handled.Load())
	})
}

// A page is a value that soon spends a receiver's budget.
type page struct {
	number int
	_      [pageSize - 8]byte
}

const (
	pageSize = 8 << 10
	// budgetPages is about what a receiver takes in while its handler stands still, and boundPages what the sender can then have posted.
	budgetPages = 64 << 20 / pageSize
	boundPages  = budgetPages * 5 / 4
)

// skipIfShortForm is for the tests that spend a whole budget.
func skipIfShortForm(t *testing.T) {
	t.Helper()
	if !testsize.Full {
		t.Skip("it takes seconds under the race detector")
	}
}

// postUntilHeldBack posts at least some pages, and then more until several Posts have timed out. It returns how many it has posted.
func postUntilHeldBack(ctx context.Context, t *testing.T, m *mpi.Mailbox[page], dest, atLeast int) (posted int) {
	t.Helper()
	for refusals := 0; refusals < 3; {
		err := m.Post(harness.Shortly(ctx, t), page{number: posted}, dest)
		if err == nil {
			posted++
			require.Less(t, posted, boundPages)
			continue
		}
		require.NoError(t, ctx.Err())
		require.ErrorIs(t, err, context.DeadlineExceeded)
		if posted >= atLeast {
			refusals++
		}
	}
	return posted
}

// checkHoldingBack has rank 0 post to rank 1, after that has called hold. Then it calls release.
func checkHoldingBack(t *testing.T, atLeast int, hold func(*mpi.Comm), inHandler, release func(), options ...mpi.Option) {
	t.Helper()
	held := make(chan struct{})
	var posted, handled atomic.Int64
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		m := open(ctx, t, c, func(_ *mpi.Mailbox[page], _ int, p page) {
			if inHandler(); int64(p.number) != handled.Add(1)-1 {
				t.Errorf("page %d is out of order", p.number)
			}
		})
		if c.Rank() == 1 {
			hold(c)
			close(held)
		} else {
			<-held
			release := sync.OnceFunc(release)
			defer release()
			posted.Store(int64(postUntilHeldBack(ctx, t, m, 1, atLeast)))
			release()
			// The last batch waited behind another, and leaves by itself now.
			harness.Until(ctx, t, func() bool { return handled.Load() >= posted.Load() })
		}
		require.NoError(t, m.Free(ctx))
		assert.Equal(t, posted.Load(), handled.Load())
	}, options...)
}

func TestStoppedReceiverHoldsPostBackAndCancellingLosesNothing(t *testing.T) {
	var stopper harness.Stopper
	checkHoldingBack(t, 1, stopper.Stop, func() {}, stopper.Resume, stopper.Options()...)
}

func TestSlowHandlerHoldsPostBackAtTheBound(t *testing.T) {
	skipIfShortForm(t)
	gate := make(chan struct{})
	checkHoldingBack(t, budgetPages*3/4, func(*mpi.Comm) {}, func() { <-gate }, func() { close(gate) })
}

func TestHandlersThatFloodEachOtherGoPastTheBound(t *testing.T) {
	skipIfShortForm(t)
	for _, ranks := range []int{1, 2, 3} {
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			handled := 0
			m := open(ctx, t, c, func(m *mpi.Mailbox[page], _ int, p page) {
				for handled++; p.number > 0; p.number-- {
					if err := m.Post(ctx, page{}, next(c)); err != nil {
						t.Error(err)
						return
					}
				}
			})
			require.NoError(t, m.Post(ctx, page{number: boundPages}, next(c)))
			require.NoError(t, m.Free(ctx))
			assert.Equal(t, 1+boundPages, handled)
		})
	}
}

func TestHandlerIsHeldBackWhereThatCannotDeadlock(t *testing.T) {
	skipIfShortForm(t)
	gate := make(chan struct{})
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		m := open(ctx, t, c, func(m *mpi.Mailbox[page], _ int, _ page) {
			if c.Rank() == 0 {
				defer close(gate)
				postUntilHeldBack(ctx, t, m, 1, budgetPages*3/4)
			} else {
				<-gate
			}
		})
		if c.Rank() == 0 {
			require.NoError(t, m.Post(ctx, page{}, 0))
		}
		require.NoError(t, m.Free(ctx))
	})
}

func TestSteadyPostsAllocateAlmostNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector allocates for each batch")
	}
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		const count = 1 << 20
		m, err := mpi.NewMailbox(ctx, c, func(*mpi.Mailbox[int], int, []int) {})
		require.NoError(t, err)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		for i := range count {
			if err := m.Post(ctx, i, 0); err != nil {
				t.Fatal(err)
			}
		}
		runtime.ReadMemStats(&after)
		assert.Less(t, after.Mallocs-before.Mallocs, uint64(count/100))
	})
}

func TestTimerRestsWhileNothingIsPosted(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var m mailbox.Mailbox
		handled := make(chan struct{})
		require.NoError(t, m.Open(ctx, harness.Core(c), elem.Byte, 1, func(int, []byte, int) { close(handled) }))
		assert.False(t, m.Armed())
		require.NoError(t, m.Post(ctx, []byte{1}, 0))
		<-handled
		assert.False(t, m.Armed())
	})
}

func TestBatchesShrinkAsRanksGrow(t *testing.T) {
	assert.Equal(t, 16<<10, mailbox.BatchSize(2, 8))
	assert.Equal(t, 4<<10, mailbox.BatchSize(512, 8))
	assert.Equal(t, 1008, mailbox.BatchSize(100_000, 24))
	assert.Equal(t, 1<<20, mailbox.BatchSize(2, 1<<20))
}
