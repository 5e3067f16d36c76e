//go:build !portable

package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// Executable returns a path that runs this very program, even if its file has
// since been replaced.
func Executable() (string, error) {
	const self = "/proc/self/exe"
	if unix.Access(self, unix.X_OK) == nil {
		return self, nil
	}
	return executableByName()
}

// AdoptOrphans makes this process the parent of any descendant that loses its
// own, so that none can slip away.
func AdoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// Leader describes a child that leads a process group and dies with its parent.
// To Linux that is the thread that forked it, so no goroutine of the parent's may
// end while locked to its thread.
func Leader() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// Children lists this process's children. Their ids stay theirs until it waits
// for them.
func Children() []int {
	entries, _ := os.ReadDir("/proc")
	var children []int
	for _, entry := range entries {
		// Only a child can be waited for, which is cheaper and surer than its stat file.
		pid, err := strconv.Atoi(entry.Name())
		if err == nil && unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOHANG|unix.WNOWAIT, nil) == nil {
			children = append(children, pid)
		}
	}
	return children
}

// Remaining lists the living descendants of this process. They include the members of its children's groups.
func Remaining(map[int]bool) []Process {
	entries, _ := os.ReadDir("/proc")
	byParent := map[int][]Process{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		// It starts "pid (name) state parent", and the name may hold anything.
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		first, last := bytes.IndexByte(stat, '('), bytes.LastIndexByte(stat, ')')
		if rest := bytes.Fields(stat[last+1:]); first >= 0 && len(rest) > 1 && rest[0][0] != 'Z' {
			parent, _ := strconv.Atoi(string(rest[1]))
			byParent[parent] = append(byParent[parent], Process{pid, string(stat[first+1 : last])})
		}
	}
	found := byParent[os.Getpid()]
	for i := 0; i < len(found); i++ {
		found = append(found, byParent[found[i].PID]...)
		delete(byParent, found[i].PID) // an id that was reused meanwhile could make a cycle
	}
	return found
}
