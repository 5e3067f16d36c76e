package agent

import (
	"fmt"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
)

// Exit statuses of a job that could not start.
const (
	StatusFailure       = 1
	StatusUsage         = 2
	StatusNotExecutable = 126
	StatusNotFound      = 127
)

// A Plan is one host's part of a job. It travels in a [control.Start], by [control.EncodeGob].
type Plan struct {
	Secret   string // the text of GORUN_KEY
	Size     int    // of the whole job
	Programs []Program
	Ranks    []Rank // those of this host, in order
	Bind     bool
	Mode     bootstrap.Mode
	Watch    Watch
	Remote   *Remote // nil on gorun's own host
}

// A Program is what some of the ranks run.
type Program struct {
	Args []string
	Env  []string // NAME=VALUE, on top of the agent's own; later entries win
	Dir  string
}

// A Rank is one process to start.
type Rank struct {
	Number  int
	Program int // an index into Plan.Programs
}

// CheckDescriptors says whether an agent with this process's limits can keep so
// many ranks. Each takes two pipes and a control stream.
func CheckDescriptors(ranks int) error {
	needed := uint64(3*ranks + 16)
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) == nil && limit.Cur < needed {
		return fmt.Errorf("%d ranks on one host need %d open files, and the limit is %d; raise ulimit -n", ranks, needed, limit.Cur)
	}
	return nil
}

// A failureError is an error with the status that gorun should exit with.
type failureError struct {
	status int
	text   string
}

func (f failureError) Error() string { return f.text }

func failure(status int, format string, args ...any) error {
	return failureError{status, fmt.Sprintf(format, args...)}
}
