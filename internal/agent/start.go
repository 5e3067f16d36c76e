package agent

import (
	"fmt"
	"os"
	"strconv"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// minProcs leaves a rank one P for the runtime's progress beside one that computes.
const minProcs = 2

// divideCores shares the host's processors among its ranks.
func (a *agent) divideCores(budget cores.Budget) {
	n := len(a.plan.Ranks)
	a.share = budget.Share(n)
	switch {
	case budget.Throttles(n):
		a.cores = bootstrap.Throttled
	case n > len(budget.CPUs):
		a.cores = bootstrap.Oversubscribed
	}
	if a.plan.Bind {
		a.bindings = budget.Bindings(n)
	}
}

func (a *agent) startNext() {
	r := a.waiting[0]
	a.waiting = a.waiting[1:]
	var err error
	if a.bindings == nil {
		err = a.start(r)
	} else {
		err = cores.Bound(a.bindings[r.local], func() error { return a.start(r) })
	}
	if err != nil {
		a.fail(err)
	}
}

// start makes a rank the leader of its own process group, so that a signal
// reaches both a wrapper script and the program behind it.
func (a *agent) start(r *rank) (err error) {
	input := a.devNull.Fd()
	if r.Number == 0 {
		input = a.input
	}
	var stdout, stderr *os.File
	if r.stdout, stdout, err = a.newRelay(r.Number, control.Stdout); err == nil {
		defer stdout.Close()
		r.stderr, stderr, err = a.newRelay(r.Number, control.Stderr)
	}
	if err != nil {
		return fmt.Errorf("cannot start rank %d: %w", r.Number, err)
	}
	defer stderr.Close()

	c := a.commands[r.Program]
	r.pid, err = syscall.ForkExec(c.path, c.args, &syscall.ProcAttr{
		Dir:   c.dir,
		Env:   a.environment(r, c.env),
		Files: []uintptr{input, stdout.Fd(), stderr.Fd()},
		Sys:   proc.Leader(),
	})
	if err != nil {
		return c.explain(err)
	}
	a.byPID[r.pid] = r
	return nil
}

func (a *agent) environment(r *rank, base []string) []string {
	entries := []string{
		bootstrap.EnvRank + "=" + strconv.Itoa(r.Number),
		bootstrap.EnvSize + "=" + strconv.Itoa(a.plan.Size),
		bootstrap.EnvLocalRank + "=" + strconv.Itoa(r.local),
		bootstrap.EnvKey + "=" + a.plan.Secret,
		bootstrap.EnvControl + "=" + a.listener.Address(),
	}
	if proc.Getenv(base, "GOMAXPROCS") == "" {
		share := a.share
		if a.bindings != nil {
			share = min(share, len(a.bindings[r.local]))
		}
		entries = append(entries, "GOMAXPROCS="+strconv.Itoa(max(share, minProcs)))
	}
	return setenv(base, entries...)
}
