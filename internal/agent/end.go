package agent

import (
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/proc"
)

const (
	// orphanTime lets what the ranks left running finish by itself: it may be a
	// filter that still holds their output.
	orphanTime = 3 * time.Second
	// briefOrphanTime takes its place once a signal has ended a rank, since the user is waiting.
	briefOrphanTime = 200 * time.Millisecond
	// orphanPoll finds a group that has emptied, where its members are not the agent's children.
	orphanPoll = 10 * time.Millisecond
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

// awaitOrphans waits for what the ranks left running, and names what is about to be killed.
// If the job has failed, gorun's order to kill ends the wait, and the failure is all that the user hears of.
func (a *agent) awaitOrphans() {
	if a.killing {
		return
	}
	limit := orphanTime
	for _, r := range a.ranks {
		if a.interrupted && r.exit != nil && r.exit.Value != 0 {
			limit = briefOrphanTime
		}
	}
	for began := time.Now(); a.reap() || len(a.groups) > 0; a.await(time.After(orphanPoll)) {
		late := time.Since(began) >= limit
		if limit == orphanTime && (late || a.outOfTime || a.killing && a.interrupted) {
			a.nameOrphans()
		}
		if late || a.killing {
			return
		}
	}
}

func (a *agent) nameOrphans() {
	const most = 8
	orphans := proc.Remaining(a.groups)
	var names []string
	for _, p := range orphans[:min(most, len(orphans))] {
		names = append(names, fmt.Sprintf("%s (pid %d)", p.Name, p.PID))
	}
	if len(orphans) > most {
		names = append(names, fmt.Sprintf("and %d more", len(orphans)-most))
	}
	if len(names) > 0 {
		a.warn("killed what the ranks left running: %s; a rank must wait for what has to finish", strings.Join(names, ", "))
	}
}

// killRemaining ends every process that is left.
func (a *agent) killRemaining() {
	a.awaitOrphans()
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
