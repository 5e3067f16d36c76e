package halo_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

// A domain is a whole array, cut up among the ranks of a grid. It is the serial model of a halo.
type domain struct {
	interiors [][]int // for each dimension, and each coordinate in it
	periodic  []bool
	width     int
}

func randomDomain(random *rand.Rand, ranks int) domain {
	dims := slices.Repeat([]int{1}, 1+random.IntN(5))
	for factor := 2; ranks > 1; factor++ {
		for ; ranks%factor == 0; ranks /= factor {
			dims[random.IntN(len(dims))] *= factor
		}
	}
	d := domain{width: random.IntN([]int{5, 4, 3, 2, 2}[len(dims)-1])}
	for _, size := range dims {
		interiors := make([]int, size)
		for i := range interiors {
			interiors[i] = d.width + random.IntN(7-len(dims))
		}
		d.interiors, d.periodic = append(d.interiors, interiors), append(d.periodic, random.IntN(3) > 0)
	}
	return d
}

func (d domain) grid(ctx context.Context, t *testing.T, c *mpi.Comm) (g *mpi.Cart, shape []int) {
	var dims []int
	for _, interiors := range d.interiors {
		dims = append(dims, len(interiors))
	}
	g, err := c.Cart(ctx, dims, d.periodic)
	require.NoError(t, err)
	for dim, coord := range g.Coords(g.Rank()) {
		shape = append(shape, d.interiors[dim][coord]+2*d.width)
	}
	return g, shape
}

// cells numbers a rank's cells before an exchange and after it. One of the domain has its place in that, and a ghost is negative.
func (d domain) cells(g *mpi.Cart, shape []int) (before, after []int) {
	before, after = []int{0}, []int{0}
	for dim, coord := range g.Coords(g.Rank()) {
		origin, whole := 0, 0
		for i, size := range d.interiors[dim] {
			if whole += size; i < coord {
				origin += size
			}
		}
		widen := func(cells []int, isGhost func(i, at int) bool) (wider []int) {
			for _, cell := range cells {
				for i := range shape[dim] {
					if at := origin + i - d.width; cell < 0 || isGhost(i, at) {
						wider = append(wider, -1-len(wider)-g.Rank())
					} else {
						wider = append(wider, cell*whole+(at+whole)%whole)
					}
				}
			}
			return wider
		}
		before = widen(before, func(i, _ int) bool { return i < d.width || i >= shape[dim]-d.width })
		after = widen(after, func(_, at int) bool { return !d.periodic[dim] && (at < 0 || at >= whole) })
	}
	return before, after
}

func convert[T any](cells []int, step int, element func(int) T) []T {
	array := make([]T, len(cells))
	for i, cell := range cells {
		array[i] = element(cell + 7*step)
	}
	return array
}

// exchange has several steps pending at once, and frees the halo before it waits for them, last first.
func exchange[T comparable](ctx context.Context, t *testing.T, c *mpi.Comm, d domain, steps int, element func(int) T) {
	g, shape := d.grid(ctx, t, c)
	defer g.Free()
	h, err := mpi.NewHalo[T](ctx, g, shape, d.width)
	require.NoError(t, err)
	before, after := d.cells(g, shape)
	arrays, requests := make([][]T, steps), make([]*mpi.Request, steps)
	for step := range steps {
		arrays[step] = convert(before, step, element)
		requests[step] = h.Start(arrays[step])
	}
	h.Free()
	for step, r := range slices.Backward(requests) {
		require.NoError(t, harness.ErrorOf(r.Wait(ctx)))
		require.True(t, slices.Equal(convert(after, step, element), arrays[step]), "%+v, step %d on rank %d", d, step, c.Rank())
	}
}

func same(cell int) int { return cell }

func TestGhostsGetWhatASerialProgramHasThere(t *testing.T) {
	for _, ranks := range []int{1, 2, 6, 8} {
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			random := rand.New(rand.NewPCG(1, uint64(ranks)))
			for range testsize.Pick(5, 300) {
				switch d, steps := randomDomain(random, ranks), 1+random.IntN(2); random.IntN(6) {
				case 0:
					exchange(ctx, t, c, d, steps, func(cell int) byte { return byte(cell % 251) })
				case 1:
					exchange(ctx, t, c, d, steps, func(cell int) [3]int32 { return [3]int32{int32(cell), 1, -int32(cell)} })
				case 2:
					exchange(ctx, t, c, d, steps, func(int) struct{} { return struct{}{} })
				default:
					exchange(ctx, t, c, d, steps, same)
				}
			}
		})
	}
}

func TestEachOfTwentySixNeighboursMayBeAnotherRank(t *testing.T) {
	if !testsize.Full {
		t.Skip("the other grids stand for this one")
	}
	harness.Run(t, 27, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		exchange(ctx, t, c, domain{[][]int{{1, 2, 1}, {2, 1, 1}, {1, 1, 3}}, []bool{true, true, true}, 1}, 1, same)
	})
}

// A bigCell makes long messages of few runs, each of which the race detector would claim.
type bigCell [67]int64

func big(cell int) bigCell { return bigCell{0: int64(cell), 66: ^int64(cell)} }

func TestShortAndLongFacesCrossEveryTransport(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		exchange(ctx, t, c, domain{[][]int{{3}, {2, 4}}, []bool{true, true}, 2}, 3, same)
		exchange(ctx, t, c, domain{[][]int{{300}, {1, 2}}, []bool{true, true}, 1}, 2, big)
	})
}

func TestFacesOfSeveralSlabsArriveInOrder(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		exchange(ctx, t, c, domain{[][]int{{15}, {41}, {1, 2}}, []bool{true, true, true}, 1}, 1, same)
		exchange(ctx, t, c, domain{[][]int{{15, 8}, {41}, {2}}, []bool{false, true, true}, 1}, 1, same)
	})
}

// ring returns a halo over rows of this length, of which each rank has one, and an array whose row has the rank plus one.
func ring(ctx context.Context, t *testing.T, c *mpi.Comm, length int) (*mpi.Cart, *mpi.Halo[byte], []byte) {
	g, err := c.Cart(ctx, []int{0, 1}, []bool{true, false})
	require.NoError(t, err)
	h, err := mpi.NewHalo[byte](ctx, g, []int{3, length}, 1)
	require.NoError(t, err)
	array := make([]byte, 3*length)
	copy(array[length:], slices.Repeat([]byte{byte(c.Rank() + 1)}, length))
	return g, h, array
}

func TestAStepCompletesByItselfAndMeetsNoOtherMessage(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, length := range []int{3, harness.Long} {
			g, h, array := ring(ctx, t, c, length)
			wildcard := mpi.Irecv[byte](g.Comm, nil, mpi.AnySource, mpi.AnyTag)
			r := h.Start(array)
			assert.False(t, r.Cancel())
			assert.Equal(t, byte(c.Rank()+1), array[length+1], "what is sent may be read")
			array[length] = 9 // a ghost beyond the edge
			harness.Until(ctx, t, (*engine.Request)(r).Succeeded)
			assert.Equal(t, []byte{byte(2 - c.Rank()), byte(2 - c.Rank())}, []byte{array[1], array[len(array)-2]})
			assert.True(t, wildcard.Cancel())
		}
	})
}

func TestAStepOutlastsAWaitsContextAndTheGridsFree(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g, h, array := ring(ctx, t, c, 3)
		if g.Free(); c.Rank() == 1 {
			harness.AwaitSignal(ctx, t, c, 0)
		}
		r := h.Start(array)
		if c.Rank() == 0 {
			require.ErrorIs(t, harness.ErrorOf(r.Wait(harness.Cancelled(ctx))), context.Canceled)
			harness.Signal(ctx, t, c, 1)
		}
		<-r.Done()
		require.NoError(t, mpi.WaitAll(ctx, r))
		assert.Equal(t, byte(2-c.Rank()), array[1])
	})
}

func TestAStepAllocatesNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the detector's claims allocate")
	}
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, side := range []int{2, 20, 80} {
			g, shape := domain{[][]int{{side, side}, {side}, {side}}, []bool{true, true, true}, 1}.grid(ctx, t, c)
			h, err := mpi.NewHalo[int](ctx, g, shape, 1)
			require.NoError(t, err)
			array := make([]int, mpi.Array(shape...).Len())
			step := func() { _, err = h.Start(array).Wait(ctx) }
			const runs = 200
			if c.Rank() == 0 {
				assert.Zero(t, testing.AllocsPerRun(runs, step), "side %d", side)
			} else {
				for range 1 + runs {
					step()
				}
			}
			require.NoError(t, err)
		}
	})
}

func TestMisuseIsRefusedAndDoesNothing(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		g, h, array := ring(ctx, t, c, 3)
		refused := func(g *mpi.Cart, width int, shape ...int) error {
			return harness.ErrorOf(mpi.NewHalo[int](ctx, g, shape, width))
		}
		for want, err := range map[string]error{
			"the grid is nil":                      refused(nil, 1, 3, 3),
			"the communicator is nil":              refused(new(mpi.Cart), 1),
			"the context is nil":                   harness.ErrorOf(mpi.NewHalo[int](nil, g, []int{3, 3}, 1)), //nolint:staticcheck // the misuse
			"differ in length":                     refused(g, 1, 3),
			"the shape [3 -3]":                     refused(g, 0, 3, -3),
			"the width -1 is negative":             refused(g, -1, 3, 3),
			"the shape [6 5] in dimension 1":       refused(g, 2, 6, 5),
			fmt.Sprint("the width ", math.MaxInt):  refused(g, math.MaxInt, 3, 3),
			"has 8 elements, but the halo's shape": mpi.WaitAll(ctx, h.Start(array[1:])),
			"the halo is nil":                      mpi.WaitAll(ctx, (*mpi.Halo[int])(nil).Start(nil)),
			"did not come from NewHalo":            mpi.WaitAll(ctx, new(mpi.Halo[int]).Start(nil)),
		} {
			require.ErrorIs(t, err, mpi.ErrArgument, want)
			require.ErrorContains(t, err, want)
		}
		require.ErrorIs(t, harness.ErrorOf(mpi.NewHalo[string](ctx, g, []int{3, 3}, 1)), mpi.ErrType)
		require.NoError(t, mpi.WaitAll(ctx, h.Start(array)))

		(*mpi.Halo[int])(nil).Free()
		h.Free()
		h.Free()
		array[1] = 0
		require.ErrorIs(t, mpi.WaitAll(ctx, h.Start(array)), mpi.ErrFinalized)
		assert.Zero(t, array[1])
		g.Free()
		require.ErrorIs(t, refused(g, 1, 3, 3), mpi.ErrFinalized)
	})
}

func TestEveryRankHearsOfFacesThatDiffer(t *testing.T) {
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		last := c.Rank() / 3
		for _, odd := range []struct {
			shape []int
			width int
			want  string
		}{
			{[]int{6, 6 + last}, 1, "rank 1 has the shape [6 6] and rank 3 has [6 7], but as neighbours in dimension 0"},
			{[]int{6, 6}, 1 + last, "rank 1 has the width 1, but rank 3 has 2"},
		} {
			g, err := c.Cart(ctx, []int{2, 2}, nil)
			require.NoError(t, err)
			_, err = mpi.NewHalo[int](ctx, g, odd.shape, odd.width)
			require.ErrorIs(t, err, mpi.ErrMismatch)
			require.ErrorContains(t, err, odd.want)
			require.ErrorIs(t, g.Barrier(ctx), mpi.ErrRevoked)
		}

		g, err := c.Cart(ctx, []int{4}, nil)
		require.NoError(t, err)
		if last == 1 {
			_, err = mpi.NewHalo[float32](ctx, g, []int{3}, 1)
		} else {
			_, err = mpi.NewHalo[int32](ctx, g, []int{3}, 1)
		}
		require.ErrorContains(t, err, "NewHalo of float32")
	})
}
