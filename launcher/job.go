package launcher

import (
	"fmt"
	"os"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
)

// A Job describes what to run. Only Programs is needed. The gorun command
// differs from the zero values in setting Grace, HostTimeout and Stall to 10 seconds.
type Job struct {
	// Programs take consecutive ranks, in order.
	Programs []Program

	// Hosts lists where to run, as in "a,b:2". Hostfile names a file that does.
	// With neither, the job runs on the hosts of the batch allocation, or here.
	Hosts, Hostfile string
	// RanksPerHost, unless zero, replaces each host's slots.
	RanksPerHost int
	// RemoteShell is the command that reaches a host. Empty means ssh, or srun
	// within a Slurm allocation.
	RemoteShell []string
	// DryRun prints where each rank would run, and runs nothing.
	DryRun bool

	// Transports are those allowed for users' data. Empty leaves the choice to
	// GORUN_TRANSPORTS.
	Transports []string
	// Interfaces are the allowed network interfaces, by name, address or CIDR
	// block. Empty leaves the choice to GORUN_IFACE.
	Interfaces []string
	// Ports are those that ranks may listen on, both ends included. Zero leaves
	// the choice to GORUN_PORTS.
	Ports struct{ Low, High int }
	// Encrypt protects data between hosts. False leaves the choice to GORUN_ENCRYPT.
	Encrypt bool

	// BindToCores gives each rank a core, and keeps it there.
	BindToCores bool
	// TagOutput starts each line of output with "[rank] ".
	TagOutput bool

	// Timeout, unless zero, ends the job with status 124.
	Timeout time.Duration
	// Grace is how long ranks have to end after SIGINT or SIGTERM. Zero leaves them no time.
	Grace time.Duration
	// Survive lets the job go on when ranks die or hosts are lost.
	Survive bool
	// HostTimeout, unless zero, is how long another host may be silent before it
	// counts as lost, and how long a rank tries to reach another. The least is a second.
	HostTimeout time.Duration

	// Stall, unless zero, is how long every rank must wait before Run says for what.
	Stall time.Duration
	// Profile names a file for a report of where the time went: text, or a page
	// if the name ends in .html. Trace names one for a timeline.
	Profile, Trace string
}

// A Program is what some of a job's ranks run.
type Program struct {
	// Ranks is how many run it. A job's only program may leave it 0, for one in each slot.
	Ranks int
	// Args is the program's name, and then its arguments.
	Args []string
	// Env holds NAME=VALUE entries to add to the environment. Later ones win.
	Env []string
	// Dir is the working directory. Empty means the current one.
	Dir string
}

// Run runs a job on this process's standard files, and returns the status to
// exit with: 0, that of the first rank to fail (128+signal if it was killed), 1
// for a failure of the job's own, 2 for a Job that is not valid, 124 for a timeout,
// and 126 or 127 for a program that cannot be run. It explains any failure on
// standard error.
//
// Run takes over the process's signals for good, so a process runs one job and
// exits. It also runs the process's executable again, so main must begin with
// [ServeIfAgent]. If that was not called, Run says so and returns 2.
func Run(job Job) int {
	var l layout
	err := job.check()
	if err == nil {
		l, err = job.place()
	}
	if err == nil && !job.DryRun && !served.Load() {
		err = errNotServed
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, prefix+err.Error())
		return agent.StatusUsage
	}
	if !job.DryRun {
		return newSupervisor(job, l).run()
	}
	if err := l.print(os.Stdout, job.Programs); err != nil {
		fmt.Fprintln(os.Stderr, prefix+err.Error())
		return agent.StatusFailure
	}
	return 0
}

// prefix starts each of the launcher's own messages.
const prefix = "gorun: "
