package fileio

import (
	"os"
)

// A File is one that all ranks of a group have open.
type File struct {
	*Group
	file  *os.File
	dirty bool // this rank has written to it
}

// A step is something that a rank does to the file system.
type step string

const (
	opening    step = "open"
	reading    step = "read"
	writing    step = "write"
	syncing    step = "sync"
	renaming   step = "rename"
	persisting step = "sync the directory"
)

// before is where tests count the steps, and make them fail.
var before = func(_ step, _ int, _ []byte) error { return nil }

func (g *Group) do(s step, bytes []byte, action func() error) error {
	if err := before(s, g.Rank(), bytes); err != nil {
		return err
	}
	return action()
}

// WriteOnce writes bytes that all ranks have, such as a header. It is collective.
func (f *File) WriteOnce(bytes []byte, offset int64) (err error) {
	if f.Rank() == 0 {
		err = f.writeAt(bytes, offset)
	}
	return f.Check(err)
}

// writeAt also starts the write-back, so that little is left for the sync at the end.
func (f *File) writeAt(bytes []byte, offset int64) error {
	f.dirty = true
	return f.do(writing, bytes, func() error {
		_, err := f.file.WriteAt(bytes, offset)
		if err == nil && len(bytes) >= longRun/4 {
			startWriteback(f.file, offset, len(bytes))
		}
		return err
	})
}

// ReadAt reads on this rank alone.
func (f *File) ReadAt(bytes []byte, offset int64) (n int, err error) {
	err = f.do(reading, bytes, func() (err error) {
		n, err = f.file.ReadAt(bytes, offset)
		return err
	})
	return n, err
}
