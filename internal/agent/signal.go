package agent

import (
	"syscall"

	"github.com/gorun-mpi/gorun/internal/signals"
)

func (a *agent) signalRanks(signal syscall.Signal) {
	for _, r := range a.ranks {
		a.signalGroup(r, signal)
	}
}

// signalGroup signals a rank's process group, while its id is sure to be the rank's.
func (a *agent) signalGroup(r *rank, signal syscall.Signal) {
	if a.byPID[r.pid] == r || a.groups[r.pid] {
		_ = syscall.Kill(-r.pid, signal)
	}
}

// forward passes on a signal that the job is to outlive.
func (a *agent) forward(signal syscall.Signal) {
	if signal == syscall.SIGSTOP || signal == syscall.SIGCONT && a.suspended {
		a.suspended = signal == syscall.SIGSTOP
		a.signalRanks(signal)
	} else {
		a.deliver(signal, signals.ViaGorun)
	}
}

// interrupt asks the ranks to end.
func (a *agent) interrupt(signal syscall.Signal) {
	a.deliver(signal, signals.ViaGorun)
	a.beginGrace(signal)
}

// beginGrace starts no more ranks.
func (a *agent) beginGrace(signal syscall.Signal) {
	if !a.interrupted && a.inStep() {
		a.standAlone()
	}
	a.interrupted, a.newcomers.expected = true, false
	a.endWaiting(signal)
}

// endWaiting reports the ranks that have not started as ended by a signal.
func (a *agent) endWaiting(signal syscall.Signal) {
	for _, r := range a.waiting {
		r.exit = signaled(r, signal)
		a.checkEnd(r)
	}
	a.waiting = nil
}
