package mpi_test

import (
	"context"
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

func halves[T mpi.Half](values ...float32) []T {
	h := make([]T, len(values))
	mpi.ToHalf(h, values)
	return h
}

func TestHalvesPrintAsNumbers(t *testing.T) {
	values := []float32{1.5, -257, 1e5, float32(math.NaN())}
	assert.Equal(t, "[1.5 -257 +Inf NaN]", fmt.Sprint(halves[mpi.Float16](values...)))
	assert.Equal(t, "[1.5 -256 99840 NaN]", fmt.Sprint(halves[mpi.BFloat16](values...)))
}

func TestHalvesDifferFromEachOtherAndFromIntegersEvenWithinOtherTypes(t *testing.T) {
	seen := map[elem.Type]bool{elem.Invalid: true}
	for i, kind := range []elem.Type{
		elem.Of[mpi.Float16](), elem.Of[mpi.BFloat16](), elem.Of[uint16](), elem.Of[struct{ Bits uint16 }](),
		elem.Of[[2]mpi.Float16](), elem.Of[[2]mpi.BFloat16](),
	} {
		assert.False(t, seen[kind], "type %d", i)
		seen[kind] = true
	}
}

func TestHalvesTravelAsThemselvesAloneOrInAValue(t *testing.T) {
	type layer[T mpi.Half] struct{ Weights []T }
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		sent := layer[mpi.BFloat16]{halves[mpi.BFloat16](1.5, 0, -2)}
		require.NoError(t, mpi.SendValue(ctx, c, sent, 0, 0))
		got, _, err := mpi.RecvValue[layer[mpi.BFloat16]](ctx, c, 0, 0)
		require.NoError(t, err)
		assert.Equal(t, sent, got)

		require.NoError(t, mpi.SendValue(ctx, c, sent, 0, 0))
		err = harness.LastError(mpi.RecvValue[layer[mpi.Float16]](ctx, c, 0, 0))
		require.ErrorIs(t, err, mpi.ErrType)
		require.ErrorContains(t, err, "not a Float16")

		harness.Send(ctx, t, c, 0, 0, sent.Weights...)
		err = harness.LastError(mpi.RecvAlloc[mpi.Float16](ctx, c, 0, 0))
		require.ErrorIs(t, err, mpi.ErrType)
		require.ErrorContains(t, err, "mpi.BFloat16")
	})
}

func TestAllreduceHalfRoundsOnce(t *testing.T) {
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		// Rounded on the way, the first sum would lose its ones, and the second would overflow.
		x := halves[mpi.Float16]([][]float32{{2048, 60_000}, {1, 60_000}, {1, -60_000}, {0, -59_968}}[c.Rank()]...)
		require.NoError(t, mpi.AllreduceHalf(ctx, c, x, x))
		assert.Equal(t, "[2050 32]", fmt.Sprint(x))
	})
}

func TestALongAllreduceHalfNeedsLittleScratch(t *testing.T) {
	if !testsize.Full {
		t.Skip("it sums 64 MiB")
	}
	const ranks, length = 3, 32 << 20
	for _, hostOf := range []func(int) int{func(rank int) int { return rank }, func(rank int) int { return rank / 2 }} {
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			x := make([]mpi.Float16, length)
			mpi.ToHalf(x[length-1:], []float32{1})
			require.NoError(t, c.Barrier(ctx))
			before := memoryStats().TotalAlloc
			require.NoError(t, mpi.AllreduceHalf(ctx, c, x, x))
			assert.Less(t, memoryStats().TotalAlloc-before, uint64(ranks*16<<20))
			assert.Equal(t, "3", x[length-1].String())
		}, harness.WithHosts(hostOf))
	}
}

func TestAllreduceHalfRefusesMisuseByName(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		var noContext context.Context
		x := make([]mpi.BFloat16, 3)
		for text, err := range map[string]error{
			"AllreduceHalf: recv has 2 elements, but must have 3": mpi.AllreduceHalf(ctx, world, x, x[:2]),
			"AllreduceHalf: send and recv overlap":                harness.ErrorOf(mpi.IallreduceHalf(world, x[1:], x[:2]).Wait(ctx)),
			"AllreduceHalf: the context is nil":                   mpi.AllreduceHalf(noContext, world, x, x),
			"AllreduceHalf":                                       mpi.AllreduceHalf(ctx, nil, x, x),
		} {
			require.ErrorIs(t, err, mpi.ErrArgument, text)
			require.ErrorContains(t, err, text)
		}
		c := harness.Dup(ctx, t, world)
		c.Free()
		require.ErrorIs(t, mpi.AllreduceHalf(ctx, c, x, x), mpi.ErrFinalized)
	})
}

// BenchmarkHalves gives the conversions' rates in bytes of float32, within the cache and beyond it.
func BenchmarkHalves(b *testing.B) {
	for _, length := range []int{4 << 10, 16 << 20} {
		b.Run(fmt.Sprint("Float16/", length), benchmarkHalves[mpi.Float16](length))
		b.Run(fmt.Sprint("BFloat16/", length), benchmarkHalves[mpi.BFloat16](length))
	}
}

func benchmarkHalves[T mpi.Half](length int) func(*testing.B) {
	return func(b *testing.B) {
		floats := make([]float32, length)
		for i := range floats {
			floats[i] = float32(i%1000) / 7
		}
		h := halves[T](floats...)
		run := func(name string, convert func()) {
			b.Run(name, func(b *testing.B) {
				b.SetBytes(int64(4 * length))
				for b.Loop() {
					convert()
				}
			})
		}
		run("ToHalf", func() { mpi.ToHalf(h, floats) })
		run("FromHalf", func() { mpi.FromHalf(floats, h) })
	}
}
