package mpi

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/arrayfile"
	"github.com/gorun-mpi/gorun/internal/core/fileio"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/npy"
)

// SaveArray writes one array, of which each rank holds a part, as a NumPy .npy file. It is collective.
//
// from is the part within this rank's array, such as all but its ghost cells. to is the part's place in the whole:
// Array(shape of the whole).Slice(...), and never a [Pick]. The two are equally long, and pair up in row-major order.
// The parts must cover the whole exactly once, and some may be empty. Ranks that differ in the shape of the whole,
// in path or in T get [ErrMismatch]. Numbers, bools and [Float16] have NumPy's own type names. Any other element is
// stored as so many raw bytes.
//
// path is replaced only once all is safely written, so a failure or a kill leaves the old file whole. If one rank
// fails, all get an error, even for a mistake in that rank's arguments. [errors.Is] finds an error of the file
// system in it. All ranks must see the directory of path: on hosts that share no file system, they get an error.
//
// Whatever the parts' shape, the file is written in large pieces, through 16 MiB of scratch memory on a rank at most.
func SaveArray[T any](ctx context.Context, c *Comm, path string, array []T, from, to Block) error {
	const call = "SaveArray"
	if c.Size() == 0 {
		return c.check(ctx, call)
	}
	ctx, a := arrayCall(ctx, c, call, path, array, &from, from.fits(len(array)), &to)
	return a.Save(ctx, c.core())
}

// LoadArray reads a part of the array in a .npy file on each rank. It is the reverse of [SaveArray], on any number of ranks,
// and the parts may overlap or leave gaps. from is cut from the file's shape, which [ArrayShape] tells.
//
// It reads what numpy.save writes, in either byte order and in C or Fortran order, but converts no type to another.
// Raw bytes fit any struct or array of their size, and NumPy's records fit one with the same numbers at the same offsets.
// Another type gives [ErrType], another shape [ErrArgument], and a missing file [io/fs.ErrNotExist]. The array
// is then as it was. An error in the midst of reading may leave the block partly written.
//
// All ranks read the same file, even if another replaces it meanwhile. If they cannot, or one fails, all get an error.
func LoadArray[T any](ctx context.Context, c *Comm, path string, array []T, into, from Block) error {
	const call = "LoadArray"
	if c.Size() == 0 {
		return c.check(ctx, call)
	}
	ctx, a := arrayCall(ctx, c, call, path, array, &into, into.fitsForWriting(len(array)), &from)
	return a.Load(ctx, c.core())
}

// ArrayShape returns the shape of the array in a .npy file. It is local.
func ArrayShape(path string) ([]int, error) {
	shape, err := arrayfile.Shape(path)
	if err != nil {
		return nil, &callError{Call: fmt.Sprintf("ArrayShape %q", path), Cause: fileio.Cause(err), Err: err}
	}
	return shape, nil
}

// arrayCall checks the arguments, given why the part does not fit the array, if it does not.
// A rank with a mistake still makes the call, so that the others do not wait for it.
func arrayCall[T any](ctx context.Context, c *Comm, call, path string, array []T, part *Block, misfit error, place *Block) (context.Context, *arrayfile.Call) {
	a := &arrayfile.Call{Path: path, Type: elem.Of[T]()}
	shape, box, misplaced := place.inWhole()
	switch {
	case ctx == nil:
		return context.Background(), &arrayfile.Call{Path: path, Err: c.check(ctx, call)}
	case !a.Type.Valid():
		a.Err = c.fail(call, fmt.Sprintf("%v holds pointers, so its memory means nothing in a file; use encoding/gob", reflect.TypeFor[T]()), ErrType)
	case path == "" || strings.ContainsRune(path, 0):
		a.Err = c.misuse(call, "no file can have that name")
	case misfit != nil:
		a.Err = c.misuse(call, "the block in memory: %v", misfit)
	case misplaced != nil:
		a.Err = c.misuse(call, "the block in the file: %v", misplaced)
	case part.count != place.count:
		a.Err = c.misuse(call, "the block in memory has %d elements, of shape %v, but the one in the file has %d, of shape %v",
			part.count, part.shape(), place.count, place.shape())
	default:
		var memory core.Block
		part.locate(&memory, elem.Bytes(array), a.Type, elem.Size[T]())
		a.DType, a.Shape = npy.TypeOf(reflect.TypeFor[T]()), shape
		a.Part = fileio.Part{Box: box, Memory: memory.Region, First: part.offset, Axes: part.axes[:part.dims]}
	}
	return ctx, a
}

// inWhole returns the shape of the Array that b was cut from, and b's place in it.
func (b *Block) inWhole() (shape []int, box fileio.Box, err error) {
	switch {
	case b.err != nil:
		return nil, nil, b.err
	case b.picked != nil:
		return nil, nil, errors.New("a Pick is no place in a file; use Array(shape of the whole).Slice(...)")
	case b.dims == 0 && b.count == 0:
		return nil, nil, errors.New("it was not cut from an Array; for an empty part, use Array(shape of the whole).Slice(0, 0, 0)")
	}
	shape, box = make([]int, b.dims), make(fileio.Box, b.dims)
	outer := b.whole
	for dim, axis := range b.axes[:b.dims] {
		if shape[dim] = axis.Stride; b.whole > 0 {
			shape[dim], box[dim] = outer/axis.Stride, fileio.Range{Start: b.offset % outer / axis.Stride, Count: axis.Count}
			outer = axis.Stride
		}
	}
	return shape, box, nil
}
