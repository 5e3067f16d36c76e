package proc

import (
	"errors"
	"os"
	"syscall"
)

// OutOfDescriptors says whether this process lacks the few that it takes to make a connection.
func OutOfDescriptors() bool {
	const needed = 4
	var held []int
	defer func() {
		for _, fd := range held {
			_ = syscall.Close(fd)
		}
	}()
	for range needed {
		fd, err := syscall.Open(os.DevNull, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
		}
		held = append(held, fd)
	}
	return false
}
