package mpiio

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/core/fileio"
)

// A systemFile is this rank's descriptor, with what its file system needs for hosts to see each other's bytes.
type systemFile struct {
	file      *os.File
	inode     int
	writeOnly bool
	// nfs says that this host's cache may be stale.
	nfs bool
	// dirty says that there is something to sync.
	dirty atomic.Bool
	// locking is held with a range's lock, which does not keep this rank's threads from each other.
	locking sync.Mutex
}

// before is where tests count the reads and writes, and make them fail.
var before = func(_ call, _ []byte) error { return nil }

func (s *systemFile) open(c Config) (err error) {
	flag := c.Flag | unix.O_NONBLOCK // so as not to wait for the other end of a pipe
	s.writeOnly = c.Flag&os.O_WRONLY != 0
	if !c.OneHost {
		path, err := fileio.Resolve(c.Path)
		if err != nil {
			return err
		}
		dir := filepath.Dir(path)
		if s.nfs = c.NFS || fileio.OnNFS(dir); s.nfs && c.Flag&(os.O_WRONLY|os.O_RDWR) != 0 {
			if err := fileio.CheckLayout(dir); err != nil {
				return err
			}
			flag |= unix.O_DSYNC // or the client may write back all of a cached page, with its stale copy of other ranks' bytes
		}
	}
	if s.file, err = os.OpenFile(c.Path, flag, c.Perm); err != nil {
		return err
	}
	info, err := s.file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return fmt.Errorf("it %w", unix.EISDIR)
	case info.Mode()&fs.ModeNamedPipe != 0:
		return fmt.Errorf("it is a pipe: %w", unix.ESPIPE)
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		s.inode = int(stat.Ino)
	}
	return nil
}

// openExisting opens the file that rank 0 has.
func (s *systemFile) openExisting(c Config) error {
	c.Flag &^= os.O_CREATE | os.O_EXCL
	err := s.open(c)
	if errors.Is(err, fs.ErrNotExist) {
		// An NFS client remembers that a name was missing, until it learns that the directory has changed. Opening that makes it ask.
		dir, _ := filepath.Split(c.Path)
		if dir, err := os.Open(dir); err == nil {
			_ = dir.Close()
		}
		err = s.open(c)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w (%w)", fileio.Unshared(c.Path, "does not see the file that rank 0 has opened"), unix.ENOENT)
	}
	return err
}

func (s *systemFile) close() error { return s.file.Close() }

// read stops short only at the end of the file.
func (s *systemFile) read(bytes []byte, address int) (int, error) {
	if len(bytes) == 0 {
		return 0, nil
	}
	if err := before(reading, bytes); err != nil {
		return 0, err
	}
	n, err := s.file.ReadAt(bytes, int64(address))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return n, err
}

func (s *systemFile) write(bytes []byte, address int) error {
	if err := before(writing, bytes); err != nil {
		return err
	}
	_, err := s.file.WriteAt(bytes, int64(address))
	s.dirty.Store(true)
	return err
}

func (s *systemFile) sync() error {
	if !s.dirty.Swap(false) {
		return nil
	}
	if err := s.file.Sync(); !errors.Is(err, unix.EINVAL) { // that comes from a device such as /dev/null
		return err
	}
	return nil
}

func (s *systemFile) size() (int, error) {
	if err := s.refresh(); err != nil {
		return 0, err
	}
	size, err := s.file.Seek(0, io.SeekEnd) // unlike Stat, this knows a disk's too
	return int(size), err
}

func (s *systemFile) truncate(size int) error {
	s.dirty.Store(true)
	return s.file.Truncate(int64(size))
}

// preallocate appends zeros where the file system cannot reserve storage.
func (s *systemFile) preallocate(size int) error {
	if size == 0 {
		return nil
	}
	s.dirty.Store(true)
	if err := s.retry("preallocate", func(fd int) error { return allocate(fd, size) }); !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	end, err := s.size()
	for zeros := make([]byte, min(size, tileSize)); err == nil && end < size; end += len(zeros) {
		err = s.write(zeros[:min(len(zeros), size-end)], end)
	}
	return err
}

// refresh makes an NFS client forget what it has cached of the file, as it does whenever it takes a lock (do_setlk in
// Linux's fs/nfs/file.c). It keeps the cache only under a delegation, which proves that no other host has written.
func (s *systemFile) refresh() error {
	if !s.nfs {
		return nil
	}
	return s.touchLock()
}

// touchLock locks and unlocks a byte that no access reaches.
func (s *systemFile) touchLock() error {
	const low, high = math.MaxInt64 - 2, math.MaxInt64 - 1
	return cmp.Or(s.setLock(lockKind(s.writeOnly), low, high), s.setLock(unix.F_UNLCK, low, high))
}

// lock waits until no other access that conflicts holds any of the bytes between two addresses.
func (s *systemFile) lock(write bool, low, high int) (unlock func() error, err error) {
	s.locking.Lock()
	if err := s.setLock(lockKind(write), low, high); err != nil {
		s.locking.Unlock()
		return nil, err
	}
	return func() error {
		defer s.locking.Unlock()
		return s.setLock(unix.F_UNLCK, low, high)
	}, nil
}

func lockKind(write bool) int16 {
	if write {
		return unix.F_WRLCK
	}
	return unix.F_RDLCK
}

func (s *systemFile) setLock(kind int16, low, high int) error {
	return s.retry("lock", func(fd int) error {
		return unix.FcntlFlock(uintptr(fd), waitForLock, &unix.Flock_t{Type: kind, Start: int64(low), Len: int64(high - low)})
	})
}

// retry makes a system call until no signal interrupts it.
func (s *systemFile) retry(name string, call func(fd int) error) error {
	for {
		if err := call(int(s.file.Fd())); !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError(name, err)
		}
	}
}
