//go:build !linux || portable

package proc

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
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

// Remaining lists the living members of these process groups.
func Remaining(groups map[int]bool) (found []Process) {
	table, _ := exec.Command("ps", "-A", "-o", "pid=", "-o", "pgid=", "-o", "state=", "-o", "comm=").Output()
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > 3 && fields[2][0] != 'Z' {
			pid, _ := strconv.Atoi(fields[0])
			if group, _ := strconv.Atoi(fields[1]); groups[group] {
				found = append(found, Process{pid, filepath.Base(strings.Join(fields[3:], " "))})
			}
		}
	}
	return found
}
