package fileio_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/core/fileio"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

// onOwnThread runs f on a thread that ends with it, so that f may change the thread's directory or user.
func onOwnThread(f func() error) error {
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		result <- f()
	}()
	return <-result
}

// within runs f in a working directory of its own. Under a relative path, that is as good as another host's disk.
func within(dir string, f func() error) error {
	return onOwnThread(func() error {
		if err := unix.Unshare(unix.CLONE_FS); err != nil {
			return err
		}
		if err := unix.Chdir(dir); err != nil {
			return err
		}
		return f()
	})
}

func TestRanksThatShareNoDirectoryGetAnErrorAndNeverAMixedFile(t *testing.T) {
	if err := within("/", func() error { return nil }); err != nil {
		t.Skip("a thread cannot have a directory of its own:", err)
	}
	one, two := fileOf(t, 1), fileOf(t, 2)
	here, there := newFile(t, one), newFile(t, two)
	for _, path := range []string{here, there} {
		require.NoError(t, os.Chtimes(path, time.Unix(1, 0), time.Unix(1, 0)))
	}
	for _, elsewhere := range []string{filepath.Dir(there), t.TempDir()} {
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			dir := []string{filepath.Dir(here), filepath.Dir(here), elsewhere}[c.Rank()]
			for _, err := range []error{
				within(dir, func() error { return save(ctx, c, "a.npy", 3) }),
				within(dir, func() error { return harness.ErrorOf(load(ctx, c, "a.npy")) }),
			} {
				require.ErrorContains(t, err, elsewhere+"/a.npy")
				require.ErrorContains(t, err, "a file system that their hosts share")
				require.NotErrorIs(t, err, fs.ErrNotExist)
			}
		})
	}
	checkOnlyFile(t, here, one)
	checkOnlyFile(t, there, two)
}

func TestAReadOnlyFileIsNotReplaced(t *testing.T) {
	path := newFile(t, "old")
	require.NoError(t, os.Chmod(filepath.Dir(filepath.Dir(path)), 0o755))
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		saveWith := func(mode fs.FileMode) error {
			require.NoError(t, os.Chmod(path, mode))
			return onOwnThread(func() error {
				const nobody, same = 65534, ^uintptr(0)
				_, _, _ = unix.RawSyscall(unix.SYS_SETRESUID, nobody, same, same) // for root, whom nothing is refused
				return save(ctx, c, path, 1)
			})
		}
		require.ErrorIs(t, saveWith(0o444), fs.ErrPermission)
		checkOnlyFile(t, path, "old")
		require.NoError(t, saveWith(0o666))
	})
}

func TestALimitOnTheSizeOfFilesLeavesTheOldOne(t *testing.T) {
	const most = 1 << 30 // the test's own logs are far shorter
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: most, Max: limit.Max}))
	defer func() { assert.NoError(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &limit)) }()
	untouched, err := unix.Mmap(-1, 0, most, unix.PROT_READ, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(t, err)
	defer func() { assert.NoError(t, unix.Munmap(untouched)) }()
	path := newFile(t, "old")
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.ErrorIs(t, mpi.SaveArray(ctx, c, path, untouched, mpi.Array(most), mpi.Array(2, most).Face(0, c.Rank())), syscall.EFBIG)
	})
	checkOnlyFile(t, path, "old")
}

// openFlags returns how this process has opened each of its files in a directory.
func openFlags(t *testing.T, dir string) (all []int) {
	entries, err := os.ReadDir("/proc/self/fd")
	assert.NoError(t, err)
	for _, entry := range entries {
		if path, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.HasPrefix(path, dir+"/") {
			fd, _ := strconv.Atoi(entry.Name())
			flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
			assert.NoError(t, err)
			all = append(all, flags&(unix.O_ACCMODE|unix.O_DSYNC))
		}
	}
	return all
}

func TestOnlyOnNFSEveryRankWritesSynchronously(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	var stat unix.Statfs_t
	require.NoError(t, unix.Statfs(dir, &stat))
	for magic, want := range map[int64]int{stat.Type: unix.O_WRONLY | unix.O_DSYNC, ^stat.Type: unix.O_WRONLY} {
		fileio.TreatAsNFS(t, magic)
		moment{"write", 0, 1}.do(t, func() error {
			assert.Equal(t, slices.Repeat([]int{want}, ranks), openFlags(t, dir))
			return nil
		})
		harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			require.NoError(t, save(ctx, c, dir+"/a.npy", 1))
		})
	}
}
