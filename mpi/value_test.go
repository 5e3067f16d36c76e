package mpi_test

import (
	"context"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

type recipe struct {
	Name    string
	Amounts map[string]float64
	Base    *recipe
}

func recipeOf(rank int) recipe {
	return recipe{strings.Repeat("x", rank*harness.Long/2), map[string]float64{"salt": float64(rank)}, &recipe{Name: "stock"}}
}

func TestValuesTravelAndKeepTheirType(t *testing.T) {
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			require.ErrorIs(t, mpi.SendValue(ctx, c, struct{ Shown, hidden int }{}, 1, 0), mpi.ErrType)
			for range 4 {
				require.NoError(t, mpi.SendValue(ctx, c, recipeOf(2), 1, 3))
			}
			harness.Send[byte](ctx, t, c, 1, 3, 1)
			return
		}
		got, status, err := mpi.RecvValue[recipe](ctx, c, mpi.AnySource, mpi.AnyTag)
		require.NoError(t, err)
		assert.Equal(t, recipeOf(2), got)
		assert.Equal(t, mpi.Status{Source: 0, Tag: 3, Count: 1}, status)
		for _, wrong := range []struct {
			text string
			err  error
		}{
			{"has a field Amounts", harness.LastError(mpi.RecvValue[struct{ Name string }](ctx, c, 0, 3))},
			{"which a string lacks", harness.LastError(mpi.RecvValue[string](ctx, c, 0, 3))},
			{"use RecvValue", harness.ErrorOf(mpi.Recv(ctx, c, []int{0}, 0, 3))},
			{"not a value; use Recv", harness.LastError(mpi.RecvValue[byte](ctx, c, 0, 3))},
		} {
			require.ErrorIs(t, wrong.err, mpi.ErrType)
			require.ErrorContains(t, wrong.err, wrong.text)
		}
	})
}

func TestCollectivesOfValuesReachTheRightRanks(t *testing.T) {
	harness.WithAndWithoutSegment(t, func(t *testing.T, prepare harness.RankTest) {
		harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			prepare(ctx, t, c)
			mine, all := recipeOf(c.Rank()), []recipe{recipeOf(0), recipeOf(1), recipeOf(2)}
			atRoot := map[bool][]recipe{true: all}[c.Rank() == 1]
			one, err := mpi.BcastValue(ctx, c, mine, 1)
			require.NoError(t, err)
			assert.Equal(t, all[1], one)
			one, err = mpi.ScatterValue(ctx, c, atRoot, 1)
			require.NoError(t, err)
			assert.Equal(t, mine, one)
			gathered, err := mpi.GatherValue(ctx, c, mine, 1)
			require.NoError(t, err)
			assert.Equal(t, atRoot, gathered)
			gathered, err = mpi.AllgatherValue(ctx, c, mine)
			require.NoError(t, err)
			assert.Equal(t, all, gathered)
		})
	})
}

func TestValueThatCannotBeEncodedLeavesNoRankWaiting(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		values := []any{0, func() {}, 2}
		mine := values[c.Rank()]
		require.ErrorIs(t, harness.ErrorOf(mpi.BcastValue(ctx, c, mine, 1)), mpi.ErrType)
		require.ErrorIs(t, harness.ErrorOf(mpi.AllgatherValue(ctx, c, mine)), mpi.ErrType)
		for _, err := range []error{harness.ErrorOf(mpi.GatherValue(ctx, c, mine, 0)), harness.ErrorOf(mpi.ScatterValue(ctx, c, values, 0))} {
			if c.Rank() == 2 {
				require.NoError(t, err)
			} else {
				require.ErrorIs(t, err, mpi.ErrType)
			}
		}
		require.NoError(t, c.Barrier(ctx))
	})
}

func TestEveryRankThatMissesAValueSaysWhyItCouldNotBeEncoded(t *testing.T) {
	type secretive struct{ Shown, hidden int } //nolint:unused // it is there to be refused
	const cause = "hidden"
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.ErrorContains(t, harness.ErrorOf(mpi.BcastValue(ctx, c, secretive{}, 1)), cause)

		// Here the type alone tells the other ranks nothing.
		values := []any{0, secretive{}, 2}
		mine := values[c.Rank()]
		err := harness.ErrorOf(mpi.BcastValue(ctx, c, mine, 1))
		require.ErrorContains(t, err, cause)
		if c.Rank() != 1 {
			require.ErrorContains(t, err, "the value from rank 1")
		}
		require.ErrorContains(t, harness.ErrorOf(mpi.AllgatherValue(ctx, c, mine)), cause)
		for _, err := range []error{harness.ErrorOf(mpi.GatherValue(ctx, c, mine, 0)), harness.ErrorOf(mpi.ScatterValue(ctx, c, values, 0))} {
			if c.Rank() != 2 {
				require.ErrorContains(t, err, cause)
			}
		}
	})
}
