//go:build !linux || portable

package proc

import (
	"os"
	"syscall"
)

// Executable returns a path that runs this program.
func Executable() (string, error) {
	if path, err := os.Executable(); err == nil {
		return path, nil
	}
	return executableByName()
}

// AdoptOrphans does nothing: here, process groups alone hold a job together.
func AdoptOrphans() {}

// Leader describes a child that leads a process group.
func Leader() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Children would list adopted orphans, and so returns none.
func Children() []int { return nil }
