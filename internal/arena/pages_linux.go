//go:build !portable

package arena

import "golang.org/x/sys/unix"

// discardPages zeroes shared memory, by giving its pages back in every process that has them mapped.
func discardPages(memory []byte) {
	// The kernel refuses for pages that are locked, and an emulator may say yes and do nothing.
	if memory[0] = 1; unix.Madvise(memory, unix.MADV_REMOVE) != nil || memory[0] != 0 {
		clear(memory)
		return
	}
	_ = unix.Madvise(memory[:1], unix.MADV_REMOVE) // the page that the check has brought back
}

// populate maps the pages of shared memory, for writing too. Before Linux 5.14 it fails, and they are faulted in.
func populate(memory []byte) { _ = unix.Madvise(memory, unix.MADV_POPULATE_READ) }
