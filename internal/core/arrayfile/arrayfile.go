// Package arrayfile saves and loads an array of which each rank holds a part. It joins the format of package npy to
// the collective I/O of package fileio.
package arrayfile

import (
	"context"
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/fileio"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/npy"
)

// A Call is one rank's arguments to Save or Load.
type Call struct {
	Path string
	// Type is the element's layout, by which ranks are compared, and DType is what a file calls it.
	Type  elem.Type
	DType npy.DType
	// Shape is that of the whole array.
	Shape []int
	Part  fileio.Part
	// Err is a mistake in the arguments, which all ranks are to get. The rest is then of no account.
	Err error
}

func (a *Call) run(ctx context.Context, c *core.Comm, kind coll.Kind, body func(*fileio.Group) error) error {
	return fileio.Run(ctx, c, kind, a.Path, a.Part.Box.Len()*a.DType.Size(), func(g *fileio.Group) error {
		if err := g.Check(a.Err); err != nil {
			return err
		}
		if err := a.compare(g); err != nil {
			return err
		}
		return body(g)
	})
}

// compare checks each rank's arguments against those of rank 0. A path may be spelled in another way.
func (a *Call) compare(g *fileio.Group) error {
	const path, absolutePath, shape, layout, typeName = 0, 1, 2, 3, 4
	absolute, _ := filepath.Abs(a.Path)
	mine := []string{path: a.Path, absolutePath: absolute, shape: fmt.Sprint(a.Shape), layout: fmt.Sprint(uint64(a.Type)), typeName: a.DType.String()}
	said, err := g.Broadcast(0, []byte(strings.Join(mine, "\x00")))
	if err != nil {
		return err
	}
	switch first := strings.Split(string(said), "\x00"); {
	case first[path] != mine[path] && first[absolutePath] != mine[absolutePath]:
		err = g.Refuse(core.Mismatch, "ranks disagree: rank 0 names %q, but rank %d names %q", first[path], g.Rank(), mine[path])
	case first[shape] != mine[shape]:
		err = g.Refuse(core.Mismatch, "ranks disagree: the whole has the shape %s on rank 0, but %s on rank %d", first[shape], mine[shape], g.Rank())
	case first[layout] != mine[layout]:
		err = g.Refuse(core.Mismatch, "ranks disagree: the elements are %s on rank 0, but %s, with another layout, on rank %d", first[typeName], mine[typeName], g.Rank())
	}
	return g.Check(err)
}

// Save is collective.
func (a *Call) Save(ctx context.Context, c *core.Comm) error {
	return a.run(ctx, c, coll.SaveArray, func(g *fileio.Group) error {
		header, unit, count := npy.Encode(a.DType, a.Shape), a.DType.Size(), fileio.Whole(a.Shape).Len()
		if unit > 0 && count > (math.MaxInt-len(header))/unit {
			return g.Check(g.Refuse(core.BadArgument, "no file can hold an array of shape %v", a.Shape))
		}
		return g.Replace(a.Path, int64(len(header)+count*unit), func(f *fileio.File) error {
			if err := f.WriteOnce(header, 0); err != nil {
				return err
			}
			return f.WriteAll(fileio.View{Offset: int64(len(header)), Unit: unit, Shape: a.Shape}, a.Part)
		})
	})
}

// Load is collective.
func (a *Call) Load(ctx context.Context, c *core.Comm) error {
	return a.run(ctx, c, coll.LoadArray, func(g *fileio.Group) error {
		return g.Read(a.Path, func(f *fileio.File, size int64) error {
			h, decode, err := a.readHeader(g, f, size)
			if err := g.Check(err); err != nil {
				return err
			}
			return f.ReadAll(fileio.View{Offset: h.Offset, Unit: h.Type.Size(), Shape: h.Shape, ColumnMajor: h.FortranOrder}, a.Part, decode)
		})
	})
}

func (a *Call) readHeader(g *fileio.Group, file io.ReaderAt, size int64) (h npy.Header, decode func([]byte), err error) {
	if h, err = npy.Read(file, size); err != nil {
		return h, nil, err
	}
	decode, err = npy.Decoder(h.Type, a.DType)
	switch sameShape := slices.Equal(h.Shape, a.Shape); {
	case err != nil && !sameShape:
		err = g.Refuse(core.WrongType, "%v, and it has the shape %v, not %v", err, h.Shape, a.Shape)
	case err != nil:
		err = g.Refuse(core.WrongType, "%v", err)
	case !sameShape:
		err = g.Refuse(core.BadArgument, "it has the shape %v, but the block was cut from an Array of shape %v; ArrayShape tells a file's", h.Shape, a.Shape)
	}
	return h, decode, err
}

// Shape returns that of the array in a file. It is local.
func Shape(path string) ([]int, error) {
	file, size, err := fileio.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := npy.Read(file, size)
	return h.Shape, err
}
