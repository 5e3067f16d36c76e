package mpiio

import (
	"context"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/typemap"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestMain(m *testing.M) { leak.Main(m) }

var byteType = typemap.Of(typemap.Byte)

func set[T any](t *testing.T, variable *T, value T) {
	old := *variable
	*variable = value
	t.Cleanup(func() { *variable = old })
}

// countCalls counts the reads and writes of all ranks, and notes the longest.
func countCalls(t *testing.T) (calls, longest *atomic.Int64) {
	calls, longest = new(atomic.Int64), new(atomic.Int64)
	set(t, &before, func(_ call, bytes []byte) error {
		calls.Add(1)
		for old := longest.Load(); old < int64(len(bytes)) && !longest.CompareAndSwap(old, int64(len(bytes))); {
			old = longest.Load()
		}
		return nil
	})
	return calls, longest
}

// A fixture is one rank's handle of a file.
type fixture struct {
	*File
	t     *testing.T
	ctx   context.Context //nolint:containedctx // a test's
	world *mpi.Comm
	rank  int
}

// onFile runs a test on a file that has these bytes, and returns those that it has afterwards.
func onFile(t *testing.T, ranks int, initial []byte, test func(t *testing.T, f *fixture)) []byte {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	require.NoError(t, os.WriteFile(path, initial, 0o600))
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		f, err := Open(harness.Core(world), Config{Path: path, Flag: os.O_RDWR}, nil)
		require.NoError(t, err)
		test(t, &fixture{f, t, ctx, world, world.Rank()})
		require.NoError(t, f.Close())
	})
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1, "no other file is left")
	final, err := os.ReadFile(path)
	require.NoError(t, err)
	return final
}

// setStripes shows this rank length bytes in every period, from an address on.
func (f *fixture) setStripes(address, length, period int) {
	run, err := typemap.Contiguous(length, byteType)
	require.NoError(f.t, err)
	filetype, err := typemap.Resized(run, 0, period)
	require.NoError(f.t, err)
	require.NoError(f.t, f.SetView(View{Displacement: address, Unit: 1, Filetype: filetype}, 0, nil))
}

// of gives an access a buffer of bytes.
func (a Access) of(bytes []byte) Access {
	a.Memory, a.Type, a.Count = bytes, byteType, len(bytes)
	return a
}

// all makes an access that must move its whole buffer.
func (f *fixture) all(a Access) {
	f.t.Helper()
	n, err := f.Do(a)
	require.NoError(f.t, err)
	require.Equal(f.t, a.Count*a.Type.Size(), n)
}
