package launcher

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/agent"
)

// prefix starts each of the launcher's own messages.
const prefix = "gorun: "

// Run runs a job, by default on this process's standard files, and returns the status to
// exit with: 0, that of the first rank to fail (128+signal if it was killed), 1
// for a failure of the job's own, 2 for a Job that is not valid, 124 for a timeout,
// and 126 or 127 for a program that cannot be run. It explains any failure on
// standard error.
//
// Run takes over the process's signals for good, and gives the ranks the descriptors that the process has inherited.
// So a process runs one job and exits; one that lives on uses [Start]. Run also runs the process's executable again,
// so main must begin with [ServeIfAgent]. If that was not called, Run says so and returns 2.
func Run(job Job) int {
	job.Stdin = cmp.Or[io.Reader](job.Stdin, os.Stdin)
	job.Stdout, job.Stderr = cmp.Or[io.Writer](job.Stdout, os.Stdout), cmp.Or[io.Writer](job.Stderr, os.Stderr)
	r, err := start(context.Background(), job, true)
	if err != nil {
		fmt.Fprintln(job.Stderr, prefix+err.Error())
		return agent.StatusUsage
	}
	return r.Wait().Status
}

// Start runs a job, and returns once its ranks are started. It gives an error, and leaves nothing running, if the Job is
// not valid, a host cannot be reached or a program cannot be run. When ctx ends, the job ends as on SIGTERM.
//
// Start touches no signal and no standard file of the process, passes on no descriptor but the Job's own
// streams, and takes no interest in the process's other children. So any number of jobs may run at once.
// As for [Run], main must begin with [ServeIfAgent].
func Start(ctx context.Context, job Job) (*Running, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	job.Stdout, job.Stderr = cmp.Or(job.Stdout, io.Discard), cmp.Or(job.Stderr, io.Discard)
	r, err := start(ctx, job, false)
	if err != nil {
		return nil, err
	}
	// One rank may fail before the last has started, and that is a result.
	if !<-r.started && r.result.Err != nil && r.result.Rank == noRank {
		return nil, r.result.Err
	}
	return r, nil
}

// start does not wait for the ranks. A job that owns the process takes its signals, its terminal and its orphans.
func start(ctx context.Context, job Job, ownsProcess bool) (*Running, error) {
	if err := job.check(); err != nil {
		return nil, err
	}
	job.Survive = job.Survive || job.Respawn > 0
	l, err := job.place()
	if err != nil {
		return nil, err
	}
	if !job.DryRun && !served.Load() {
		return nil, errNotServed
	}
	s := newSupervisor(ctx, job, l, ownsProcess)
	r := &Running{signals: s.signals, started: s.started, done: s.done}
	go func() {
		r.result = s.run()
		close(s.done)
		close(s.started)
	}()
	return r, nil
}

// Running is a job that [Start] has started. Any goroutine may call its methods.
type Running struct {
	signals chan<- os.Signal
	started <-chan bool
	done    <-chan struct{}
	result  Result // set before done is closed
}

// A Result says how a job ended.
type Result struct {
	// Status is what [Run] would return.
	Status int
	// Rank is the one whose failure gave the job its status, or -1.
	Rank int
	// Err says why the status is not 0. If the job's context ended first, it wraps that context's cause.
	Err error
}

// Signal has the effect that the signal has on gorun, but never stops this process. So SIGINT or SIGTERM begins
// the grace period, a second one ends it, and SIGUSR1 reports where the ranks stand. SIGKILL ends the job at once, and
// a signal with no meaning of its own goes to every rank. Once the job is over, Signal gives [os.ErrProcessDone].
func (r *Running) Signal(sig os.Signal) error {
	if number, ok := sig.(syscall.Signal); !ok || unix.SignalName(number) == "" {
		return fmt.Errorf("cannot send the job %v, which is no signal that has a name", sig)
	}
	select {
	case <-r.done:
		return os.ErrProcessDone
	default:
	}
	select {
	case <-r.done:
		return os.ErrProcessDone
	case r.signals <- sig:
		return nil
	}
}

// Wait returns once the job has no process left, and its output is written. It may be called again, or not at all.
func (r *Running) Wait() Result {
	<-r.done
	return r.result
}
