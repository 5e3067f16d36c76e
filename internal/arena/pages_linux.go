//go:build !portable

package arena

import "golang.org/x/sys/unix"

// discardPages zeroes shared memory, by giving its pages back in every process that has them mapped.
func discardPages(memory []byte) {
	if unix.Madvise(memory, unix.MADV_REMOVE) != nil { // as for pages that are locked
		clear(memory)
	}
}

// populate maps the pages of shared memory, for writing too. Before Linux 5.14 it fails, and they are faulted in.
func populate(memory []byte) { _ = unix.Madvise(memory, unix.MADV_POPULATE_READ) }
