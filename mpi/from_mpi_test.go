package mpi_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestPortingGuideShowsTheCodeTestedHere(t *testing.T) {
	guide, err := os.ReadFile("../docs/from-mpi.md")
	require.NoError(t, err)
	source, err := os.ReadFile("from_mpi_test.go")
	require.NoError(t, err)
	listings := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllSubmatch(guide, -1)
	require.Len(t, listings, 3)
	for _, listing := range listings {
		assert.Contains(t, string(source), string(listing[1]))
	}
}

// exchangeFaces fills the ghost layer of u, an array of this shape, ghosts included.
func exchangeFaces(ctx context.Context, grid *mpi.Cart, u []float64, shape [3]int) error {
	all := mpi.Array(shape[:]...)
	for dim, n := range shape {
		below, above := grid.Shift(dim, 1)
		_, up := mpi.SendrecvBlock(ctx, grid.Comm, u, all.Face(dim, n-2), above, 0, all.Face(dim, 0), below, 0)
		_, down := mpi.SendrecvBlock(ctx, grid.Comm, u, all.Face(dim, 1), below, 0, all.Face(dim, n-1), above, 0)
		if err := errors.Join(up, down); err != nil {
			return err
		}
	}
	return nil
}

func TestFaceExchangeFillsFacesEdgesAndCorners(t *testing.T) {
	shape := [3]int{4, 5, 6}
	for _, ranks := range []int{1, 3, 8} {
		onGrid(t, ranks, []int{0, 0, 0}, []bool{true, true, false}, func(ctx context.Context, grid *mpi.Cart) error {
			dims, at := grid.Dims(), grid.Coords(grid.Rank())
			u, want := make([]float64, 4*5*6), make([]float64, 4*5*6)
			for i := range u {
				value, ghost := 1, false // the value spells out the cell's global coordinates
				for dim, local := range [3]int{i / 30, i / 6 % 5, i % 6} {
					inner := shape[dim] - 2
					global, extent := at[dim]*inner+local-1, dims[dim]*inner
					value = 100*value + (global+extent)%extent
					ghost = ghost || local == 0 || local > inner
					if dim == 2 && (global < 0 || global == extent) {
						value = 0
					}
				}
				if want[i] = float64(value); !ghost {
					u[i] = want[i]
				}
			}
			err := exchangeFaces(ctx, grid, u, shape)
			assert.Equal(t, want, u, "rank %d of %d", grid.Rank(), ranks)
			return err
		})
	}
}

// exchangeSparse sends out[rank] to each rank in out, and returns what came in, by source.
func exchangeSparse(ctx context.Context, c *mpi.Comm, out map[int][]float64, tag int) (map[int][]float64, error) {
	senders := make([]int32, c.Size()) // summed: how many ranks send to each
	for rank := range out {
		senders[rank] = 1
	}
	if err := mpi.Allreduce(ctx, c, senders, senders, mpi.Sum); err != nil {
		return nil, err
	}
	var sends []*mpi.Request
	for rank, data := range out {
		sends = append(sends, mpi.Isend(c, data, rank, tag))
	}
	in := make(map[int][]float64)
	for range senders[c.Rank()] {
		data, status, err := mpi.RecvAlloc[float64](ctx, c, mpi.AnySource, tag)
		if err != nil {
			return nil, err
		}
		in[status.Source] = data
	}
	return in, mpi.WaitAll(ctx, sends...)
}

func TestSparseExchangeReachesJustTheNeighbours(t *testing.T) {
	for _, ranks := range []int{1, 5} {
		mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
			for round := range 6 {
				linked := func(from, to int) bool { return (from*from+2*to+round)%3 == 0 }
				message := func(from, to int) []float64 { return slices.Repeat([]float64{float64(round + to)}, 1+700*from) }
				out, want := map[int][]float64{}, map[int][]float64{}
				for other := range ranks {
					if linked(world.Rank(), other) {
						out[other] = message(world.Rank(), other)
					}
					if linked(other, world.Rank()) {
						want[other] = message(other, world.Rank())
					}
				}
				in, err := exchangeSparse(ctx, world, out, 0)
				if err != nil {
					return err
				}
				assert.Equal(t, want, in)
			}
			return nil
		})
	}
}

// saveCheckpoint writes every rank's state to one file, in rank order. It replaces the old file only when all have.
func saveCheckpoint(ctx context.Context, c *mpi.Comm, path string, state []float64) error {
	raw, offset, err := checkpointPart(ctx, c, state)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE, 0o666)
	if err == nil {
		_, err = file.WriteAt(raw, offset)
		if c.Rank() == c.Size()-1 { // a failed attempt may have left a longer file
			err = errors.Join(err, file.Truncate(offset+int64(len(raw))))
		}
		err = errors.Join(err, file.Sync(), file.Close())
	}
	written := []bool{err == nil}
	if err := errors.Join(err, mpi.Allreduce(ctx, c, written, written, mpi.And)); err != nil {
		return err
	}
	if !written[0] {
		return fmt.Errorf("another rank could not write %s", path)
	}
	if c.Rank() == 0 {
		err = os.Rename(path+".new", path)
	}
	return errors.Join(err, c.Barrier(ctx))
}

// loadCheckpoint fills state. The ranks' states, laid end to end, must be the same sequence as those that were saved.
func loadCheckpoint(ctx context.Context, c *mpi.Comm, path string, state []float64) error {
	raw, offset, err := checkpointPart(ctx, c, state)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if _, err = file.ReadAt(raw, offset); err != nil || c.Rank() < c.Size()-1 {
		return err
	}
	if extra, _ := file.ReadAt([]byte{0}, offset+int64(len(raw))); extra > 0 {
		return fmt.Errorf("%s holds more than the ranks' states", path)
	}
	return nil
}

// checkpointPart returns state's own memory, and where in the file it belongs.
func checkpointPart(ctx context.Context, c *mpi.Comm, state []float64) ([]byte, int64, error) {
	raw, err := mpi.Bytes(state)
	if err != nil {
		return nil, 0, err
	}
	offset := []int64{0}
	err = mpi.Exscan(ctx, c, []int64{int64(len(raw))}, offset, mpi.Sum)
	return raw, offset[0], err
}

func TestCheckpointRestoresOnAnotherNumberOfRanks(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	whole := []float64{1, 2, 3, 5, 8, 13, 21}
	share := func(c *mpi.Comm) []float64 {
		return whole[len(whole)*c.Rank()/c.Size() : len(whole)*(c.Rank()+1)/c.Size()]
	}
	mpitest.Run(t, 3, func(ctx context.Context, world *mpi.Comm) error {
		if err := saveCheckpoint(ctx, world, path, share(world)); err != nil {
			return err
		}
		// A later one that fails on one rank fails on all, and spoils nothing.
		assert.Error(t, saveCheckpoint(ctx, world, []string{path, path, path + "/missing"}[world.Rank()], []float64{-1}))
		return nil
	})
	mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		state := make([]float64, len(share(world)))
		err := loadCheckpoint(ctx, world, path, state)
		assert.Equal(t, share(world), state)
		return err
	})
}

func TestCheckpointOfAGridRestoresOnOtherRanksOnlyAsSlabs(t *testing.T) {
	const edge = 6
	whole := make([]float64, edge*edge*edge)
	for i := range whole {
		whole[i] = float64(i)
	}
	// onParts runs f on each rank's block of the whole.
	onParts := func(dims []int, f func(ctx context.Context, c *mpi.Comm, part []float64) error) {
		onGrid(t, dims[0]*dims[1]*dims[2], dims, nil, func(ctx context.Context, grid *mpi.Cart) error {
			block := mpi.Array(edge, edge, edge)
			for dim, at := range grid.Coords(grid.Rank()) {
				block = block.Slice(dim, edge*at/dims[dim], edge*(at+1)/dims[dim])
			}
			part, err := mpi.Pack(nil, whole, block)
			require.NoError(t, err)
			return f(ctx, grid.Comm, part)
		})
	}
	path := filepath.Join(t.TempDir(), "grid")
	for _, c := range []struct {
		saved, loaded []int
		restored      bool
	}{
		{[]int{4, 1, 1}, []int{3, 1, 1}, true},
		{[]int{2, 2, 2}, []int{2, 2, 2}, true},
		{[]int{2, 2, 2}, []int{3, 2, 1}, false},
		{[]int{1, 2, 1}, []int{1, 3, 1}, false},
	} {
		onParts(c.saved, func(ctx context.Context, comm *mpi.Comm, part []float64) error {
			return saveCheckpoint(ctx, comm, path, part)
		})
		var scrambled atomic.Bool
		onParts(c.loaded, func(ctx context.Context, comm *mpi.Comm, part []float64) error {
			state := make([]float64, len(part))
			err := loadCheckpoint(ctx, comm, path, state)
			if !slices.Equal(part, state) {
				scrambled.Store(true)
			}
			return err
		})
		assert.Equal(t, c.restored, !scrambled.Load(), "saved on %v, loaded on %v", c.saved, c.loaded)
	}
}

func TestCheckpointOfAnotherLengthIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		require.NoError(t, saveCheckpoint(ctx, world, path, make([]float64, 3)))
		shorter, longer := loadCheckpoint(ctx, world, path, make([]float64, 2)), loadCheckpoint(ctx, world, path, make([]float64, 4))
		if world.Rank() == 1 {
			require.ErrorContains(t, shorter, "holds more than the ranks' states")
			require.ErrorIs(t, longer, io.EOF)
		}
	})
}
