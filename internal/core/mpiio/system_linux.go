package mpiio

import "golang.org/x/sys/unix"

// waitForLock takes a lock of the descriptor's own, which the program cannot drop by closing another.
const waitForLock = unix.F_OFD_SETLKW

func allocate(fd, size int) error { return unix.Fallocate(fd, 0, 0, int64(size)) }
