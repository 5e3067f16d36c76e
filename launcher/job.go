package launcher

import (
	"io"
	"time"
)

// A Job describes what to run. Only Programs is needed. The gorun command
// differs from the zero values in setting Grace, HostTimeout and Stall to 10 seconds.
type Job struct {
	// Programs take consecutive ranks, in order.
	Programs []Program

	// Hosts lists where to run, as in "a,b:2". Hostfile names a file that does. With both, Hosts chooses among the file's.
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
	// MapBy, RankBy and BindTo take what mpirun's --map-by, --rank-by and --bind-to do, such as "ppr:2:socket:PE=4",
	// "node" and "numa". BindTo wins over BindToCores. Rankfile names a file that places and binds each rank.
	MapBy, RankBy, BindTo, Rankfile string
	// ReportBindings says on Stderr to which processors each rank is bound.
	ReportBindings bool
	// TagOutput starts each line of output with "[rank] ".
	TagOutput bool

	// Timeout, unless zero, ends the job with status 124.
	Timeout time.Duration
	// Grace is how long ranks have to end after SIGINT or SIGTERM. Zero leaves them no time.
	Grace time.Duration
	// ForwardSignals adds to the signals that go to the ranks as they are, SIGUSR2, SIGALRM and SIGXCPU.
	// It is a list such as "SIGUSR1,SIGABRT", or "all", or "none".
	ForwardSignals string
	// Survive lets the job go on when ranks die or hosts are lost.
	Survive bool
	// Respawn is how many replacements may be started in all, when the ranks call Repair. Above zero, it implies Survive.
	Respawn int
	// Open names a file to write, through which other ranks may join. Join names such a file of a job
	// that runs: the ranks are then offered to that job, which decides all else about them.
	Open, Join string
	// HostTimeout, unless zero, is how long another host may be silent before it
	// counts as lost, and how long a rank tries to reach another. The least is a second.
	HostTimeout time.Duration

	// Stall, unless zero, is how long every rank must wait before the launcher says for what.
	Stall time.Duration
	// Profile names a file for a report of where the time went: text, or a page
	// if the name ends in .html. Trace names one for a timeline.
	Profile, Trace string

	// Stdin is one rank's input. Stdout and Stderr take the ranks' output in whole lines, and Stderr also the
	// launcher's messages. They may be one writer. Nil means nothing under [Start], and the process's own file under [Run].
	//
	// The job does not wait for Stdin to end, so one Read of it may still be under way when the job is over.
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// StdinRank is the rank that reads Stdin. The others find their input empty.
	StdinRank int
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
	// Hosts and Hostfile replace those of the Job for this program.
	Hosts, Hostfile string
	// LoginEnv has its ranks on other hosts start from their login's environment. Of the
	// launcher's they then get only the GORUN_ variables.
	LoginEnv bool
}
