// Package signals gets each signal that is meant for a job to each of its ranks, once.
//
// A batch system may signal gorun, the task of a Slurm step, the ranks themselves, or all of
// these, and a process cannot ask which others were signaled. So a [Witness] stands among the
// ranks, and a [Ledger] matches what it saw with the copies that an agent is to pass on.
package signals

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/proc"
)

// The signals that gorun can catch and pass on. The others stop or kill a
// process whatever it does, report its own faults, or serve Go's runtime.
const (
	ending     = "HUP INT QUIT TERM"
	jobControl = "TSTP CONT"
	usual      = "USR2 ALRM XCPU"
	optional   = "USR1 ABRT TRAP SYS XFSZ VTALRM WINCH IO PWR INFO"
)

// named returns those of the signals that this system has.
func named(lists ...string) (found []syscall.Signal) {
	for name := range strings.FieldsSeq(strings.Join(lists, " ")) {
		if sig := unix.SignalNum("SIG" + name); sig != 0 {
			found = append(found, sig)
		}
	}
	return found
}

// Ends reports whether a signal asks a job to end.
func Ends(sig syscall.Signal) bool { return slices.Contains(named(ending), sig) }

// Catch sends c every signal that may be meant for the ranks, in place of its effect on this process.
func Catch(c chan<- os.Signal) {
	proc.NotifyEnding(c)
	List(named(jobControl, usual, optional)).Notify(c)
}

// A List holds the signals that gorun passes on as they are.
type List []syscall.Signal

// ParseList reads the value of -forward-signals: names or numbers that add to the usual signals, or all, or none.
func ParseList(text string) (List, error) {
	list := List(named(usual))
	switch strings.ToLower(text) {
	case "":
		return list, nil
	case "none":
		return nil, nil
	case "all":
		return named(usual, optional), nil
	}
	for item := range strings.SplitSeq(text, ",") {
		sig := unix.SignalNum("SIG" + strings.TrimPrefix(strings.ToUpper(strings.TrimSpace(item)), "SIG"))
		if number, err := strconv.ParseUint(strings.TrimSpace(item), 10, 8); err == nil {
			sig = syscall.Signal(number)
		}
		switch name := unix.SignalName(sig); {
		case name == "":
			return nil, fmt.Errorf("%.40q is no signal that has a name; want a list such as SIGUSR1,SIGABRT, or all, or none", item)
		case slices.Contains(list, sig), slices.Contains(named(ending, jobControl), sig): // those reach the ranks anyway
		case slices.Contains(named(optional), sig):
			list = append(list, sig)
		default:
			return nil, fmt.Errorf("%s cannot be forwarded", name)
		}
	}
	return list, nil
}

// Withholds reports whether a signal stays from the ranks, even if it is sent to their Slurm step.
func (l List) Withholds(sig syscall.Signal) bool {
	return (sig == syscall.SIGUSR1 || slices.Contains(named(usual), sig)) && !slices.Contains(l, sig)
}

// Notify sends c the signals of the list.
func (l List) Notify(c chan<- os.Signal) {
	for _, sig := range l {
		signal.Notify(c, sig)
	}
}

// InBatchJob reports whether this process is in a job of Slurm, PBS, LSF or Grid Engine.
func InBatchJob() bool {
	return slices.ContainsFunc([]string{
		"SLURM_JOB_ID", "PBS_JOBID", "PBS_NODEFILE", "LSB_JOBID", "LSB_MCPU_HOSTS", "SGE_JOB_SPOOL_DIR", "PE_HOSTFILE",
	}, func(name string) bool { return os.Getenv(name) != "" })
}
