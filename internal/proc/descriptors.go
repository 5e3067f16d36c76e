package proc

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// IsInherited reports whether a child would inherit a descriptor. Go opens none such.
func IsInherited(fd int) bool {
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	return err == nil && flags&unix.FD_CLOEXEC == 0
}

// Inherited lists the descriptors, beyond the standard ones, that a child would inherit.
func Inherited() (inherited []int, err error) {
	open, err := os.ReadDir("/dev/fd")
	for _, entry := range open {
		if fd, _ := strconv.Atoi(entry.Name()); fd > 2 && IsInherited(fd) {
			inherited = append(inherited, fd)
		}
	}
	return inherited, err
}

// CloseInherited closes those that [Inherited] lists.
func CloseInherited() error {
	inherited, err := Inherited()
	for _, fd := range inherited {
		_ = syscall.Close(fd)
	}
	return err
}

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

// ForkExec is [syscall.ForkExec] for a child that must keep every inherited descriptor. Before the exec, that
// may move a pipe of its own to the number after the highest of the files, whatever the child has there.
func ForkExec(path string, args []string, attr *syscall.ProcAttr) (pid int, err error) {
	highest := &attr.Files[slices.Index(attr.Files, slices.Max(attr.Files))]
	var copies []int
	for err == nil && IsInherited(max(int(*highest), len(attr.Files))+1) {
		var fd int
		if fd, err = unix.FcntlInt(*highest, unix.F_DUPFD_CLOEXEC, int(*highest)+1); err == nil {
			*highest, copies = uintptr(fd), append(copies, fd)
		}
	}
	if err == nil {
		pid, err = syscall.ForkExec(path, args, attr)
	}
	for _, fd := range copies {
		_ = syscall.Close(fd)
	}
	return pid, err
}
