package agent

import (
	"fmt"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
)

// endLag is how long the second half of a failure is awaited: the exit
// status after the stream has closed, or the reverse. Only behind a wrapper
// script can the two be far apart.
const endLag = 500 * time.Millisecond

// A rank has two parts, which end separately: the process that the agent started, and
// the control stream of the program that called Init, which may be that process's child.
type rank struct {
	Rank
	local          int
	pid            int
	stdout, stderr *relay

	exit      *control.Message // Exited or Signaled, once the process has ended
	abort     *control.Message
	conn      *control.Conn // while the stream is open
	joined    bool
	finalized bool

	ending   bool // a timer will report it
	reported bool
	gone     bool // both parts have ended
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
			m.Rank = number
			a.tasks <- func() { a.handleRank(r, m) }
		}
	})
	if err != nil {
		a.tasks <- func() { a.fail(fmt.Errorf("cannot accept a rank's connection: %w", err)) }
	}
}

// join gives a rank's place to the first program that asks, and nil to others.
func (a *agent) join(number int, conn *control.Conn) *rank {
	r := a.ranks[number]
	var refusal string
	switch {
	case r == nil:
		refusal = "does not run on this host; leave GORUN_RANK as gorun set it"
	case r.joined:
		refusal = "has already joined its job, and a rank joins once; call Init once and share its Comm, " +
			"or unset the GORUN_ variables of a child process that should run alone"
	case r.gone || r.reported:
		refusal = "has already ended; a wrapper script must wait for its program"
	}
	if refusal != "" {
		conn.Send(control.Message{Kind: control.Refused, Data: fmt.Appendf(nil, "rank %d %s", number, refusal)})
		return nil
	}
	r.joined, r.conn = true, conn
	r.send(bootstrap.Welcome{
		LocalRank: uint32(r.local), LocalRanks: uint32(len(a.plan.Ranks)), Cores: a.cores, Mode: a.plan.Mode, Timeout: a.plan.Watch.Timeout,
	}.Message())
	for _, death := range a.deaths {
		r.send(death)
	}
	a.link.Send(control.Message{Kind: control.Joined, Rank: number})
	return r
}

func (a *agent) handleRank(r *rank, m control.Message) {
	switch m.Kind {
	case control.Gossip, control.Note, control.Sample, control.Snapshot, control.Recording:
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
	if r.exit != nil && r.conn == nil && !r.gone {
		r.gone = true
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
	if left && a.plan.Mode.Survive && (r.abort == nil || len(r.abort.Data) > 0) {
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
	switch {
	case r.reported || a.killing:
	case r.abort != nil:
		a.link.Send(*r.abort)
	case r.exit != nil:
		a.link.Send(*r.exit)
	default:
		a.link.Send(control.Message{Kind: control.Left, Rank: r.Number})
	}
	r.reported = true
}
