package agent

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/pmi"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/slurm"
)

func (a *agent) startNext() {
	r := a.waiting[0]
	a.waiting = a.waiting[1:]
	var err error
	if cpus := a.bindingOf(r); cpus == nil {
		err = a.start(r)
	} else {
		err = cores.Bound(cpus, func() error { return a.start(r) })
	}
	switch {
	case err != nil && r.replaces:
		a.failReplacement(r, err)
	case err != nil:
		a.fail(err)
	case len(a.waiting) == 0 && !r.replaces:
		started := control.Message{Kind: control.Started}
		if a.plan.Open {
			started.Data = []byte(bootstrap.Machine())
		}
		a.link.Send(started)
	}
}

// start makes a rank the leader of its own process group, so that a signal
// reaches both a wrapper script and the program behind it.
func (a *agent) start(r *rank) (err error) {
	if err := a.newcomers.unavailable[r.Program]; err != nil {
		return err
	}
	input := a.devNull.Fd()
	if r.WorldRank == a.plan.InputRank && a.plan.HasInput() {
		input = a.input
	}
	var stdout, stderr *os.File
	if r.stdout, stdout, err = a.newRelay(r.Number, control.Stdout); err == nil {
		defer stdout.Close()
		r.stderr, stderr, err = a.newRelay(r.Number, control.Stderr)
	}
	if err != nil {
		return fmt.Errorf("cannot start rank %d: %w", r.WorldRank, err)
	}
	defer stderr.Close()
	socket, handedOver, err := a.offerPMI(r)
	if err != nil {
		return fmt.Errorf("cannot start rank %d: %w", r.WorldRank, err)
	}
	defer handedOver()

	c := a.commands[r.Program]
	r.pid, err = proc.ForkExec(c.path, c.args, &syscall.ProcAttr{
		Dir:   c.dir,
		Env:   a.environment(r, c.env, socket),
		Files: []uintptr{input, stdout.Fd(), stderr.Fd()},
		Sys:   proc.Leader(),
	})
	if err != nil {
		return c.explain(err)
	}
	a.byPID[r.pid] = r
	return nil
}

func (a *agent) environment(r *rank, base []string, pmiSocket int) []string {
	isSet := func(name string) bool { return proc.Getenv(base, name) != "" }
	entries := []string{
		bootstrap.EnvRank + "=" + strconv.Itoa(r.WorldRank),
		bootstrap.EnvSize + "=" + strconv.Itoa(a.plan.Size),
		bootstrap.EnvLocalRank + "=" + strconv.Itoa(a.localRankOf(r)),
		bootstrap.EnvKey + "=" + a.plan.Secret,
		bootstrap.EnvControl + "=" + r.incarnation.Control(a.listener.Address()),
	}
	entries = append(entries, pmi.Environment(pmiSocket, r.WorldRank, a.plan.Size, r.local, len(a.plan.Ranks), isSet)...)
	entries = append(entries, slurm.TaskGPUs(a.plan.Programs[r.Program].Env, a.localRankOf(r))...)
	if !isSet("GOMAXPROCS") {
		entries = append(entries, "GOMAXPROCS="+strconv.Itoa(max(a.shareOf(r), minProcs)))
	}
	return slices.DeleteFunc(setenv(base, entries...), pmi.IsOuterOffer)
}
