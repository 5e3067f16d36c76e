package fileio

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/elem"
)

// Open opens a regular file for reading, on this rank alone, and returns its size. It does not wait for a pipe's writer.
func Open(path string) (*os.File, int64, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	info, err := file.Stat()
	if err == nil {
		err = checkRegular(info)
	}
	if err != nil {
		_ = file.Close()
		return nil, 0, err
	}
	return file, info.Size(), nil
}

func checkRegular(info os.FileInfo) error {
	switch {
	case info.IsDir():
		return fmt.Errorf("it %w", unix.EISDIR)
	case !info.Mode().IsRegular():
		return errors.New("it is a pipe, a socket or a device, not a regular file")
	}
	return nil
}

// An identity tells a file from another, and from itself at another time, on any host that sees it.
// It leaves the device out, since each host numbers a network file system for itself.
type identity struct {
	inode             uint64
	size              int64
	modified, changed int64
	// ends is a checksum of the first and the last bytes, for hosts whose disks were filled alike.
	ends uint64
}

func identify(file *os.File) (identity, error) {
	const sample = 4 << 10
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return identity{}, err
	}
	sum := crc32.NewIEEE()
	_, err := io.Copy(sum, io.MultiReader(io.NewSectionReader(file, 0, sample), io.NewSectionReader(file, max(0, stat.Size-sample), sample)))
	return identity{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano(), uint64(sum.Sum32())}, err
}

var errChanged = errors.New("it was changed while the ranks read it")

// Read opens the same file on every rank, and calls body with it and its size. If another file takes its
// place meanwhile, the ranks read on in the old one. If it is written to, they get an error.
func (g *Group) Read(path string, body func(f *File, size int64) error) error {
	f := &File{Group: g}
	defer func() { _ = f.file.Close() }()
	opened, err := f.openSame(path)
	if err == nil {
		err = body(f, opened.size)
	}
	if err != nil {
		return err
	}
	now, err := identify(f.file)
	if now.changed = opened.changed; err == nil && now != opened { // being replaced counts as a change
		err = errChanged
	}
	return g.Check(err)
}

// openSame tries again if the ranks open different files, since one may just have replaced the other.
func (f *File) openSame(path string) (identity, error) {
	const tries = 8
	mine, all := make([]identity, 1), make([]identity, f.comm.Size())
	for try := 1; ; try++ {
		err := f.do(opening, nil, func() (err error) {
			_ = f.file.Close()
			if f.file, _, err = Open(path); err == nil {
				mine[0], err = identify(f.file)
			}
			return err
		})
		if errors.Is(err, os.ErrNotExist) && f.Rank() > 0 { // this is reported only if rank 0 has the file
			err = Unshared(path, "does not see the file that rank 0 has opened")
		}
		if err = f.Check(err); err == nil {
			err = f.allgather(elem.Bytes(mine), elem.Bytes(all))
		}
		switch {
		case err != nil:
			return identity{}, err
		case !slices.ContainsFunc(all, func(id identity) bool { return id != all[0] }):
			return all[0], nil
		case try == tries:
			if mine[0] != all[0] {
				err = Unshared(path, "sees another file than rank 0 does, or the file keeps changing")
			}
			return identity{}, f.Check(err)
		}
	}
}

// Unshared says that the ranks do not share a path. It does not wrap ErrNotExist, on which a program would start afresh although it has a checkpoint.
func Unshared(path, what string) error {
	host, _ := os.Hostname()
	return fmt.Errorf("at %s, host %s %s; all ranks need the same directory, on a file system that their hosts share", Absolute(path), host, what)
}
