//go:build !portable

package shm

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/reclaim"
)

// sizeSeals fix a memfd's size. If it could shrink, a load from it could raise SIGBUS.
const sizeSeals = unix.F_SEAL_SHRINK | unix.F_SEAL_GROW | unix.F_SEAL_SEAL

// createMemory makes and maps a sealed memfd. Its pages cost nothing until they are touched.
func createMemory(name string, size int, peersWrite bool) (int, []byte, error) {
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return -1, nil, os.NewSyscallError("memfd_create", err)
	}
	var memory []byte
	if err = unix.Ftruncate(fd, int64(size)); err == nil {
		memory, err = reclaim.Mmap(fd, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	}
	if err == nil {
		if !peersWrite {
			_, _ = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_FUTURE_WRITE) // since Linux 5.1
		}
		if _, err = unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, sizeSeals); err != nil {
			_ = unix.Munmap(memory)
		}
	}
	if err != nil {
		_ = unix.Close(fd)
		return -1, nil, fmt.Errorf("making %d bytes of shared memory: %w", size, err)
	}
	return fd, memory, nil
}

// hostMappings lets the workers of one process share a mapping. One each would take addresses by the cube of their number.
var hostMappings = struct {
	sync.Mutex
	byMemory map[hostMemory]*hostMapping
}{byMemory: map[hostMemory]*hostMapping{}}

// A hostMemory is the file of a host's segment, and the size that a worker expects of it.
type hostMemory struct {
	file *os.File
	size int
}

type hostMapping struct {
	memory []byte
	users  int
}

// acquire returns this process's mapping, which is valid until release.
func (m hostMemory) acquire() ([]byte, error) {
	hostMappings.Lock()
	defer hostMappings.Unlock()
	mapping := hostMappings.byMemory[m]
	if mapping == nil {
		memory, err := mapHostMemory(m.file, m.size)
		if err != nil {
			return nil, err
		}
		mapping = &hostMapping{memory: memory}
		hostMappings.byMemory[m] = mapping
	}
	mapping.users++
	return mapping.memory, nil
}

func (m hostMemory) release() {
	hostMappings.Lock()
	defer hostMappings.Unlock()
	mapping := hostMappings.byMemory[m]
	if mapping.users--; mapping.users == 0 {
		delete(hostMappings.byMemory, m)
		_ = unix.Munmap(mapping.memory)
	}
}

// mapHostMemory maps the memfd of a host's segment, which the first worker to come finds empty.
func mapHostMemory(file *os.File, size int) (memory []byte, err error) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &limit) == nil && uint64(size) > limit.Cur/16 {
		return nil, errors.New("the program may need the address space")
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return nil, err
	}
	if closed := raw.Control(func(fd uintptr) {
		if err = unix.Ftruncate(int(fd), int64(size)); err == nil {
			_, _ = unix.FcntlInt(fd, unix.F_ADD_SEALS, sizeSeals) // it fails if another was first
			memory, err = mapMemory(int(fd), size, unix.PROT_READ|unix.PROT_WRITE)
		}
	}); closed != nil {
		return nil, closed
	}
	if err == nil {
		// A core dump would fill every hole, and so would huge pages.
		_ = unix.Madvise(memory, unix.MADV_DONTDUMP)
		_ = unix.Madvise(memory, unix.MADV_NOHUGEPAGE)
	}
	return memory, err
}

// replaceWithZeros swaps a mapping, in one step, for pages that cost nothing until they are written.
func replaceWithZeros(memory []byte) error {
	const flags = unix.MAP_FIXED | unix.MAP_PRIVATE | unix.MAP_ANONYMOUS | unix.MAP_NORESERVE
	_, err := unix.MmapPtr(-1, 0, unsafe.Pointer(&memory[0]), uintptr(len(memory)), unix.PROT_READ|unix.PROT_WRITE, flags)
	return os.NewSyscallError("mmap", err)
}

// mapMemory maps a peer's memfd, if it is sealed at the right size.
func mapMemory(fd, size, protection int) ([]byte, error) {
	seals, err := unix.FcntlInt(uintptr(fd), unix.F_GET_SEALS, 0)
	if err != nil || seals&sizeSeals != sizeSeals {
		return nil, errors.New("the peer's memory is not sealed")
	}
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return nil, os.NewSyscallError("fstat", err)
	}
	if stat.Size != int64(size) {
		return nil, fmt.Errorf("the peer's memory has %d bytes, not %d", stat.Size, size)
	}
	memory, err := reclaim.Mmap(fd, size, protection, unix.MAP_SHARED)
	return memory, os.NewSyscallError("mmap", err)
}
