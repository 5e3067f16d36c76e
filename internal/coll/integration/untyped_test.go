package integration

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

// oneUntyped makes some one rank of a job untyped.
func oneUntyped() mpi.Option {
	var taken atomic.Bool
	return mpi.Option(core.NewOption(func(c *core.Config) { c.Untyped = !taken.Swap(true) }))
}

func TestATeamWithAnUntypedMemberComparesBytes(t *testing.T) {
	t.Parallel()
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 0 {
			words, blocks := make([]uint16, 1), make([][]uint16, 3)
			require.NoError(t, mpi.Bcast(ctx, c, words, 1))
			require.NoError(t, mpi.WaitAll(ctx, mpi.Iallgatherv(c, words, blocks)))
			require.NoError(t, mpi.Gatherv(ctx, c, words, blocks, 0))
			assert.Equal(t, [][]uint16{{0x101}, {0x101}, {0x101}}, blocks)
			return
		}
		bytes, blocks := []byte{byte(c.Rank()), 1}, make([][]byte, 3)
		require.NoError(t, mpi.Bcast(ctx, c, bytes, 1))
		require.NoError(t, mpi.Allgatherv(ctx, c, bytes, blocks))
		require.NoError(t, mpi.Gatherv(ctx, c, bytes, nil, 0))
		assert.Equal(t, [][]byte{{1, 1}, {1, 1}, {1, 1}}, blocks)
	}, oneUntyped())
}

func TestATeamWithAnUntypedMemberStillFindsMismatches(t *testing.T) {
	t.Parallel()
	type call func(context.Context, *mpi.Comm) error
	for name, calls := range map[string][2]call{
		"length": {
			func(ctx context.Context, c *mpi.Comm) error { return mpi.Bcast(ctx, c, make([]int32, 1), 1) },
			func(ctx context.Context, c *mpi.Comm) error { return mpi.Bcast(ctx, c, make([]int64, 1), 1) },
		},
		"the elements of a reduction": {
			func(ctx context.Context, c *mpi.Comm) error {
				return mpi.Allreduce(ctx, c, make([]int32, 2), make([]int32, 2), mpi.Sum)
			},
			func(ctx context.Context, c *mpi.Comm) error {
				return mpi.Allreduce(ctx, c, make([]int64, 1), make([]int64, 1), mpi.Sum)
			},
		},
		"part of an element, gathered": {
			func(ctx context.Context, c *mpi.Comm) error { return mpi.Gatherv(ctx, c, nil, make([][]int16, 2), 0) },
			func(ctx context.Context, c *mpi.Comm) error { return mpi.Gatherv(ctx, c, make([]byte, 3), nil, 0) },
		},
		"part of an element, gathered everywhere": {
			func(ctx context.Context, c *mpi.Comm) error { return mpi.Allgatherv(ctx, c, nil, make([][]int16, 2)) },
			func(ctx context.Context, c *mpi.Comm) error {
				return mpi.Allgatherv(ctx, c, make([]byte, 3), make([][]byte, 2))
			},
		},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
				if err := calls[c.Rank()](ctx, c); c.Rank() == 0 {
					assert.Error(t, err)
				}
				assert.Error(t, c.Barrier(ctx))
			}, oneUntyped())
		})
	}
}
