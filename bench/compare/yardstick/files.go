package main

// A cube of float64 in one file, under $TMPDIR. ../peer/files.h does the same work with MPI-IO.
// One save or load takes so long that a job times just one.

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/gorun-mpi/gorun/mpi"
)

// fileKinds gives the grid of ranks: balanced, or all along the dimension that varies fastest.
var fileKinds = map[string][]int{"save": {0, 0, 0}, "load": {0, 0, 0}, "savethin": {1, 1, 0}, "loadthin": {1, 1, 0}}

// A cubeFile is what a job has saved last. A load takes it from the page cache.
type cubeFile struct {
	path string
	edge int
}

func (f *cubeFile) remove(rank int) {
	if f.edge = 0; rank == 0 && f.path != "" {
		_ = os.Remove(f.path)
	}
}

// runFile times a save into a new file, with its sync, or a load. Either way it loads the file, and checks every element.
func (t timer) runFile(workload, name string) {
	grid, err := t.c.Cart(t.ctx, fileKinds[name], nil)
	must(err)
	defer grid.Free()
	edge := int(math.Cbrt(float64(t.n/8)) + 1e-6)
	place := mpi.Array(edge, edge, edge)
	var from, to [3]int
	for dim, at := range grid.Coords(t.rank) {
		from[dim], to[dim] = edge*at/grid.Dims()[dim], edge*(at+1)/grid.Dims()[dim]
		place = place.Slice(dim, from[dim], to[dim])
	}
	runtime.GC() // C's free
	cells, all := make([]float64, place.Len()), mpi.Array(place.Len())
	eachRow := func(f func(row []float64, first int)) {
		for at, i, width := 0, from[0], to[2]-from[2]; i < to[0]; i++ {
			for j := from[1]; j < to[1]; j, at = j+1, at+width {
				f(cells[at:][:width], (i*edge+j)*edge+from[2])
			}
		}
	}

	file, saves := t.file, strings.HasPrefix(name, "save")
	var saving float64
	if saves || file.edge != edge {
		eachRow(func(row []float64, first int) {
			for k := range row {
				row[k] = float64(first + k)
			}
		})
		file.remove(t.rank)
		file.path, err = mpi.BcastValue(t.ctx, t.c, filepath.Join(os.TempDir(), fmt.Sprint("yardstick-", os.Getpid())), 0)
		must(err)
		file.edge = edge
		saving = t.timed(func(int) { must(mpi.SaveArray(t.ctx, t.c, file.path, cells, all, place)) }, 1)
	}
	for i := range cells {
		cells[i] = -1
	}
	seconds := t.timed(func(int) { must(mpi.LoadArray(t.ctx, t.c, file.path, cells, all, place)) }, 1)
	eachRow(func(row []float64, first int) {
		for k, x := range row {
			check(x == float64(first+k))
		}
	})
	if saves {
		seconds = saving
	}
	if t.rank == 0 {
		fmt.Fprintf(t.report, "%s %.4f 0 0\n", workload, seconds*1e6)
	}
}
