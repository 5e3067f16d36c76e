// Package reclaim unmaps memory that a goroutine may still be using.
//
// Counting the users would cost a mapped put more than the put itself, so the garbage collector finds them.
// But it does not see mappings, and may not run for minutes. So it is made to, once they are worth a collection.
package reclaim

import (
	"errors"
	"runtime"
	"runtime/metrics"
	"sync"
	"weak"

	"golang.org/x/sys/unix"
)

const (
	// minBytes is the least address space that is worth a collection.
	minBytes = 64 << 20
	// maxMappings is well below Linux's default limit of 65,530 for a process.
	maxMappings = 4096
)

type mapping struct {
	memory      []byte
	unreachable func() bool
}

// retired holds the mappings that wait to be unmapped.
var retired = struct {
	sync.Mutex
	mappings map[*mapping]struct{}
	bytes    uint64
}{mappings: map[*mapping]struct{}{}}

// collecting lets callers that come together share a collection.
var collecting sync.Mutex

// Retire unmaps memory once its owner is unreachable. Whoever uses the memory must keep the owner alive.
func Retire[T any](owner *T, memory []byte) {
	pointer := weak.Make(owner)
	m := &mapping{memory, func() bool { return pointer.Value() == nil }}
	retired.Lock()
	defer retired.Unlock()
	retired.mappings[m] = struct{}{}
	retired.bytes += uint64(len(memory))
	runtime.AddCleanup(owner, func(m *mapping) {
		retired.Lock()
		defer retired.Unlock()
		m.unmapLocked()
	}, m)
}

func (m *mapping) unmapLocked() {
	if _, waits := retired.mappings[m]; waits {
		delete(retired.mappings, m)
		retired.bytes -= uint64(len(m.memory))
		_ = unix.Munmap(m.memory)
	}
}

// CollectIfDue unmaps the retired memory that nobody uses, if there is much. Call it once the owners have been dropped.
func CollectIfDue() {
	collecting.Lock()
	defer collecting.Unlock()
	if count, bytes := backlog(); count >= maxMappings || bytes >= minBytes && (isLimited() || bytes >= scannedBytes()) {
		collect()
	}
}

// Mmap is [unix.Mmap] from offset 0 that does not fail for the room that retired memory takes.
func Mmap(fd, size, protection, flags int) ([]byte, error) {
	waiting, _ := backlog()
	memory, err := unix.Mmap(fd, 0, size, protection, flags)
	if waiting == 0 || !errors.Is(err, unix.ENOMEM) {
		return memory, err
	}
	collect()
	return unix.Mmap(fd, 0, size, protection, flags)
}

// CheckRoom asks the kernel whether it would give so much memory. Too much would end
// the process: on Go's heap at once, and in shared memory as it fills.
func CheckRoom(size int) error {
	const surelyFits = 64 << 20
	if size <= surelyFits {
		return nil
	}
	trial, err := Mmap(-1, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err != nil {
		return err
	}
	return unix.Munmap(trial)
}

func backlog() (count int, bytes uint64) {
	retired.Lock()
	defer retired.Unlock()
	return len(retired.mappings), retired.bytes
}

// collect does not leave the work to the cleanups, which run some time later.
func collect() {
	runtime.GC()
	retired.Lock()
	defer retired.Unlock()
	for m := range retired.mappings {
		if m.unreachable() {
			m.unmapLocked()
		}
	}
}

// isLimited reports whether addresses are scarce. Go's heap then needs them back, and cannot survive a refusal.
func isLimited() bool {
	for _, resource := range [...]int{unix.RLIMIT_AS, unix.RLIMIT_DATA} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) != nil || limit.Cur != unix.RLIM_INFINITY {
			return true
		}
	}
	return false
}

// scannedBytes is what a collection costs. Waiting for as much retired memory keeps that in proportion.
func scannedBytes() uint64 {
	sample := []metrics.Sample{{Name: "/gc/scan/total:bytes"}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}
