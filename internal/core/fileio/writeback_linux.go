//go:build !portable

package fileio

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback is only a hint. It does not wait, so it consumes no error that the sync must report.
func startWriteback(file *os.File, offset int64, length int) {
	_ = unix.SyncFileRange(int(file.Fd()), offset, int64(length), unix.SYNC_FILE_RANGE_WRITE)
}
