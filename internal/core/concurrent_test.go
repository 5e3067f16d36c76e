package core_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

var callsAtOnce = testsize.Pick(10, 25)

// atOnce has four goroutines each make a call many times.
func atOnce(t *testing.T, call func(goroutine int) error) {
	var running sync.WaitGroup
	for goroutine := range 4 {
		running.Go(func() {
			for range callsAtOnce {
				if !assert.NoError(t, call(goroutine)) {
					return
				}
			}
		})
	}
	running.Wait()
}

func TestGoroutinesThatMakeCommunicatorsAtOnceGetMatchingOnes(t *testing.T) {
	meet := func(ctx context.Context) func(*mpi.Comm, error) error {
		return func(c *mpi.Comm, err error) error {
			if err != nil {
				return err
			}
			defer c.Free()
			return c.Barrier(ctx)
		}
	}
	meetOnGrid := func(ctx context.Context, grid *mpi.Cart, err error) error {
		if err != nil {
			return err
		}
		return meet(ctx)(grid.Comm, nil)
	}
	for name, makeAndUse := range map[string]func(context.Context, *mpi.Cart) error{
		"Dup":       func(ctx context.Context, g *mpi.Cart) error { return meet(ctx)(g.Dup(ctx)) },
		"Split":     func(ctx context.Context, g *mpi.Cart) error { return meet(ctx)(g.Split(ctx, g.Rank()%2, 0)) },
		"SplitHost": func(ctx context.Context, g *mpi.Cart) error { return meet(ctx)(g.SplitHost(ctx)) },
		"Shrink":    func(ctx context.Context, g *mpi.Cart) error { return meet(ctx)(g.Shrink(ctx)) },
		"Cart": func(ctx context.Context, g *mpi.Cart) error {
			grid, err := g.Cart(ctx, []int{0, 0}, nil)
			return meetOnGrid(ctx, grid, err)
		},
		"Sub": func(ctx context.Context, g *mpi.Cart) error {
			row, err := g.Sub(ctx, []bool{true})
			return meetOnGrid(ctx, row, err)
		},
		"NewWindow": func(ctx context.Context, g *mpi.Cart) error {
			w, err := mpi.NewWindow[int](ctx, g.Comm, 1)
			if err != nil {
				return err
			}
			return w.Free(ctx)
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
				grid, err := world.Cart(ctx, []int{0}, nil)
				require.NoError(t, err)
				atOnce(t, func(int) error {
					// Goroutines pile up between taking a context and taking a turn, and leave in any order.
					harness.Core(grid.Comm).HoldUpOpening(runtime.Gosched)
					return makeAndUse(ctx, grid)
				})
			})
		})
	}
}

func TestGoroutinesThatBroadcastValuesAtOnceGetWholeOnes(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			letters := []string{"a", strings.Repeat("b", 100), strings.Repeat("c", 20_000), strings.Repeat("d", 40_000)}
			var mu sync.Mutex
			got := map[string]int{}
			atOnce(t, func(goroutine int) error {
				v, err := mpi.BcastValue(ctx, c, letters[goroutine], 1)
				mu.Lock()
				defer mu.Unlock()
				got[v]++
				return err
			})
			for _, v := range letters {
				assert.Equal(t, callsAtOnce, got[v], "values of %d letters", len(v))
			}
		})
	})
}

func TestGoroutinesThatGatherUnevenBlocksAtOnceGetWholeOnes(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		atOnce(t, func(goroutine int) error {
			all := make([][]byte, c.Size())
			err := mpi.Allgatherv(ctx, c, harness.RandomBytes(goroutine, 100*goroutine), all)
			for _, block := range all {
				if string(block) != string(harness.RandomBytes(len(block)/100, len(block))) {
					return errors.Join(err, errors.New("the call succeeded with wrong data"))
				}
			}
			return err
		})
	})
}
