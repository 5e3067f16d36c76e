package mpi_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestBuiltInOpsReduceNamedTypes(t *testing.T) {
	type mask uint8
	ops := []mpi.Op[mask]{mpi.Sum[mask], mpi.Prod[mask], mpi.Min[mask], mpi.Max[mask], mpi.And[mask], mpi.Or[mask], mpi.Xor[mask]}
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		mine, got := []mask{5, 14, 13}[world.Rank():][:1], make([]mask, len(ops))
		for i, op := range ops {
			if err := mpi.Allreduce(ctx, world, mine, got[i:i+1], op); err != nil {
				return err
			}
		}
		assert.Equal(t, []mask{32, 910 % 256, 5, 14, 4, 15, 6}, got)
		return nil
	})
}

func TestLocOpsPreferNaNThenValueThenLowerIndex(t *testing.T) {
	type loc = mpi.Loc[float64]
	nan, minusZero := math.NaN(), math.Copysign(0, -1)
	for name, c := range map[string]struct {
		op        mpi.Op[loc]
		bestFirst []loc
	}{
		"MinLoc": {mpi.MinLoc[float64], []loc{{nan, 7}, {nan, 8}, {-1, 6}, {0, 2}, {minusZero, 3}, {0, 4}, {1, 0}}},
		"MaxLoc": {mpi.MaxLoc[float64], []loc{{nan, 7}, {nan, 8}, {1, 6}, {minusZero, 2}, {0, 3}, {minusZero, 4}, {-1, 0}}},
	} {
		for i, better := range c.bestFirst {
			for _, worse := range c.bestFirst[i:] {
				got := []loc{better, worse}
				c.op(got, got, []loc{worse, better})
				for _, g := range got {
					assert.Equal(t, better.Index, g.Index, "%s of %v and %v", name, better, worse)
					assert.Equal(t, math.Float64bits(better.Value), math.Float64bits(g.Value))
				}
			}
		}
	}
}

func TestCombineKeepsOperandOrderAndStopsAtTheShortest(t *testing.T) {
	dst := []int{0, 0, 0}
	mpi.Combine(func(a, b int) int { return 10*a + b })(dst, []int{1, 2, 3}, []int{4, 5})
	assert.Equal(t, []int{14, 25, 0}, dst)
	assert.Nil(t, mpi.Combine[int](nil))
}
