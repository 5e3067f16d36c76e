package mpiio

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestOpenFailsOnAllRanksIfOnAny(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"0", "1", "2"} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), nil, 0o600))
	}
	require.NoError(t, unix.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
	harness.Run(t, 3, func(_ context.Context, t *testing.T, c *mpi.Comm) {
		open := func(name string, flag, mode int) error {
			return harness.ErrorOf(Open(harness.Core(c), Config{Path: filepath.Join(dir, name), Flag: flag, Mode: mode}, nil))
		}
		require.ErrorIs(t, open("missing", os.O_RDONLY, 0), fs.ErrNotExist)
		require.ErrorIs(t, open([]string{"0", "0", "missing"}[c.Rank()], os.O_RDWR|os.O_CREATE, 0), fs.ErrNotExist)
		require.ErrorIs(t, open("0", os.O_RDWR|os.O_CREATE|os.O_EXCL, 0), fs.ErrExist)
		require.ErrorIs(t, open(".", os.O_RDONLY, 0), unix.EISDIR)
		require.ErrorIs(t, open("pipe", os.O_RDONLY, 0), unix.ESPIPE)
		require.ErrorContains(t, open("0", os.O_RDONLY, c.Rank()/2), "ranks 0 and 2 have passed different access modes")
		assert.ErrorContains(t, open(fmt.Sprint(c.Rank()), os.O_RDONLY, 0), "ranks 0 and 1 have named different files")
	})
}

func TestAFileThatIsDeletedOnCloseIsGoneForAllRanks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	harness.Run(t, 3, func(_ context.Context, t *testing.T, c *mpi.Comm) {
		f, err := Open(harness.Core(c), Config{Path: path, Flag: os.O_WRONLY | os.O_CREATE | os.O_EXCL, Perm: 0o600, DeleteOnClose: true}, nil)
		require.NoError(t, err)
		assert.FileExists(t, path)
		require.NoError(t, f.Close())
		assert.NoFileExists(t, path)
	})
}

func TestWritesToNFSAreSynchronousUnlessOneHostHasTheFile(t *testing.T) {
	for _, oneHost := range []bool{false, true} {
		var s systemFile
		require.NoError(t, s.open(Config{Path: filepath.Join(t.TempDir(), "file"), Flag: os.O_WRONLY | os.O_CREATE, Perm: 0o600, NFS: true, OneHost: oneHost}))
		flags, err := unix.FcntlInt(s.file.Fd(), unix.F_GETFL, 0)
		require.NoError(t, err)
		assert.Equal(t, !oneHost, flags&unix.O_DSYNC != 0)
		require.NoError(t, s.refresh())
		require.NoError(t, s.close())
	}
}

func TestSizesAndSeeksFollowTheView(t *testing.T) {
	final := onFile(t, 2, []byte("0123456789"), func(t *testing.T, f *fixture) {
		require.NoError(t, f.SetSize(4, nil))
		require.NoError(t, f.Preallocate(2, nil))
		require.NoError(t, f.Preallocate(11, nil))
		require.ErrorContains(t, f.SetSize(f.rank, nil), "different sizes")
		f.setStripes(1, 2, 4) // 1 2, 5 6, 9 10
		require.NoError(t, f.SeekIndividual(-1, io.SeekEnd))
		assert.Equal(t, 5, f.Position())
		assert.Equal(t, core.BadArgument, core.ClassOf(f.SeekIndividual(-6, io.SeekCurrent)))
		assert.Equal(t, core.BadArgument, core.ClassOf(harness.ErrorOf(f.Do(Access{Offset: 1 << 62}.of(make([]byte, 1))))))
		require.NoError(t, f.SeekShared(3, io.SeekStart, nil))
		require.NoError(t, f.SetView(View{Displacement: Current, Unit: 1, Filetype: byteType}, 0, nil))
		assert.Equal(t, 6, f.View().Displacement)
	})
	assert.Equal(t, "0123\x00\x00\x00\x00\x00\x00\x00", string(final))
}

func TestRanksInDifferentCallsAreToldSo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	harness.Run(t, 2, func(_ context.Context, t *testing.T, c *mpi.Comm) {
		f, err := Open(harness.Core(c), Config{Path: path, Flag: os.O_RDWR | os.O_CREATE, Perm: 0o600}, nil)
		require.NoError(t, err)
		if c.Rank() == 0 {
			require.ErrorContains(t, f.Sync(), "rank 0 syncs it, but rank 1 closes it")
		}
		assert.ErrorContains(t, f.Close(), "rank 0 syncs it, but rank 1 closes it")
	})
}

func TestRevocationEndsTheCallsOnAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		c := harness.Core(harness.Dup(ctx, t, world))
		f, err := Open(c, Config{Path: path, Flag: os.O_RDWR | os.O_CREATE, Perm: 0o600}, nil)
		require.NoError(t, err)
		if require.NoError(t, world.Barrier(ctx)); world.Rank() == 0 {
			c.Revoke()
		} else {
			assert.Equal(t, core.Revoked, core.ClassOf(harness.ErrorOf(f.Do(Access{Collective: true}))))
		}
		assert.Equal(t, core.Revoked, core.ClassOf(f.Close()))
	})
}

func TestADeathBetweenThePhasesFailsTheSurvivorsCalls(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	var root atomic.Pointer[mpi.Comm]
	set(t, &tileSize, 6)
	set(t, &before, func(_ call, bytes []byte) error {
		if bytes[0] == '!' { // only rank 0 has the first tile
			mpitest.Kill(root.Load())
		}
		return nil
	})
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		file, err := Open(harness.Core(c), Config{Path: path, Flag: os.O_RDWR | os.O_CREATE, Perm: 0o600}, nil)
		require.NoError(t, err)
		f := &fixture{file, t, ctx, c, c.Rank()}
		if f.setStripes(f.rank, 1, 3); f.rank == 0 {
			root.Store(c)
		}
		for _, err := range []error{
			harness.ErrorOf(f.Do(Access{Write: true, Collective: true}.of([]byte("!123456789abcdefghij")))),
			harness.ErrorOf(f.SharedPosition()),
			f.Close(),
		} {
			if f.rank > 0 {
				assert.Contains(t, []core.Class{core.RankFailed, core.Revoked}, core.ClassOf(err), "%v", err)
			}
		}
	})
}
