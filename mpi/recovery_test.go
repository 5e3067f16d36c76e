package mpi_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestDebuggingGuideShowsTheRecoveryLoopThatIsTested(t *testing.T) {
	guide, err := os.ReadFile("../docs/debugging.md")
	require.NoError(t, err)
	listing := regexp.MustCompile("(?s)```go\n(// untilDone.*?)```").FindSubmatch(guide)
	require.NotNil(t, listing)
	for _, path := range []string{"example_shrink_test.go", "../cmd/gorun/testdata/rank/recover.go"} {
		source, err := os.ReadFile(path)
		require.NoError(t, err)
		assert.Contains(t, string(source), string(listing[1]), path)
	}
}

func TestRecoveryLoopEndsOnEveryRankWithAnOrdinaryError(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing")
	for name, c := range map[string]struct {
		othersWait    bool
		victim, tries int
	}{
		"the others wait":   {true, -1, 1},
		"the others finish": {false, -1, 1},
		"a rank dies too":   {true, 0, 2},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, 4, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
				tries := 0
				_, err := untilDone(ctx, world, func(comm *mpi.Comm) error {
					switch tries++; {
					case world.Rank() == c.victim:
						mpitest.Kill(world)
					case world.Rank() == 2:
						return harness.ErrorOf(os.ReadFile(path))
					case c.othersWait:
						return comm.Barrier(ctx)
					}
					return nil
				})
				require.ErrorContains(t, err, path)
				assert.Equal(t, c.tries, tries)
				if world.Rank() == 2 {
					require.ErrorIs(t, err, fs.ErrNotExist)
				}
			})
		})
	}
}

func TestRecoveryLoopEndsWhenAStepOnlyRevokes(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		_, err := untilDone(ctx, world, func(*mpi.Comm) error { return []error{nil, mpi.ErrRevoked}[world.Rank()] })
		require.ErrorIs(t, err, mpi.ErrRevoked)
	})
}

func TestRecoveryLoopOutlivesADeathInEachTry(t *testing.T) {
	harness.Run(t, 4, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		living, err := untilDone(ctx, world, func(comm *mpi.Comm) error {
			if comm.Size() > 2 && comm.Rank() == 0 {
				mpitest.Kill(world)
			}
			return comm.Barrier(ctx)
		})
		require.NoError(t, err)
		harness.CheckMembers(ctx, t, world, living, 2, 3)
	})
}

func TestMessageLostWithItsSenderIsNotOvertakenByALaterOne(t *testing.T) {
	const tag, unusedTag = 1, 2
	harness.RunEverywhere(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		if c.Rank() == 1 {
			long := make([]byte, harness.Long)
			mpi.Isend(c, long, 0, tag)
			harness.Send[byte](ctx, t, c, 0, tag, 7)
			mpi.Isend(c, long, 0, unusedTag)
			require.NoError(t, mpi.Ssend[byte](ctx, c, nil, 0, 0))
			mpitest.Kill(c)
		}
		harness.Receive[byte](ctx, t, c, 1, 0)
		harness.AwaitDeaths(ctx, t, c, 1)

		status, err := mpi.Recv(ctx, c, make([]byte, harness.Long), 1, tag)
		require.ErrorIs(t, err, mpi.ErrRankFailed)
		assert.Equal(t, mpi.Status{Source: 1, Tag: tag}, status)
		assert.Equal(t, []byte{7}, harness.Receive[byte](ctx, t, c, 1, tag))
		_, err = c.Probe(ctx, 1, mpi.AnyTag)
		assert.ErrorIs(t, err, mpi.ErrRankFailed, "a lost message that nothing follows is gone")
	})
}
