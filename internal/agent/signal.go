package agent

import "syscall"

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
	if signal == syscall.SIGSTOP || signal == syscall.SIGCONT {
		a.suspended = signal == syscall.SIGSTOP
	}
	a.signalRanks(signal)
}

// interrupt asks the ranks to end, and starts no more.
func (a *agent) interrupt(signal syscall.Signal) {
	a.interrupted = true
	a.signalRanks(signal)
	for _, r := range a.waiting {
		r.exit = signaled(r, signal)
		a.checkEnd(r)
	}
	a.waiting = nil
}
