package mpi_test

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

// onGrid runs f on every rank of a new grid.
func onGrid(t *testing.T, ranks int, dims []int, periodic []bool, f func(ctx context.Context, grid *mpi.Cart) error) {
	t.Helper()
	mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
		grid, err := world.Cart(ctx, dims, periodic)
		if err != nil {
			return err
		}
		defer grid.Free()
		assert.Equal(t, world.Rank(), grid.Rank())
		return f(ctx, grid)
	})
}

func TestGridIsRowMajorAndWrapsWherePeriodic(t *testing.T) {
	dims := []int{0, 0}
	onGrid(t, 6, dims, []bool{true, false}, func(_ context.Context, grid *mpi.Cart) error {
		grid.Dims()[0] = 99
		assert.Equal(t, []int{3, 2}, grid.Dims())
		me := grid.Rank()
		row, col := me/2, me%2
		assert.Equal(t, []int{row, col}, grid.Coords(me))
		assert.Equal(t, me, grid.RankAt(row, col))
		assert.Equal(t, me, grid.RankAt(row-30, col))
		assert.Equal(t, mpi.ProcNull, grid.RankAt(row, col+2))

		shift := func(dim, steps int) [2]int {
			source, dest := grid.Shift(dim, steps)
			return [2]int{source, dest}
		}
		up, down := (me+4)%6, (me+2)%6
		assert.Equal(t, [2]int{up, down}, shift(0, 1))
		assert.Equal(t, [2]int{down, up}, shift(0, -1))
		assert.Equal(t, [2]int{up, down}, shift(0, math.MaxInt)) // both are 1 modulo 3
		assert.Equal(t, [2]int{up, down}, shift(0, math.MinInt))
		assert.Equal(t, [2]int{me, me}, shift(1, 0))
		assert.Equal(t, [][2]int{{mpi.ProcNull, me + 1}, {me - 1, mpi.ProcNull}}[col], shift(1, 1))
		assert.Equal(t, [2]int{mpi.ProcNull, mpi.ProcNull}, shift(1, math.MinInt))
		return nil
	})
	assert.Equal(t, []int{0, 0}, dims, "the caller's dims are left alone")
}

func TestSubGridKeepsItsDimensions(t *testing.T) {
	onGrid(t, 12, []int{2, 2, 3}, []bool{false, false, true}, func(ctx context.Context, grid *mpi.Cart) error {
		at := grid.Coords(grid.Rank())
		plane, err := grid.Sub(ctx, []bool{true, false, true})
		if err != nil {
			return err
		}
		assert.Equal(t, []int{2, 3}, plane.Dims())
		assert.Equal(t, []int{at[0], at[2]}, plane.Coords(plane.Rank()))
		assert.Equal(t, 2, plane.RankAt(0, -1))
		assert.Equal(t, mpi.ProcNull, plane.RankAt(-1, 0))
		members := make([]int, 6)
		if err := mpi.Allgather(ctx, plane.Comm, []int{grid.Rank() - 3*at[1]}, members); err != nil {
			return err
		}
		assert.Equal(t, []int{0, 1, 2, 6, 7, 8}, members)

		point, err := plane.Sub(ctx, []bool{false, false})
		if err != nil {
			return err
		}
		assert.Equal(t, 1, point.Size())
		assert.Empty(t, point.Dims())
		assert.Equal(t, 0, point.RankAt())
		return nil
	})
}

func TestGridMisuseIsReportedWithoutAPanic(t *testing.T) {
	onGrid(t, 4, []int{2, 2}, []bool{false, true}, func(ctx context.Context, grid *mpi.Cart) error {
		for want, dims := range map[string][]int{
			"dims [3 0] do not divide 4 ranks":           {3, 0},
			"dims [2 1] hold 2 ranks, but there are 4":   {2, 1},
			"dims [-2 -2] has a negative entry":          {-2, -2},
			"do not divide":                              {1<<62 + 1, 4}, // the product wraps to 4
			"dims [4] and periodic [false false] differ": {4},
		} {
			_, err := grid.Cart(ctx, dims, []bool{false, false})
			require.ErrorIs(t, err, mpi.ErrArgument)
			require.ErrorContains(t, err, want)
		}
		_, err := grid.Sub(ctx, []bool{true})
		require.ErrorIs(t, err, mpi.ErrArgument)

		var none *mpi.Cart
		_, err = none.Sub(ctx, nil)
		require.ErrorIs(t, err, mpi.ErrArgument)
		assert.Nil(t, none.Dims())
		for _, g := range []*mpi.Cart{grid, none, {}} {
			assert.Nil(t, g.Coords(4))
			assert.Nil(t, g.Coords(mpi.ProcNull))
			assert.Equal(t, mpi.Undefined, g.RankAt(0))
			source, dest := g.Shift(2, 1)
			assert.Equal(t, [2]int{mpi.Undefined, mpi.Undefined}, [2]int{source, dest})
		}
		return grid.Barrier(ctx)
	})
}

func TestRanksThatDisagreeOnAGridGetErrMismatch(t *testing.T) {
	for name, call := range map[string]func(ctx context.Context, grid *mpi.Cart, odd bool) (*mpi.Cart, error){
		"dims": func(ctx context.Context, grid *mpi.Cart, odd bool) (*mpi.Cart, error) {
			return grid.Cart(ctx, map[bool][]int{false: {4, 1}, true: {1, 4}}[odd], []bool{false, false})
		},
		"periodic": func(ctx context.Context, grid *mpi.Cart, odd bool) (*mpi.Cart, error) {
			return grid.Cart(ctx, []int{2, 2}, []bool{false, odd})
		},
		"keep": func(ctx context.Context, grid *mpi.Cart, odd bool) (*mpi.Cart, error) {
			return grid.Sub(ctx, []bool{odd, !odd})
		},
	} {
		errs := make([]error, 4)
		onGrid(t, 4, []int{2, 2}, []bool{false, false}, func(ctx context.Context, grid *mpi.Cart) error {
			_, errs[grid.Rank()] = call(ctx, grid, grid.Rank() == 3)
			return nil
		})
		require.ErrorIs(t, errors.Join(errs...), mpi.ErrMismatch, name)
		assert.False(t, slices.Contains(errs, nil), "%s: no rank gets a grid", name)
	}
}

func TestNilPeriodicWrapsNoDimension(t *testing.T) {
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		grid, err := world.Cart(ctx, []int{2, 2}, [][]bool{nil, {false, false}}[world.Rank()%2])
		require.NoError(t, err)
		assert.Equal(t, []int{mpi.ProcNull, mpi.ProcNull, 3}, []int{grid.RankAt(2, 0), grid.RankAt(0, -1), grid.RankAt(1, 1)})
	})
}
