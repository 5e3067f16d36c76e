// Package proc holds what the system offers for keeping hold of processes.
package proc

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strings"
	"syscall"
)

// A Process is one that runs, with the name that ps gives it.
type Process struct {
	PID  int
	Name string
}

func executableByName() (string, error) { return exec.LookPath(os.Args[0]) }

// Advise adds the remedy to an error that comes from a resource limit.
func Advise(err error) error {
	switch {
	case errors.Is(err, syscall.EMFILE):
		return fmt.Errorf("%w; raise ulimit -n", err)
	case errors.Is(err, syscall.EAGAIN):
		return fmt.Errorf("%w; raise ulimit -u, or the container's limit on processes", err)
	}
	return err
}

// NotifyEnding sends c the signals that ask a job to end, in place of ending this
// process. Under nohup that leaves out SIGHUP, so that children ignore it too.
func NotifyEnding(c chan<- os.Signal) {
	signal.Notify(c, syscall.SIGINT, syscall.SIGTERM, syscall.SIGQUIT)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(c, syscall.SIGHUP)
	}
}

// Getenv returns a variable as a child finds it that gets these NAME=VALUE entries
// on top of this process's. Later entries win.
func Getenv(entries []string, name string) string {
	for _, entry := range slices.Backward(entries) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return os.Getenv(name)
}
