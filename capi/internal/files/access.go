package files

import (
	"cmp"
	"strings"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core/mpiio"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// An access is a read or a write whose arguments have been checked.
type access struct {
	mpiio.Access
	file       *object.File
	conversion *conversion // nil unless a function of the program's converts the data
}

// A form is what a call's name says of its access.
type form struct {
	write, collective bool
	positioning       mpiio.Positioning
}

var (
	readAt, writeAt           = forms(false, mpiio.Explicit)
	readAtAll, writeAtAll     = forms(true, mpiio.Explicit)
	read, write               = forms(false, mpiio.Individual)
	readAll, writeAll         = forms(true, mpiio.Individual)
	readShared, writeShared   = forms(false, mpiio.Shared)
	readOrdered, writeOrdered = forms(true, mpiio.Shared)
)

func forms(collective bool, positioning mpiio.Positioning) (reading, writing form) {
	return form{false, collective, positioning}, form{true, collective, positioning}
}

func (how form) on(f *object.File, offset int, buf abi.Address, count int, t *object.Datatype) *access {
	a := &access{Access: mpiio.Access{Write: how.write, Collective: how.collective, Positioning: how.positioning, Offset: offset}, file: f}
	a.Refusal = refuse(a.setBuffer(buf, count, t))
	return a
}

func (a *access) setBuffer(buf abi.Address, count int, t *object.Datatype) error {
	b, err := t.Buffer(buf, count)
	if a.Write {
		err = cmp.Or(err, checkWritable(a.file))
	} else {
		err = cmp.Or(err, checkReadable(a.file))
	}
	if a.Positioning != mpiio.Shared {
		err = cmp.Or(err, checkSeekable(a.file))
	}
	if err != nil {
		return err
	}
	c, err := newConversion(a.file.View.Load().Datarep, a.Write, buf, b)
	if c == nil {
		a.Memory, a.Type, a.Count = b.Memory, t.Map, count
		return err
	}
	if a.Write {
		if err := c.convert(count * c.elements); err != nil {
			return err
		}
	}
	t.Retain()
	a.Memory, a.Type, a.Count, a.conversion = c.file, byteType, len(c.file), c
	return nil
}

// finish takes the result of package mpiio, and returns how many of the program's bytes were moved. It is called once.
func (a *access) finish(bytes int, err error) (int, error) {
	if c := a.conversion; c != nil {
		defer c.buffer.Type.Release()
		elements := c.elementsIn(bytes)
		if !a.Write && err == nil {
			err = c.convert(elements)
		}
		bytes, _ = c.buffer.Type.Map.BytesOf(elements)
	}
	return bytes, classify(a.file.Name, err)
}

func report(status abi.Status, bytes int, err error) error {
	status.Set(object.Empty.Source, object.Empty.Tag, bytes)
	return err
}

// do is the blocking form.
func (a *access) do(status abi.Status) error {
	bytes, err := a.finish(a.file.Core.Do(a.Access))
	return report(status, bytes, err)
}

// start is the non-blocking form.
func (a *access) start() (*object.Request, error) {
	p, err := a.file.Core.Start(a.Access)
	if err != nil {
		_, err = a.finish(0, err)
		return nil, err
	}
	return object.NewRequest(a.file, p.Request, object.Steps{Finish: func(engine.Status, error) (result object.Result, err error) {
		result = object.Empty
		result.Bytes, err = a.finish(p.Result())
		return result, err
	}}), nil
}

// begin is the first half of the split form.
func (a *access) begin(call *abi.Call) error {
	split := &a.file.Split
	split.Lock()
	defer split.Unlock()
	if split.End != nil {
		_, err := a.finish(0, object.Errorf(abi.ErrIO, "a split collective access is under way; call %s first", split.Name))
		return err
	}
	p, err := a.file.Core.Start(a.Access)
	if err != nil {
		_, err = a.finish(0, err)
		return err
	}
	name, _, _ := strings.Cut(call.Name(), "_begin")
	split.Name, split.End = name+"_end", func() (int, error) { return a.finish(p.Result()) }
	return nil
}

// End implements MPI_File_read_all_end, MPI_File_read_at_all_end, MPI_File_read_ordered_end,
// MPI_File_write_all_end, MPI_File_write_at_all_end and MPI_File_write_ordered_end.
func End(call *abi.Call, f *object.File, _ abi.Address, status abi.Status) error {
	end, err := takeSplit(f, call.Name())
	if err != nil {
		return classify(f.Name, err)
	}
	bytes, err := end()
	return report(status, bytes, err)
}

func takeSplit(f *object.File, name string) (end func() (int, error), err error) {
	split := &f.Split
	split.Lock()
	defer split.Unlock()
	switch {
	case split.End == nil:
		return nil, object.Errorf(abi.ErrIO, "no split collective access has begun")
	case split.Name != name:
		return nil, object.Errorf(abi.ErrIO, "the split collective access that has begun ends with %s", split.Name)
	}
	end, split.End = split.End, nil
	return end, nil
}
