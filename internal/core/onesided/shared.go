package onesided

import (
	"math"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/reclaim"
)

// sharing is what a Shared window has beside the others. Its parts lie in the memory of rank 0. If the transports
// cannot map that, they lie in a file, of which each rank exposes its own part as it would the program's memory.
type sharing struct {
	starts    []int  // of the parts, from that of the first
	file      []byte // its mapping, or nil
	scattered bool
}

// A wish is what one rank asks of a Shared window.
type wish struct {
	size, alignment     int
	scattered, canShare bool
}

// share opens the base of a Shared window, and returns the offset of the parts in this rank's memory.
func (w *Window) share(c *core.Comm, config Config) (offset int, err error) {
	if !c.OnOneHost() {
		return 0, fail(ErrShared, "the ranks are on several hosts; MPI_Comm_split_type gives those of one")
	}
	wishes, err := allgather(c, wish{config.Size, config.Alignment, config.Scattered, c.Memory().CanShare()})
	if err != nil {
		return 0, err
	}
	all := w.layOut(wishes)
	switch {
	case !all.canShare:
		if err := w.mapFile(c, all.size); err != nil {
			return 0, err
		}
		return 0, w.base.Expose(forever, c, bytesOf(config.Size), w.file[w.starts[c.Rank()]:][:config.Size])
	case c.Rank() == 0:
		return w.allocate(c, all.size, all.alignment)
	default:
		return w.allocate(c, 0, 0)
	}
}

// layOut places the parts, and returns the wish of all the ranks together.
func (s *sharing) layOut(wishes []wish) wish {
	all, step := wish{scattered: true, canShare: true}, 1
	for _, each := range wishes {
		all = wish{0, max(all.alignment, each.alignment), all.scattered && each.scattered, all.canShare && each.canShare}
	}
	if s.scattered = all.scattered; s.scattered {
		step = max(os.Getpagesize(), all.alignment)
		all.alignment = step
	}
	for _, each := range wishes {
		s.starts = append(s.starts, all.size)
		all.size = min(all.size+(min(each.size, core.MaxAlloc)+step-1)&^(step-1), math.MaxInt/2)
	}
	return all
}

// mapFile succeeds on all ranks or on none. The file has a name only until they have all opened it.
func (s *sharing) mapFile(c *core.Comm, size int) error {
	var name, complaint string
	var failure error
	if size = max(size, 1); c.Rank() == 0 {
		if name, failure = createFile(size); name != "" {
			defer os.Remove(name)
		}
	}
	names, err := c.AllgatherBytes(forever, []byte(name))
	if err != nil {
		return err
	}
	if failure == nil {
		s.file, failure = mapNamed(string(names[0]), size)
	}
	if failure != nil {
		complaint = failure.Error()
	}
	complaints, err := c.AllgatherBytes(forever, []byte(complaint))
	for rank, complaint := range complaints {
		if err == nil && len(complaint) > 0 {
			err = fail(ErrShared, "the shm transport is not in use, and rank %d cannot map a file of %d bytes instead: %s", rank, size, complaint)
		}
	}
	return err
}

func createFile(size int) (name string, err error) {
	const pattern = "gorun-window-"
	f, err := os.CreateTemp("/dev/shm", pattern)
	if err != nil {
		f, err = os.CreateTemp("", pattern)
	}
	if err != nil {
		return "", err
	}
	defer f.Close()
	if err = reclaim.CheckRoom(size); err == nil {
		err = f.Truncate(int64(size))
	}
	return f.Name(), err
}

func mapNamed(name string, size int) ([]byte, error) {
	f, err := os.OpenFile(name, os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return unix.Mmap(int(f.Fd()), 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}

func (s *sharing) unmapFile() {
	if s.file != nil {
		_ = unix.Munmap(s.file)
	}
}
