package launcher

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/report"
	"github.com/gorun-mpi/gorun/internal/signals"
)

// echoTime is how soon a repeated SIGTERM counts as the same one: timeout(1)
// signals both its child and the child's process group.
const echoTime = 50 * time.Millisecond

// An interruption is the signal that began the grace period.
type interruption struct {
	signal syscall.Signal
	// own are the signals that gorun itself has had since then, and at is when the last came.
	own []syscall.Signal
	at  time.Time
}

func (i interruption) String() string { return unix.SignalName(i.signal) }

func (i *interruption) note(sig syscall.Signal) { i.own, i.at = append(i.own, sig), time.Now() }

func (i interruption) echoedBy(sig syscall.Signal, within time.Duration) bool {
	return sig == syscall.SIGTERM && slices.Contains(i.own, sig) && time.Since(i.at) < within
}

// spread is how far apart the copies of one signal may come, and so how long agents hold it.
func (s *supervisor) spread() time.Duration {
	if s.inBatchJob {
		return signals.Spread
	}
	return 0
}

// batch returns what a host's agent must know of the batch system.
func (s *supervisor) batch(h *host) *agent.Batch {
	if !s.inBatchJob {
		return nil
	}
	return &agent.Batch{InStep: s.inStep(h), Forward: s.job.ForwardSignals, Grace: s.job.Grace}
}

func (s *supervisor) inStep(h *host) bool {
	return h.step != nil || h.session != nil && s.layout.bySrun
}

func signalStatus(sig syscall.Signal) int { return 128 + int(sig) }

// signalName undoes signalStatus.
func signalName(status int) string { return unix.SignalName(syscall.Signal(status - signalStatus(0))) }

func (s *supervisor) catchSignals() {
	proc.NotifyEnding(s.signals)
	signal.Notify(s.signals, syscall.SIGUSR1, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGPIPE)
	s.forwarded.Notify(s.signals)
}

func (s *supervisor) signaled(sig syscall.Signal) {
	switch {
	case sig == syscall.SIGPIPE: // caught only so that the write fails instead
	case s.forwarded.Withholds(sig):
		s.withheld(sig)
	case sig == syscall.SIGTSTP, sig == syscall.SIGSTOP:
		s.suspend()
	case signals.Ends(sig):
		s.askToEnd(sig)
	case sig == syscall.SIGKILL:
		s.giveUp(jobFailure(signalStatus(sig), "killed by SIGKILL"))
		s.recordings.conclude()
	default:
		s.forward(control.Signal, sig)
	}
}

func (s *supervisor) withheld(sig syscall.Signal) {
	const advice = "\n  to send SIGUSR1 to the ranks instead, run gorun with -forward-signals SIGUSR1"
	switch {
	case sig != syscall.SIGUSR1:
	case s.parent != nil:
		s.output.say("to see where the ranks stand, send SIGUSR1 to the gorun that has opened the job" + advice)
	case s.phase != killing:
		s.queryStatuses(report.Stall, func(statuses string) { s.output.say("where the ranks stand, at SIGUSR1" + statuses + advice) })
	}
}

// hostSignaled takes a signal that a batch system has sent to a host, whose agent sees to its own ranks.
func (s *supervisor) hostSignaled(h *host, sig syscall.Signal) {
	switch {
	case signals.Ends(sig):
		if s.phase == running {
			s.beginGrace(sig)
		}
	case slices.ContainsFunc(s.hosts[:h.number], func(other *host) bool { return s.inStep(other) && other.state != gone }):
		// Every step has it, and the first speaks for all.
	case s.forwarded.Withholds(sig):
		s.withheld(sig)
	default:
		for _, other := range s.hosts {
			if !s.inStep(other) {
				other.link.Send(signalMessage(control.Signal, sig))
			}
		}
	}
}

// contextEnded acts as a first SIGTERM. It does not cut short a grace period that a signal has begun.
func (s *supervisor) contextEnded() {
	if s.cancelled = nil; s.failure == nil {
		s.cause = context.Cause(s.ctx)
	}
	if s.phase != interrupted {
		s.askToEnd(syscall.SIGTERM)
	}
}

// signalMessage holds a signal by name, because numbers differ between systems.
func signalMessage(kind control.Kind, sig syscall.Signal) control.Message {
	return control.Message{Kind: kind, Data: []byte(unix.SignalName(sig))}
}

func (s *supervisor) forward(kind control.Kind, sig syscall.Signal) {
	s.broadcast(signalMessage(kind, sig))
}

// suspend stops the ranks and then a process that is theirs, for Ctrl-Z.
func (s *supervisor) suspend() {
	if s.forward(control.Signal, syscall.SIGSTOP); !s.ownsProcess {
		return
	}
	for _, h := range s.hosts {
		if h.answered() {
			_ = h.link.Flush() // listen reports a broken link
		}
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
}

func (s *supervisor) askToEnd(sig syscall.Signal) {
	switch {
	case s.phase == running:
		s.beginGrace(sig)
		s.interrupt.note(sig)
	case s.phase == killing:
		s.recordings.conclude()
		s.giveUp(jobFailure(signalStatus(sig), ""))
	case sig == syscall.SIGHUP: // a closing terminal and its shell each send one
	case s.inBatchJob && !slices.Contains(s.interrupt.own, sig): // a host had it first, or LSF follows SIGINT with SIGTERM
		s.forward(control.Interrupt, sig)
		s.interrupt.note(sig)
	case s.interrupt.echoedBy(sig, max(echoTime, s.spread())):
	default:
		s.cutShort("at a second signal")
	}
}

func (s *supervisor) beginGrace(sig syscall.Signal) {
	if hosts := s.unanswered(); hosts != "" { // the job has not begun, and has nothing to save
		s.giveUp(jobFailure(signalStatus(sig), "interrupted while starting"+hosts))
		return
	}
	s.phase, s.interrupt.signal = interrupted, sig
	if s.admitNoMore(); s.parent != nil {
		s.parent.Send(control.Message{Kind: control.Interrupt})
	}
	s.collect(func() { // most ranks die of the signal, and their recordings with them
		s.graceOver = time.After(max(s.job.Grace, s.job.Grace+s.spread())) // the sum may overflow
		s.forward(control.Interrupt, sig)
	})
}

// cutShort ends the grace period.
func (s *supervisor) cutShort(when string) {
	f := jobFailure(signalStatus(s.interrupt.signal), "")
	if alive := s.ranks.alive(); len(alive) > 0 {
		f = jobFailure(signalStatus(syscall.SIGKILL), fmt.Sprintf("killed %s, still running %s", s.ranks.list(alive), when))
	}
	s.giveUp(f)
}
