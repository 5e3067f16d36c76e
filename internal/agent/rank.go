package agent

import (
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/signals"
)

// endLag is how long the second half of a failure is awaited: the exit
// status after the stream has closed, or the reverse. Only behind a wrapper
// script can the two be far apart.
const endLag = 500 * time.Millisecond

// A rank has two parts, which end separately: the process that the agent started, and
// the control stream of the program that called Init, which may be that process's child.
type rank struct {
	Rank
	replaces       bool
	incarnation    bootstrap.Incarnation
	local          int
	pid            int
	stdout, stderr *relay
	pmi            pmiRank

	exit      *control.Message // Exited or Signaled, once the process has ended
	abort     *control.Message
	conn      *control.Conn // while the stream is open
	joined    bool
	finalized bool

	ending   bool // a timer will report it
	reported bool
	gone     bool // both parts have ended
}

// add has a rank started. It takes the local number of the last here with its world rank, or else the next.
func (a *agent) add(planned Rank) *rank {
	r := &rank{Rank: planned, local: len(a.byWorldRank)}
	if former := a.byWorldRank[r.WorldRank]; former != nil {
		r.local, r.incarnation = former.local, former.incarnation+1
	}
	a.ranks[r.Number], a.byWorldRank[r.WorldRank], a.waiting = r, r, append(a.waiting, r)
	a.remaining++
	return r
}

func (r *rank) send(m control.Message) {
	if r.conn != nil {
		r.conn.Send(m)
	}
}

// acceptRanks serves the ranks' control streams.
func (a *agent) acceptRanks() {
	err := a.listener.Serve(func(number int, conn *control.Conn) {
		defer conn.Close()
		accepted := make(chan *rank, 1)
		a.tasks <- func() { accepted <- a.join(number, conn) }
		r := <-accepted
		if r == nil {
			_ = conn.Flush() // the refusal
			return
		}
		for {
			m, err := conn.Receive()
			if err != nil {
				a.tasks <- func() { r.conn = nil; a.checkEnd(r) }
				return
			}
			m.Rank = r.Number
			a.tasks <- func() { a.handleRank(r, m) }
		}
	})
	if err != nil {
		a.tasks <- func() { a.fail(fmt.Errorf("cannot accept a rank's connection: %w", err)) }
	}
}

// join gives a world rank's place to the first program that asks, and nil to others.
func (a *agent) join(dialled int, conn *control.Conn) *rank {
	number, incarnation := bootstrap.Caller(dialled)
	r := a.byWorldRank[number]
	var refusal string
	switch {
	case r == nil:
		refusal = "does not run on this host; leave GORUN_RANK as gorun set it"
	case r.incarnation != incarnation:
		refusal = "has been replaced; a wrapper script must wait for its program"
	case r.joined:
		refusal = "has already joined its job, and a rank joins once; call Init once and share its Comm, " +
			"or unset the GORUN_ variables of a child process that should run alone"
	case r.pmi.active():
		refusal = "has joined its job through MPICH, and a rank joins once; unset the GORUN_ variables of a program that should run alone"
	case r.gone || r.reported:
		refusal = "has already ended; a wrapper script must wait for its program"
	}
	if refusal != "" {
		conn.Send(control.Message{Kind: control.Refused, Data: fmt.Appendf(nil, "rank %d %s", number, refusal)})
		return nil
	}
	r.joined, r.conn = true, conn
	r.pmi.close()
	r.send(bootstrap.Welcome{
		ID: uint32(r.Number), Newcomer: r.Newcomer, OneHost: a.plan.OneHost, Program: uint32(r.Program) + 1,
		Host: uint32(a.plan.Machine), LocalRank: uint32(r.local), LocalRanks: uint32(len(a.plan.Ranks)), Cores: a.cores,
		Mode: a.plan.Mode, Timeout: a.plan.Watch.Timeout,
	}.Message())
	for _, death := range a.deaths {
		r.send(death)
	}
	if a.newcomers.joinersWait {
		r.send(control.Message{Kind: control.Waiting, Value: 1})
	}
	a.link.Send(control.Message{Kind: control.Joined, Rank: r.Number})
	a.joinGossip() // while the rank opens its transports
	return r
}

func (a *agent) handleRank(r *rank, m control.Message) {
	switch m.Kind {
	case control.Address:
		a.enter(r, m.Data)
	case control.Admit:
		a.passOnRequest(m)
	case control.Lookup:
		a.lookUp(r, m)
	case control.Note, control.Sample, control.Snapshot, control.Recording:
		a.link.Send(m)
	case control.Finalized:
		r.finalized = true
		a.listener.CloseMemory() // every living rank has joined by now
		a.link.Send(m)
	case control.Aborted:
		// Reporting it later lets a wrapper's pipeline pass on its last output.
		if r.abort == nil {
			r.abort = &m
		}
		a.checkEnd(r)
	}
}

// ended records the end of a rank's process.
func (a *agent) ended(r *rank, status syscall.WaitStatus) {
	if status != 0 && (!status.Signaled() || signals.Ends(status.Signal())) {
		a.awaitInterrupt()
	}
	a.readPMI(r)
	a.reportAlone(r)
	r.exit = &control.Message{Kind: control.Exited, Rank: r.Number, Value: status.ExitStatus()}
	if status.Signaled() {
		r.exit = signaled(r, status.Signal())
	}
	a.checkEnd(r)
}

func signaled(r *rank, signal syscall.Signal) *control.Message {
	return &control.Message{Kind: control.Signaled, Rank: r.Number, Value: int(signal), Data: []byte(unix.SignalName(signal))}
}

// checkEnd reports a rank that is gone, and sets a limit for one that is going.
func (a *agent) checkEnd(r *rank) {
	// Any child may hold PMI's socket, so only a program that may be saving its work is awaited by that.
	saving := a.interrupted && r.pmi.active() && r.pmi.socket != nil
	if r.exit != nil && r.conn == nil && !saving && !r.gone {
		r.gone = true
		r.pmi.close()
		a.remaining--
		a.report(r)
		return
	}
	left := r.joined && r.conn == nil && !r.finalized
	// After an interrupt, a program may well outlive its wrapper to save its work.
	wrapperFailed := r.exit != nil && r.exit.Value != 0 && !a.interrupted
	if (left || wrapperFailed || r.abort != nil) && !r.ending {
		r.ending = true
		time.AfterFunc(endLag, func() { a.tasks <- func() { a.reap(); a.report(r); a.expel(r) } })
	}
	// Survivors need not wait to learn how it ends. An abort without a reason ends them too.
	// Nor may a joiner be admitted meanwhile.
	if left && (a.plan.Mode.Survive || a.plan.Late) && (r.abort == nil || len(r.abort.Data) > 0) {
		a.link.Send(control.Message{Kind: control.Dying, Rank: r.Number})
	}
}

// expel ends what is left of a rank that the job outlives, so that it stays out.
func (a *agent) expel(r *rank) {
	if r.gone || !a.plan.Mode.Survive || a.interrupted {
		return
	}
	a.signalGroup(r, syscall.SIGKILL)
	if r.conn != nil {
		r.conn.Close() // a program outside the group then ends itself
	}
}

// report tells gorun, once, how a rank ended.
func (a *agent) report(r *rank) {
	if r.exit != nil && r.exit.Value == 0 && (r.joined && !r.finalized || r.pmi.active()) {
		a.awaitInterrupt() // only now is it known that this exit is a failure
	}
	switch {
	case r.reported || a.killing:
	case r.abort != nil:
		a.link.Send(*r.abort)
	case r.exit != nil && (r.exit.Value != 0 || !r.pmi.active()):
		a.link.Send(*r.exit)
	default:
		a.link.Send(control.Message{Kind: control.Left, Rank: r.Number})
	}
	r.reported = true
	a.announce(r)
}
