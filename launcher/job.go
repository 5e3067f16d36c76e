// Package launcher runs a job: it places ranks on hosts, starts, watches and
// ends them, and carries their input and output. The gorun command is a thin
// layer of flags over it.
//
//	Run ──link──► agent ──► rank 0 ──► its children
//	 │                  └─► rank 1
//	 └─ memberlist seed, and the watch over other hosts
//
// Each host has an agent, which is this same program run again, elsewhere
// through ssh or srun. The agent owns the processes, and [Run] makes the
// decisions: which failure came first, who hears of it, and when the rest are
// killed. Through the agents it also asks the ranks for their pulses, their
// waits and their recordings, and never waits long for an answer.
package launcher

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

// A Job describes what to run.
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
	// Grace is how long ranks have to end after SIGINT or SIGTERM.
	Grace time.Duration
	// Survive lets the job go on when ranks die or hosts are lost.
	Survive bool
	// HostTimeout, unless zero, is how long another host may be silent before it
	// counts as lost. The least is a second.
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
// exit with. It explains any failure on standard error.
//
// Run takes over the process's signals for good, so a process runs one job and
// exits. It also runs the process's executable again, so main must begin with
// [ServeIfAgent].
func Run(job Job) int {
	var l layout
	err := job.check()
	if err == nil {
		l, err = job.place()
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

func (j Job) check() error {
	if len(j.Programs) == 0 {
		return errors.New("no program to run")
	}
	if j.RanksPerHost < 0 || j.RanksPerHost > bootstrap.MaxSize {
		return fmt.Errorf("cannot run %d ranks on each host: a job has at most %d", j.RanksPerHost, bootstrap.MaxSize)
	}
	size := 0
	for _, p := range j.Programs {
		if len(p.Args) == 0 || p.Args[0] == "" {
			return errors.New("a program has no name")
		}
		if p.Ranks < min(1, len(j.Programs)-1) || p.Ranks > bootstrap.MaxSize-size {
			return fmt.Errorf("cannot run %d ranks of %s: a program needs 1 or more, and a job has at most %d", p.Ranks, p.Args[0], bootstrap.MaxSize)
		}
		size += p.Ranks
		for _, entry := range p.Env {
			if strings.IndexByte(entry, '=') < 1 {
				return fmt.Errorf("environment entry %q is not NAME=VALUE", entry)
			}
		}
	}
	if j.HostTimeout != 0 && j.HostTimeout < time.Second {
		return fmt.Errorf("-host-timeout %v would take a busy host for a lost one; give 1s or more, or 0 for no limit", j.HostTimeout)
	}
	if err := j.checkFiles(); err != nil {
		return err
	}
	if err := bootstrap.CheckSettings(); err != nil {
		return err
	}
	if len(j.Transports) > 0 {
		return checkTransports("-transports", j.Transports)
	}
	return checkTransports(bootstrap.EnvTransports, bootstrap.SplitList(os.Getenv(bootstrap.EnvTransports)))
}

func checkTransports(source string, names []string) error {
	for _, name := range names {
		// The program may have rdma though this launcher has not. If it has not, it says how to get it.
		if known := all.Names(); name != "self" && name != "rdma" && !slices.Contains(known, name) {
			return fmt.Errorf("%s: unknown transport %q; choose from %s", source, name, strings.Join(known, ", "))
		}
	}
	return nil
}
