package agent

import (
	"errors"
	"fmt"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/proc"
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
	Secret string // the text of GORUN_KEY
	Size   int    // of the whole job
	Host   int    // this host's number, which no other ever takes
	// Machine is the number of the first host that is the same machine as this one, as far as gorun can tell.
	Machine  int
	OneHost  bool // and so it will stay
	Open     bool // joiners may come
	Respawns bool // replacements may come, until a [control.Finish]
	Late     bool // the host is added to a job that runs
	Programs []Program
	Ranks    []Rank // those of this host, in order
	// Bindings are the processors of each of Ranks. They are nil if no rank is bound.
	Bindings []cores.Topology
	// On a machine that has other names in the job, Neighbours counts the ranks under those, and LocalRanks numbers Ranks among all.
	Neighbours int
	LocalRanks []int
	// InputRank is the id of the rank that reads the job's input, on whatever host.
	InputRank int
	Mode      bootstrap.Mode
	Watch     Watch
	Batch     *Batch  // nil outside a batch system
	Remote    *Remote // nil on gorun's own host
	// PMIName and PMIMapping are what package pmi tells MPICH about the job.
	PMIName, PMIMapping string
}

// HasInput reports whether the rank that reads the job's input is one of this host's.
func (p Plan) HasInput() bool {
	return slices.ContainsFunc(p.Ranks, func(r Rank) bool { return r.Number == p.InputRank })
}

// A Program is what some of the ranks run.
type Program struct {
	Args []string
	Env  []string // NAME=VALUE, on top of the agent's own; later entries win
	Dir  string
	// LoginEnv keeps gorun's environment from the ranks on other hosts, but for the GORUN_ variables.
	LoginEnv bool
}

// A Rank is one process to start.
type Rank struct {
	Number    int // its id, which no other process ever takes
	WorldRank int
	Program   int // an index into Plan.Programs
	Newcomer  bool
}

// CheckDescriptors says whether an agent with this process's limits can keep so
// many ranks. Each takes two pipes and a control stream.
func CheckDescriptors(ranks int) error { return checkDescriptors(ranks, 3) }

func checkDescriptors(ranks, each int) error {
	needed := uint64(each*ranks + 16)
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

func asFailure(err error) failureError {
	f := failureError{StatusFailure, proc.Advise(err).Error()}
	errors.As(err, &f)
	return f
}

func failure(status int, format string, args ...any) error {
	return failureError{status, fmt.Sprintf(format, args...)}
}
