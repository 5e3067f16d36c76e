package fileio_test

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/core/fileio"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

const ranks = 3

var column = mpi.Array(12)

// save and load have each rank move a column, which is all one value.
func save(ctx context.Context, c *mpi.Comm, path string, value int32) error {
	return mpi.SaveArray(ctx, c, path, slices.Repeat([]int32{value}, column.Len()), column, mpi.Array(column.Len(), c.Size()).Face(1, c.Rank()))
}

func load(ctx context.Context, c *mpi.Comm, path string) ([]int32, error) {
	got := make([]int32, column.Len())
	err := mpi.LoadArray(ctx, c, path, got, column, mpi.Array(column.Len(), c.Size()).Face(1, c.Rank()))
	return slices.Compact(got), err
}

// fileOf returns what save makes of a value.
func fileOf(t *testing.T, value int32) string {
	path := filepath.Join(t.TempDir(), "a.npy")
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) { require.NoError(t, save(ctx, c, path, value)) })
	return contents(t, path)
}

func newFile(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "a.npy")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func checkOnlyFile(t *testing.T, path, want string) {
	assert.Equal(t, want, contents(t, path))
	entries, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

// A moment is when a rank is about to take a step for the nth time.
type moment struct {
	step      string
	rank, nth int
}

func (m moment) do(t *testing.T, f func() error) {
	var times atomic.Int64
	fileio.Before(t, func(step string, rank int, _ []byte) error {
		if step == m.step && rank == m.rank && times.Add(1) == int64(m.nth) {
			return f()
		}
		return nil
	})
	t.Cleanup(func() { assert.GreaterOrEqual(t, int(times.Load()), m.nth, "%v never came", m) })
}

// each runs a subtest for each moment, in two phases of two rounds.
func each(t *testing.T, moments []moment, f func(t *testing.T, m moment)) {
	fileio.SetSizes(t, 24, 1<<20)
	for _, m := range moments {
		t.Run(fmt.Sprint(m), func(t *testing.T) { f(t, m) })
	}
}

var (
	whileWriting = []moment{{"open", 0, 1}, {"open", 2, 1}, {"write", 0, 1}, {"write", 0, 2}, {"write", 1, 2}, {"sync", 0, 1}, {"sync", 2, 1}}
	whileReading = []moment{{"open", 1, 1}, {"read", 0, 3}, {"read", 2, 4}}
	atRename     = moment{"rename", 0, 1}
	afterRename  = moment{"sync the directory", 0, 1}
)

func TestAFullDiskOnOneRankIsAnErrorOnAllAndLeavesTheOldFile(t *testing.T) {
	each(t, append(whileWriting, atRename), func(t *testing.T, m moment) {
		path := newFile(t, "old")
		m.do(t, func() error { return syscall.ENOSPC })
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			err := save(ctx, c, path, 1)
			require.ErrorIs(t, err, syscall.ENOSPC)
			require.ErrorContains(t, err, path)
			checkOnlyFile(t, path, "old")
			require.NoError(t, c.Barrier(ctx))
		})
	})
}

func TestAFailedSyncOfTheDirectorySaysThatTheFileWasReplaced(t *testing.T) {
	path := newFile(t, "old")
	afterRename.do(t, func() error { return syscall.EIO })
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.ErrorContains(t, save(ctx, c, path, 1), "it was replaced, but")
	})
}

// interrupt calls something at a moment of a call, and checks each rank's result.
func interrupt(t *testing.T, m moment, call func(context.Context, *mpi.Comm) error, with func(*mpi.Comm, context.CancelFunc), check func(*testing.T, *mpi.Comm, error)) {
	var act func()
	m.do(t, func() error { act(); return nil })
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		if c.Rank() == m.rank {
			act = func() { with(c, cancel) }
		}
		check(t, c, call(ctx, c))
	})
}

// kill does not unwind the rank, so that, as in a real death, it cleans nothing up before the others have returned.
func kill(survivors *sync.WaitGroup) func(*mpi.Comm, context.CancelFunc) {
	survivors.Add(ranks - 1)
	return func(c *mpi.Comm, _ context.CancelFunc) {
		go mpitest.Kill(c)
		survivors.Wait()
		mpitest.Kill(c)
	}
}

func TestADeathGivesAllSurvivorsTheOutcomeThatTheFileHas(t *testing.T) {
	saved := fileOf(t, 1)
	each(t, append(whileWriting, atRename, afterRename), func(t *testing.T, m moment) {
		var survivors sync.WaitGroup
		path := newFile(t, "old")
		interrupt(t, m, func(ctx context.Context, c *mpi.Comm) error { return save(ctx, c, path, 1) }, kill(&survivors), func(t *testing.T, _ *mpi.Comm, err error) {
			defer survivors.Done()
			if m == afterRename {
				require.NoError(t, err)
				checkOnlyFile(t, path, saved)
			} else {
				require.ErrorIs(t, err, mpi.ErrRankFailed)
				checkOnlyFile(t, path, "old")
			}
		})
	})
}

func TestACancelledSaveFailsOnAllAndLeavesTheOldFile(t *testing.T) {
	each(t, whileWriting, func(t *testing.T, m moment) {
		path := newFile(t, "old")
		interrupt(t, m, func(ctx context.Context, c *mpi.Comm) error { return save(ctx, c, path, 1) },
			func(_ *mpi.Comm, cancel context.CancelFunc) { cancel() },
			func(t *testing.T, c *mpi.Comm, err error) {
				if c.Rank() == m.rank {
					require.ErrorIs(t, err, context.Canceled)
				} else {
					require.ErrorIs(t, err, mpi.ErrRevoked)
				}
				require.ErrorIs(t, c.Barrier(t.Context()), mpi.ErrRevoked)
			})
		checkOnlyFile(t, path, "old")
	})
}

func TestOnceAllIsWrittenACancellationOrARevocationComesTooLateOnAllRanks(t *testing.T) {
	saved, path := fileOf(t, 1), newFile(t, "old")
	interrupt(t, atRename, func(ctx context.Context, c *mpi.Comm) error { return save(ctx, c, path, 1) },
		func(c *mpi.Comm, cancel context.CancelFunc) { cancel(); c.Revoke() },
		func(t *testing.T, _ *mpi.Comm, err error) { require.NoError(t, err) })
	checkOnlyFile(t, path, saved)
}

func TestALoadThatFailsOnOneRankFailsOnAll(t *testing.T) {
	path := newFile(t, fileOf(t, 1))
	call := func(ctx context.Context, c *mpi.Comm) error { return harness.ErrorOf(load(ctx, c, path)) }
	each(t, whileReading, func(t *testing.T, m moment) {
		var survivors sync.WaitGroup
		interrupt(t, m, call, kill(&survivors), func(t *testing.T, _ *mpi.Comm, err error) {
			defer survivors.Done()
			require.ErrorIs(t, err, mpi.ErrRankFailed)
		})
		interrupt(t, m, call, func(c *mpi.Comm, _ context.CancelFunc) { c.Revoke() },
			func(t *testing.T, _ *mpi.Comm, err error) { require.ErrorIs(t, err, mpi.ErrRevoked) })
		m.do(t, func() error { return syscall.EIO })
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) { require.ErrorIs(t, call(ctx, c), syscall.EIO) })
	})
}

func TestAFileThatIsReplacedDuringALoadIsNotMixedWithTheNewOne(t *testing.T) {
	old, replacement := fileOf(t, 1), fileOf(t, 2)
	each(t, whileReading, func(t *testing.T, m moment) {
		path, other, want := newFile(t, old), newFile(t, replacement), int32(1)
		if m.step == "open" {
			want = 2
		}
		m.do(t, func() error { return os.Rename(other, path) })
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			got, err := load(ctx, c, path)
			require.NoError(t, err)
			assert.Equal(t, []int32{want}, got)
		})
	})
}

func TestAFileThatIsWrittenToDuringALoadIsAnError(t *testing.T) {
	old, replacement := fileOf(t, 1), fileOf(t, 2)
	each(t, whileReading[2:], func(t *testing.T, m moment) {
		for _, text := range []string{replacement, ""} {
			path := newFile(t, old)
			m.do(t, func() error { return os.WriteFile(path, []byte(text), 0o600) })
			harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
				require.ErrorContains(t, harness.ErrorOf(load(ctx, c, path)), "changed while")
			})
		}
	})
}

func TestASaveFollowsLinksAndKeepsPermissions(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0o027))
	saved, path, dir := fileOf(t, 1), newFile(t, "old"), t.TempDir()
	long := filepath.Join(dir, strings.Repeat("é", 127))
	require.NoError(t, os.Chmod(path, 0o606))
	require.NoError(t, os.Symlink(path, dir+"/link"))
	require.NoError(t, os.Symlink("new", dir+"/dangling"))
	t.Chdir(dir)
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, name := range []string{"link", "dangling", long} {
			require.NoError(t, save(ctx, c, name, 1))
		}
		require.ErrorIs(t, save(ctx, c, long+"é", 1), syscall.ENAMETOOLONG)
		require.Error(t, save(ctx, c, "absent/", 1))
	})
	checkOnlyFile(t, path, saved)
	for name, mode := range map[string]fs.FileMode{path: 0o606, "new": 0o640, long: 0o640} {
		info, err := os.Lstat(name)
		require.NoError(t, err)
		assert.Equal(t, mode, info.Mode())
		assert.Equal(t, saved, contents(t, name))
	}
}
