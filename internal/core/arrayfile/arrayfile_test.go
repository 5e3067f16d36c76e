package arrayfile_test

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestMain(m *testing.M) { leak.Main(m) }

var grid = mpi.Array(2, 3, 4)

// counting returns what a sample holds.
func counting[T any](value func(i int) T) []T {
	all := make([]T, grid.Len())
	for i := range all {
		all[i] = value(i)
	}
	return all
}

func number[T int8 | int16 | int32 | int | uint8 | uint16 | uint32 | uint64 | float32 | float64](i int) T {
	return T(i)
}

func float16(i int) mpi.Float16 {
	var h [1]mpi.Float16
	mpi.ToHalf(h[:], []float32{float32(i)})
	return h[0]
}

// columns is the part of the grid for one of two ranks, and what it holds of all.
func columns[T any](t *testing.T, c *mpi.Comm, all []T) (mpi.Block, []T) {
	b := grid.Slice(2, 3*c.Rank(), 3+c.Rank())
	part, err := mpi.Pack(nil, all, b)
	require.NoError(t, err)
	return b, part
}

func checkLoad[T any](ctx context.Context, t *testing.T, c *mpi.Comm, path string, value func(int) T) {
	b, want := columns(t, c, counting(value))
	got := make([]T, len(want))
	require.NoError(t, mpi.LoadArray(ctx, c, path, got, mpi.Array(len(got)), b))
	assert.Equal(t, want, got, path)
}

func save[T any](ctx context.Context, t *testing.T, c *mpi.Comm, path string, value func(int) T) {
	b, part := columns(t, c, counting(value))
	require.NoError(t, mpi.SaveArray(ctx, c, path, part, mpi.Array(len(part)), b))
}

type record struct {
	ID  int16
	At  [2]float64
	Tag struct {
		OK   bool
		Name [3]byte
	}
}

func recordOf(i int) (r record) {
	r.ID, r.At[1], r.Tag.OK, r.Tag.Name = int16(i), float64(i), i%2 == 1, [3]byte{'a', 'b', 'c'}
	return r
}

// checkSamples loads what testdata/samples.py has saved.
func checkSamples(t *testing.T, dir string) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, order := range []string{"/little", "/big"} {
			checkLoad(ctx, t, c, dir+order+"-f8.npy", number[float64])
			checkLoad(ctx, t, c, dir+order+"-c8.npy", func(i int) complex64 { return complex(float32(i), -0.5) })
			checkLoad(ctx, t, c, dir+order+"-records.npy", recordOf)
		}
		checkLoad(ctx, t, c, dir+"/big-f2.npy", float16)
		checkLoad(ctx, t, c, dir+"/big-i4-fortran.npy", number[int32])
		checkLoad(ctx, t, c, dir+"/version2.npy", number[float64])

		bools := make([]bool, grid.Len())
		require.NoError(t, mpi.LoadArray(ctx, c, dir+"/bools.npy", bools, grid, grid))
		assert.Equal(t, counting(func(i int) byte { return byte(min(i, 1)) }), bytesOf(t, bools))
		x := []float64{0}
		require.NoError(t, mpi.LoadArray(ctx, c, dir+"/scalar.npy", x, mpi.Array(1), mpi.Array()))
		assert.Equal(t, []float64{7}, x)
		require.NoError(t, mpi.LoadArray(ctx, c, dir+"/empty.npy", x[:0], mpi.Array(0), mpi.Array(3, 0, 2).Face(0, 1)))

		for _, bad := range [][2]string{{"objects.npy", "Python objects"}, {"archive.npz", ".npz of"}, {"pickle.pkl", "a Python pickle"}, {"gzip.npy.gz", "with gzip"}} {
			name, cause := bad[0], bad[1]
			err := mpi.LoadArray(ctx, c, dir+"/"+name, x, mpi.Array(1), mpi.Array(1))
			require.ErrorContains(t, err, name)
			require.ErrorContains(t, err, cause)
			require.ErrorContains(t, harness.ErrorOf(mpi.ArrayShape(dir+"/"+name)), cause)
		}
	})
}

func bytesOf[T any](t *testing.T, s []T) []byte {
	b, err := mpi.Bytes(s)
	require.NoError(t, err)
	return b
}

func TestWhatNumPyHasSavedIsLoaded(t *testing.T) { checkSamples(t, "testdata") }

// The files under testdata/saved are from the first release that had SaveArray. They must never be made anew.
func TestWhatTheFirstReleaseHasSavedIsLoaded(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		checkLoad(ctx, t, c, "testdata/saved/float64.npy", number[float64])
		checkLoad(ctx, t, c, "testdata/saved/records.npy", recordOf)
	})
}

func TestASavedFileHasTheBytesOfNumPys(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npy")
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) { save(ctx, t, c, path, number[float64]) })
	assert.Equal(t, contents(t, "testdata/little-f8.npy"), contents(t, path))
}

func contents(t *testing.T, path string) string {
	b, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(b)
}

func TestArraysWithNoDimensionsElementsOrBytesKeepTheirShape(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.npy")
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, shape := range [][]int{{}, {0}, {3, 0, 2}, {1, 1}, slices.Repeat([]int{1}, 16)} {
			b := mpi.Array(shape...)
			x, nothing := slices.Repeat([]int{7}, b.Len()), make([]struct{}, b.Len())
			require.NoError(t, mpi.SaveArray(ctx, c, path, nothing, b, b))
			require.NoError(t, mpi.LoadArray(ctx, c, path, nothing, b, b))
			require.NoError(t, mpi.SaveArray(ctx, c, path, x, b, b))
			got, err := mpi.ArrayShape(path)
			require.NoError(t, err)
			assert.Equal(t, shape, got)
			got = make([]int, len(x))
			require.NoError(t, mpi.LoadArray(ctx, c, path, got, b, b))
			assert.Equal(t, x, got)
		}
	})
}

func TestAFileOfAnotherTypeOrShapeIsRefusedWithBoth(t *testing.T) {
	const path = "testdata/little-f8.npy"
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		ints, floats, flat := make([]int64, 24), make([]float64, 24), mpi.Array(24)
		err := mpi.LoadArray(ctx, c, path, ints, grid, grid)
		require.ErrorIs(t, err, mpi.ErrType)
		assert.Regexp(t, `LoadArray "`+path+`": .*holds float64 \('<f8'\), but the array is of int64`, err)
		err = mpi.LoadArray(ctx, c, path, floats, flat, flat)
		require.ErrorIs(t, err, mpi.ErrArgument)
		assert.Regexp(t, path+`.*\[2 3 4\].*\[24\]`, err)
		assert.Equal(t, make([]int64, 24), ints)
		assert.Equal(t, make([]float64, 24), floats)
	})
}

func TestWhatIsNoFileIsRefusedAtOnce(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, unix.Mkfifo(dir+"/pipe", 0o600))
	require.NoError(t, os.Symlink("loop", dir+"/loop"))
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		x, one, place := []int{0}, mpi.Array(1), mpi.Array(2).Face(0, c.Rank())
		for _, bad := range [][2]string{{"", "is a directory"}, {"/pipe", "not a regular file"}, {"/loop", "symbolic links"}, {"/no/a.npy", "no such file"}} {
			require.ErrorContains(t, mpi.SaveArray(ctx, c, dir+bad[0], x, one, place), bad[1])
			require.ErrorContains(t, mpi.LoadArray(ctx, c, dir+bad[0], x, one, place), bad[1])
			require.ErrorContains(t, harness.ErrorOf(mpi.ArrayShape(dir+bad[0])), bad[1])
		}
		require.ErrorIs(t, mpi.LoadArray(ctx, c, dir+"/a.npy", x, one, place), fs.ErrNotExist)
		require.ErrorIs(t, harness.ErrorOf(mpi.ArrayShape(dir+"/a.npy")), fs.ErrNotExist)
	})
}

// arguments are those of one of three ranks, each of which has a row of a matrix.
type arguments struct {
	ctx         context.Context
	path        string
	part, place mpi.Block
}

var matrix = mpi.Array(3, 2)

func TestOneRanksMistakeIsAnErrorOnAllAndLeavesNoFile(t *testing.T) {
	dir := t.TempDir()
	mistakes := []struct {
		cause string
		make  func(*arguments)
	}{
		{"the context is nil", func(a *arguments) { a.ctx = nil }},
		{"no file can have that name", func(a *arguments) { a.path = "" }},
		{"cut from an Array of 5", func(a *arguments) { a.part = mpi.Array(5) }},
		{"has no [3:4]", func(a *arguments) { a.place = matrix.Face(0, 3) }},
		{"a Pick is no place", func(a *arguments) { a.place = mpi.Pick(2, 3) }},
		{"not cut from an Array", func(a *arguments) { a.part, a.place = mpi.Pick(), mpi.Block{} }},
		{"has 2 elements, of shape [2], but the one in the file has 3", func(a *arguments) { a.place = matrix.Face(1, 0) }},
		{"ranks 0 and 1 overlap in [0:1, 0:2]", func(a *arguments) { a.place = matrix.Face(0, 0) }}, // and the counts add up
		{"cover at most 5 of the 6", func(a *arguments) { a.part, a.place = mpi.Pick(0), a.place.Face(1, 0) }},
	}
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		x := make([]int, 2)
		for _, m := range mistakes {
			a := arguments{ctx, dir + "/a.npy", mpi.Array(2), matrix.Face(0, c.Rank())}
			if c.Rank() == 1 {
				m.make(&a)
			}
			err := mpi.SaveArray(a.ctx, c, a.path, x, a.part, a.place)
			require.ErrorIs(t, err, mpi.ErrArgument)
			require.ErrorContains(t, err, m.cause)
			left, _ := os.ReadDir(dir)
			require.Empty(t, left)
			require.NoError(t, c.Barrier(ctx))
		}
		err := mpi.LoadArray(ctx, c, dir+"/a.npy", x, mpi.Pick(0, c.Rank()), matrix.Face(0, 0))
		require.ErrorIs(t, err, mpi.ErrArgument)
		require.ErrorContains(t, err, "more than once")
		require.ErrorIs(t, mpi.SaveArray(ctx, c, dir+"/a.npy", []string{""}, mpi.Array(1), mpi.Array(1)), mpi.ErrType)
		require.ErrorIs(t, mpi.SaveArray(ctx, nil, dir+"/a.npy", x, matrix, matrix), mpi.ErrArgument)
		require.ErrorIs(t, mpi.LoadArray(ctx, nil, dir+"/a.npy", x, matrix, matrix), mpi.ErrArgument)
		freed := harness.Dup(ctx, t, c)
		freed.Free()
		require.ErrorIs(t, mpi.SaveArray(ctx, freed, dir+"/a.npy", x, mpi.Array(2), matrix.Face(0, c.Rank())), mpi.ErrFinalized)
	})
}

func TestRanksThatDisagreeAllGetErrMismatch(t *testing.T) {
	dir := t.TempDir()
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		path, row, place := dir+"/a.npy", mpi.Array(2), matrix.Face(0, world.Rank())
		for _, cause := range []string{"b.npy", "[3 2] on rank 0, but [2 3] on rank 2", "int ('<i8') on rank 0, but float64"} {
			var err error
			c := harness.Dup(ctx, t, world)
			switch {
			case c.Rank() < 2:
				err = mpi.SaveArray(ctx, c, path, []int{0, 0}, row, place)
			case cause[0] == 'b':
				err = mpi.SaveArray(ctx, c, dir+"/b.npy", []int{0, 0}, row, place)
			case cause[0] == '[':
				err = mpi.SaveArray(ctx, c, path, []int{0, 0}, row, mpi.Array(2, 3).Face(1, 2))
			default:
				err = mpi.SaveArray(ctx, c, path, []float64{0, 0}, row, place)
			}
			require.ErrorIs(t, err, mpi.ErrMismatch)
			require.ErrorContains(t, err, cause)
			require.ErrorIs(t, c.Barrier(ctx), mpi.ErrRevoked)
		}
		spellings := []string{path, dir + "/./a.npy", dir + "//a.npy"}
		require.NoError(t, mpi.SaveArray(ctx, world, spellings[world.Rank()], []int{0, 0}, row, place))
	})
}
