package spin

import (
	"bytes"
	"os"
	"runtime"
	"strconv"
	"syscall"
)

// threads returns the ids of the process's threads, or none if there is no /proc.
func threads() (ids []string) {
	entries, _ := os.ReadDir("/proc/self/task")
	for _, entry := range entries {
		ids = append(ids, entry.Name())
	}
	return ids
}

// stillAwake returns those threads, but for the caller's, that run, wait for a core, or wait for a disk.
func stillAwake(ids []string) (awake []string) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	own := strconv.Itoa(syscall.Gettid())
	for _, id := range ids {
		// The state follows the thread's name, which is in brackets and may hold anything.
		stat, _ := os.ReadFile("/proc/self/task/" + id + "/stat")
		rest := stat[bytes.LastIndexByte(stat, ')')+1:]
		if id != own && (bytes.HasPrefix(rest, []byte(" R")) || bytes.HasPrefix(rest, []byte(" D"))) {
			awake = append(awake, id)
		}
	}
	return awake
}
