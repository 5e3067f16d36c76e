package launcher

import (
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/report"
)

// echoTime is how soon a repeated SIGTERM counts as the same one: timeout(1)
// signals both its child and the child's process group.
const echoTime = 50 * time.Millisecond

// An interruption is the signal that began the grace period.
type interruption struct {
	signal syscall.Signal
	at     time.Time
}

func (i interruption) String() string { return unix.SignalName(i.signal) }

func (i interruption) echoedBy(sig syscall.Signal) bool {
	return sig == syscall.SIGTERM && i.signal == syscall.SIGTERM && time.Since(i.at) < echoTime
}

func signalStatus(sig syscall.Signal) int { return 128 + int(sig) }

func (s *supervisor) catchSignals() {
	proc.NotifyEnding(s.signals)
	signal.Notify(s.signals, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGPIPE)
}

func (s *supervisor) signaled(sig syscall.Signal) {
	switch sig {
	case syscall.SIGPIPE: // caught only so that the write fails instead
	case syscall.SIGUSR2, syscall.SIGCONT:
		s.forward(control.Signal, sig)
	case syscall.SIGUSR1:
		if s.phase != killing {
			s.explain("where the ranks stand, at SIGUSR1", report.Stall)
		}
	case syscall.SIGTSTP:
		s.suspend()
	default:
		s.askToEnd(sig)
	}
}

// forward sends a signal by name, because numbers differ between systems.
func (s *supervisor) forward(kind control.Kind, sig syscall.Signal) {
	s.broadcast(control.Message{Kind: kind, Data: []byte(unix.SignalName(sig))})
}

// suspend stops the ranks and then this process, for Ctrl-Z.
func (s *supervisor) suspend() {
	s.forward(control.Signal, syscall.SIGSTOP)
	for _, h := range s.hosts {
		if h.answered() {
			_ = h.link.Flush() // listen reports a broken link
		}
	}
	_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP)
}

func (s *supervisor) askToEnd(sig syscall.Signal) {
	switch {
	case s.phase == running && s.unanswered() != "": // the job has not begun, and has nothing to save
		s.giveUp(failure{signalStatus(sig), "interrupted while starting" + s.unanswered()})
	case s.phase == running:
		s.phase, s.interrupt = interrupted, interruption{sig, time.Now()}
		s.collect(func() { // most ranks die of the signal, and their recordings with them
			s.graceOver = time.After(s.job.Grace)
			s.forward(control.Interrupt, sig)
		})
	case s.phase == killing:
		s.recordings.conclude()
		s.giveUp(failure{status: signalStatus(sig)})
	case sig == syscall.SIGHUP: // a closing terminal and its shell each send one
	case s.interrupt.echoedBy(sig):
	default:
		s.cutShort("at a second signal")
	}
}

// cutShort ends the grace period.
func (s *supervisor) cutShort(when string) {
	f := failure{status: signalStatus(s.interrupt.signal)}
	if alive := s.ranks.alive(); len(alive) > 0 {
		f = failure{signalStatus(syscall.SIGKILL), fmt.Sprintf("killed %s, still running %s", report.RankList(alive), when)}
	}
	s.giveUp(f)
}
