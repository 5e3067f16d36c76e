// Package agent runs the ranks of one host on gorun's behalf.
//
// The agent is a process of its own, in a session of its own, and the ancestor
// of every process of the job on its host. So it outlives a gorun that is
// killed, sees its link close, and leaves nothing behind. It decides nothing
// about the job: it starts ranks, reports what becomes of them, relays their
// output and their control streams, and kills them when told to.
package agent

import (
	"fmt"
	"os"
	"os/signal"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hostwatch"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/signals"
)

// An agent's fields belong to the goroutine of [Serve]. Others reach them by
// sending a function to tasks. As that goroutine both signals and reaps, it
// never signals a process id that has been reused.
type agent struct {
	link     *control.Conn
	tasks    chan func()
	idle     chan struct{}  // closed once no more tasks are taken
	children chan os.Signal // SIGCHLD
	signals  chan os.Signal // those that are meant for the job
	input    uintptr        // rank 0's standard input
	devNull  *os.File       // the other ranks' standard input

	inputPipe  *os.File          // what input belongs to, on a remote host
	inputQueue chan []byte       // data on its way into that pipe
	deferred   []control.Message // orders that came before the plan, or while a program was being copied

	gorun  hostwatch.Peer // any goroutine may use these two
	cutOff chan struct{}  // closed once gorun is lost

	beating  sync.Once
	prepared chan struct{} // closed once the plan has been taken in, or has failed

	plan     Plan
	commands []command
	cores    bootstrap.Cores
	budget   cores.Budget
	sharers  map[int]int // by processor, the ranks that are bound to it
	listener *control.Listener
	pmi      pmiService

	member  *membership.Member  // nil until it is needed
	lookups map[string][]lookup // those not yet answered, by their ids

	ranks       map[int]*rank // by id
	byWorldRank map[int]*rank // the last to have each
	byPID       map[int]*rank // those not yet reaped
	groups      map[int]bool  // the process groups that may have outlived their ranks
	waiting     []*rank       // not yet started
	remaining   int           // ranks that are not gone
	deaths      []control.Message
	newcomers   newcomers
	batch       batch
	relaying    sync.WaitGroup

	suspended   bool // by Ctrl-Z, so no more ranks start for now
	interrupted bool // the ranks have been asked to end
	killing     bool
	outOfTime   bool // the job has not failed, but -timeout leaves no time for its orphans
}

// Serve carries out the plan that arrives on link, and returns when no process
// of it is left. Rank 0 reads the descriptor input, or on a remote host
// what gorun sends. Serve takes over this process's signals and children, and the
// process must exit afterwards.
func Serve(link *control.Conn, input uintptr) {
	a := &agent{
		link:        link,
		tasks:       make(chan func(), 64),
		children:    make(chan os.Signal, 1),
		signals:     make(chan os.Signal, 16),
		cutOff:      make(chan struct{}),
		prepared:    make(chan struct{}),
		idle:        make(chan struct{}),
		input:       input,
		ranks:       map[int]*rank{},
		byWorldRank: map[int]*rank{},
		byPID:       map[int]*rank{},
		groups:      map[int]bool{},
		lookups:     map[string][]lookup{},
	}
	if err := a.prepare(); err != nil {
		a.fail(err)
	} else {
		a.enterBatch()
		for _, m := range a.deferred {
			a.noteHeard(m)
			a.handleGorun(m)
		}
		a.watchGorun()
		go a.readLink()
		go a.acceptRanks()
		a.run()
		a.batch.witness.Close()
		a.killRemaining()
		close(a.idle)
		a.member.Close()
		a.drain()
	}
	a.sendDone()
}

func (a *agent) prepare() error {
	defer close(a.prepared)
	budget := make(chan cores.Budget, 1)
	go func() { budget <- cores.Available() }()
	a.catchSignals()
	proc.AdoptOrphans()

	err := a.awaitPlan()
	if err != nil {
		return err
	}
	if err := CheckDescriptors(len(a.plan.Ranks)); err != nil {
		return err
	}
	if a.plan.Remote != nil {
		a.beatUntilPrepared()
		if err := a.adoptEnvironment(); err != nil {
			return err
		}
	}
	a.commands = make([]command, len(a.plan.Programs))
	for _, planned := range a.plan.Ranks {
		if c := &a.commands[planned.Program]; c.path == "" {
			if *c, err = a.resolveCommand(planned.Program); err != nil {
				return err
			}
		}
		a.add(planned)
	}
	a.prepareToReplace()
	a.adoptLimits()
	if a.devNull, err = os.Open(os.DevNull); err != nil {
		return err
	}
	if a.listener, err = control.Listen(bootstrap.KeyFromSecret(a.plan.Secret)); err != nil {
		return fmt.Errorf("cannot listen for the ranks: %w", err)
	}
	a.listener.ShareMemory(bootstrap.NewHostMemory(len(a.plan.Ranks)))
	a.divideCores(<-budget)
	return a.preparePMI()
}

// catchSignals keeps the agent alive when a batch system signals every process
// of the job. Ignoring them would not do, because the ranks would inherit that.
func (a *agent) catchSignals() {
	proc.NotifyEnding(a.signals)
	signal.Notify(a.children, syscall.SIGCHLD)
}

func (a *agent) run() {
	always := make(chan struct{})
	close(always)
	for (a.remaining > 0 || a.newcomers.expected) && !a.killing {
		var mayStart <-chan struct{}
		if len(a.waiting) > 0 && !a.suspended {
			mayStart = always
		}
		select {
		case <-mayStart:
			a.startNext()
		case <-a.children:
			a.reap()
		case sig := <-a.batch.caught:
			a.signaled(sig.(syscall.Signal), signals.ViaStep)
		case sig := <-a.batch.witnessed:
			a.signaled(sig, signals.Direct)
		case <-a.member.Due():
			a.member.RunDue()
		case task := <-a.tasks:
			task()
		}
	}
}

// readLink takes gorun's orders. Losing gorun is as a rule the order to kill.
func (a *agent) readLink() {
	for {
		m, err := a.link.Receive()
		if err != nil {
			a.tasks <- func() { a.loseGorun(cancelLag) }
			return
		}
		a.noteHeard(m)
		select {
		case <-a.idle: // the beats must still be heard
		case a.tasks <- func() { a.handleGorun(m) }:
		}
	}
}

func (a *agent) handleGorun(m control.Message) {
	r := a.ranks[m.Rank]
	switch m.Kind {
	case control.Kill:
		a.killing, a.outOfTime = true, m.Value != 0
	case control.Signal:
		a.forward(unix.SignalNum(string(m.Data)))
	case control.Sample, control.Snapshot, control.Recording:
		a.sendAll(m)
	case control.Gossip:
		a.takeGossip(m.Data)
	case control.Interrupt:
		a.interrupt(unix.SignalNum(string(m.Data)))
	case control.Replace, control.Finish, control.Admitted, control.Waiting:
		a.handleNewcomers(m)
	case control.PMIBarrier:
		a.pmi.store.Merge(m.Data)
	case control.PMIRelease:
		a.releasePMI()
	case control.Note:
		r.send(m)
	case control.Expel:
		a.signalGroup(r, syscall.SIGKILL)
		// A program outside the group ends itself. Either way its end is reported like any other.
		r.send(control.Message{Kind: control.Ended, Value: StatusFailure, Data: m.Data})
	case control.Died:
		a.takeDeath(m)
	case control.Input:
		a.inputQueue <- m.Data // gorun keeps within the window
	case control.MoreOut:
		r.stdout.allow(m.Value)
	case control.MoreErr:
		r.stderr.allow(m.Value)
	}
}

// takeDeath tells the ranks of a death, once.
func (a *agent) takeDeath(m control.Message) {
	if slices.ContainsFunc(a.deaths, func(death control.Message) bool { return death.Rank == m.Rank }) {
		return
	}
	if a.holdsInterrupt() {
		a.after(signals.Spread/10, func() { a.takeDeath(m) })
		return
	}
	a.deaths = append(a.deaths, m)
	for _, r := range a.ranks {
		if r.Number != m.Rank {
			r.send(m)
		}
	}
}

func (a *agent) sendAll(m control.Message) {
	for _, r := range a.ranks {
		r.send(m)
	}
}

// fail reports that this host's ranks cannot run, and has them killed.
func (a *agent) fail(err error) {
	f := asFailure(err)
	a.link.Send(control.Message{Kind: control.Failed, Value: f.status, Data: []byte(f.text)})
	a.killing = true
}
