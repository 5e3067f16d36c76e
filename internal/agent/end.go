package agent

import (
	"errors"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/proc"
)

const (
	// orphanTime lets what the ranks left running finish by itself: it may be a
	// filter that still holds their output.
	orphanTime = 200 * time.Millisecond
	// killTime bounds the wait for processes that SIGKILL does not end, because
	// they are stuck in the kernel or belong to another user.
	killTime = 5 * time.Second
)

// reap collects the children that have ended, and reports whether any is left.
func (a *agent) reap() bool {
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch r := a.byPID[pid]; {
		case errors.Is(err, syscall.EINTR):
		case pid <= 0:
			a.forgetEmptyGroups()
			return err == nil
		case r != nil:
			delete(a.byPID, pid)
			a.groups[pid] = true
			a.ended(r, status)
		}
	}
}

// forgetEmptyGroups lets go of ids that the system may now give to an unrelated process.
func (a *agent) forgetEmptyGroups() {
	for group := range a.groups {
		if syscall.Kill(-group, 0) != nil {
			delete(a.groups, group)
		}
	}
}

// killRemaining ends every process that is left.
func (a *agent) killRemaining() {
	for limit := time.After(orphanTime); !a.killing && (a.reap() || len(a.groups) > 0); {
		a.killing = !a.await(limit) || a.killing
	}
	a.killing = true
	a.signalRanks(syscall.SIGKILL)
	for pid := range a.byPID { // a rank may have changed its group
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	for limit := time.After(killTime); a.reap(); {
		// Each orphan that dies hands its own children to the agent.
		if len(a.byPID) == 0 {
			killChildren()
		}
		if !a.await(limit) {
			killChildren()
			return
		}
	}
}

func killChildren() {
	for _, pid := range proc.Children() {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

// await serves until a child changes state or an order arrives. It returns false at the limit.
func (a *agent) await(limit <-chan time.Time) bool {
	select {
	case <-a.children:
	case task := <-a.tasks:
		task()
	case <-limit:
		return false
	}
	return true
}

// drain sends gorun the output that is still in the pipes.
func (a *agent) drain() {
	for _, r := range a.ranks {
		r.stdout.finish()
		r.stderr.finish()
	}
	a.relaying.Wait()
}
