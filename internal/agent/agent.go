// Package agent runs the ranks of one host on gorun's behalf.
//
// The agent is a process of its own, in a session of its own, and the ancestor
// of every process of the job on its host. So it outlives a gorun that is
// killed, sees its link close, and leaves nothing behind. It decides nothing
// about the job: it starts ranks, reports what becomes of them, relays their
// output and their control streams, and kills them when told to.
package agent

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/cores"
	"github.com/gorun-mpi/gorun/internal/hostwatch"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// An agent's fields belong to the goroutine of [Serve]. Others reach them by
// sending a function to tasks. As that goroutine both signals and reaps, it
// never signals a process id that has been reused.
type agent struct {
	link     *control.Conn
	tasks    chan func()
	idle     chan struct{}  // closed once no more tasks are taken
	children chan os.Signal // SIGCHLD
	input    uintptr        // rank 0's standard input
	devNull  *os.File       // the other ranks' standard input

	inputPipe  *os.File          // what input belongs to, on a remote host
	inputQueue chan []byte       // data on its way into that pipe
	deferred   []control.Message // orders that came while a program was being copied

	gorun  hostwatch.Peer // any goroutine may use these two
	cutOff chan struct{}  // closed once gorun is lost

	plan     Plan
	commands []command
	cores    bootstrap.Cores
	share    int     // processors for each rank
	bindings [][]int // by local rank; nil unless binding
	listener *control.Listener

	ranks     map[int]*rank // by number
	byPID     map[int]*rank // those not yet reaped
	groups    map[int]bool  // the process groups that may have outlived their ranks
	waiting   []*rank       // not yet started
	remaining int           // ranks that are not gone
	deaths    []control.Message
	relaying  sync.WaitGroup

	suspended   bool // by Ctrl-Z, so no more ranks start for now
	interrupted bool // the ranks have been asked to end
	killing     bool
}

// Serve carries out the plan that arrives on link, and returns when no process
// of it is left. Rank 0 reads the descriptor input, or on a remote host
// what gorun sends. Serve takes over this process's signals and children, and the
// process must exit afterwards.
func Serve(link *control.Conn, input uintptr) {
	a := &agent{
		link:     link,
		tasks:    make(chan func(), 64),
		children: make(chan os.Signal, 1),
		cutOff:   make(chan struct{}),
		idle:     make(chan struct{}),
		input:    input,
		ranks:    map[int]*rank{},
		byPID:    map[int]*rank{},
		groups:   map[int]bool{},
	}
	if err := a.prepare(); err != nil {
		a.fail(err)
	} else {
		for _, m := range a.deferred {
			a.noteHeard(m)
			a.handleGorun(m)
		}
		a.watchGorun()
		go a.readLink()
		go a.acceptRanks()
		a.run()
		a.killRemaining()
		close(a.idle)
		a.drain()
	}
	a.sendDone()
}

func (a *agent) prepare() error {
	budget := make(chan cores.Budget, 1)
	go func() { budget <- cores.Available() }()
	a.catchSignals()
	proc.AdoptOrphans()

	m, err := a.link.Receive()
	if err == nil {
		a.plan, err = control.DecodeGob[Plan](m.Data)
	}
	if err != nil {
		return fmt.Errorf("the agent cannot read its plan: %w", err)
	}
	if err := CheckDescriptors(len(a.plan.Ranks)); err != nil {
		return err
	}
	if a.plan.Remote != nil {
		if err := a.adoptEnvironment(); err != nil {
			return err
		}
	}
	a.commands = make([]command, len(a.plan.Programs))
	for local, planned := range a.plan.Ranks {
		if c := &a.commands[planned.Program]; c.path == "" {
			if *c, err = a.resolveCommand(planned.Program); err != nil {
				return err
			}
		}
		r := &rank{Rank: planned, local: local}
		a.ranks[r.Number], a.waiting = r, append(a.waiting, r)
	}
	a.remaining = len(a.waiting)
	if a.devNull, err = os.Open(os.DevNull); err != nil {
		return err
	}
	if a.listener, err = control.Listen(bootstrap.KeyFromSecret(a.plan.Secret)); err != nil {
		return fmt.Errorf("cannot listen for the ranks: %w", err)
	}
	a.listener.ShareMemory(bootstrap.NewHostMemory(len(a.plan.Ranks)))
	a.divideCores(<-budget)
	return nil
}

// catchSignals keeps the agent alive when a batch system signals every process
// of the job. Ignoring them would not do, because the ranks would inherit that.
func (a *agent) catchSignals() {
	proc.NotifyEnding(make(chan os.Signal, 1))
	signal.Notify(a.children, syscall.SIGCHLD)
}

func (a *agent) run() {
	always := make(chan struct{})
	close(always)
	for a.remaining > 0 && !a.killing {
		var mayStart <-chan struct{}
		if len(a.waiting) > 0 && !a.suspended {
			mayStart = always
		}
		select {
		case <-mayStart:
			a.startNext()
		case <-a.children:
			a.reap()
		case task := <-a.tasks:
			task()
		}
	}
}

// readLink takes gorun's orders. Losing gorun is the order to kill.
func (a *agent) readLink() {
	for {
		m, err := a.link.Receive()
		if err != nil {
			a.tasks <- func() { a.killing = true }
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
		a.killing = true
	case control.Signal:
		a.forward(unix.SignalNum(string(m.Data)))
	case control.Sample, control.Snapshot, control.Recording:
		a.sendAll(m)
	case control.Table:
		a.sendAll(control.Message{Kind: control.Gossip, Data: m.Data})
	case control.Interrupt:
		a.interrupt(unix.SignalNum(string(m.Data)))
	case control.Gossip, control.Note:
		r.send(m)
	case control.Expel:
		a.signalGroup(r, syscall.SIGKILL)
		// A program outside the group ends itself. Either way its end is reported like any other.
		r.send(control.Message{Kind: control.Ended, Value: StatusFailure, Data: m.Data})
	case control.Died:
		a.deaths = append(a.deaths, m)
		for _, r := range a.ranks {
			if r.Number != m.Rank {
				r.send(m)
			}
		}
	case control.Input:
		a.inputQueue <- m.Data // gorun keeps within the window
	case control.MoreOut:
		r.stdout.allow(m.Value)
	case control.MoreErr:
		r.stderr.allow(m.Value)
	}
}

func (a *agent) sendAll(m control.Message) {
	for _, r := range a.ranks {
		r.send(m)
	}
}

// fail reports that this host's ranks cannot run, and has them killed.
func (a *agent) fail(err error) {
	f := failureError{StatusFailure, proc.Advise(err).Error()}
	errors.As(err, &f)
	a.link.Send(control.Message{Kind: control.Failed, Value: f.status, Data: []byte(f.text)})
	a.killing = true
}
