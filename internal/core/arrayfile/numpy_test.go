//go:build numpy

package arrayfile_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

// python runs a script with the Python that $PYTHON names.
func python(t *testing.T, script, dir string) {
	output, err := exec.CommandContext(t.Context(), cmp.Or(os.Getenv("PYTHON"), "python3"), script, dir).CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func TestWhatNumPySavesTodayIsLoaded(t *testing.T) {
	dir := t.TempDir()
	python(t, "testdata/samples.py", dir)
	checkSamples(t, dir)
}

func TestNumPyLoadsWhatIsSaved(t *testing.T) {
	dir := t.TempDir() + "/"
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		save(ctx, t, c, dir+"int8.npy", number[int8])
		save(ctx, t, c, dir+"int16.npy", number[int16])
		save(ctx, t, c, dir+"int32.npy", number[int32])
		save(ctx, t, c, dir+"int64.npy", number[int])
		save(ctx, t, c, dir+"uint8.npy", number[uint8])
		save(ctx, t, c, dir+"uint16.npy", number[uint16])
		save(ctx, t, c, dir+"uint32.npy", number[uint32])
		save(ctx, t, c, dir+"uint64.npy", number[uint64])
		save(ctx, t, c, dir+"float16.npy", float16)
		save(ctx, t, c, dir+"float32.npy", number[float32])
		save(ctx, t, c, dir+"float64.npy", number[float64])
		save(ctx, t, c, dir+"complex64.npy", func(i int) complex64 { return complex(float32(i), 0) })
		save(ctx, t, c, dir+"complex128.npy", func(i int) complex128 { return complex(float64(i), 0) })
		save(ctx, t, c, dir+"bool.npy", func(i int) bool { return i > 0 })
		save(ctx, t, c, dir+"records.npy", recordOf)
		save(ctx, t, c, dir+"nothing.npy", func(int) struct{} { return struct{}{} })
		require.NoError(t, mpi.SaveArray(ctx, c, dir+"empty.npy", []float64{}, mpi.Array(0), mpi.Array(2, 0).Face(0, c.Rank())))
	})
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.NoError(t, mpi.SaveArray(ctx, c, dir+"scalar.npy", []float64{7}, mpi.Array(), mpi.Array()))
	})
	python(t, "testdata/check.py", dir)
}
