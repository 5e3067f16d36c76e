package coll

import (
	"errors"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll/control"
)

// A Fault is why a team's calls fail. The rank that meets one tells the others,
// since they may be waiting for it.
type Fault struct {
	Cause  Cause
	Detail string
	// Rank is the one that died, if the cause is Failed.
	Rank int
	// Err is the context's error, on the rank whose call it ended.
	Err error
	// from is the number of the first call that fails. A slower rank may still finish earlier ones.
	from uint64
}

// A Cause is a kind of fault.
type Cause uint8

// The causes. The first two revoke the whole communicator.
const (
	Revoked Cause = iota
	Mismatch
	// Failed means that a rank died.
	Failed
	// Finalized means that a rank entered Finalize without making the call.
	Finalized
	// Unreachable means that no transport joins two ranks, or one broke the protocol.
	Unreachable
	// Closed means that the team was closed here.
	Closed
)

// ErrNoRoute marks the error of a member that has no endpoint.
var ErrNoRoute = errors.New("no route")

// ErrDied marks the error of a member that its job has declared dead.
var ErrDied = errors.New("has died")

// Revokes reports whether the fault stops the whole communicator.
func (f *Fault) Revokes() bool { return f.Cause <= Mismatch }

// Revoke fails every call of the team, pending and later, on every rank.
func (t *Team) Revoke(detail string) { t.raise(&Fault{Cause: Revoked, Detail: detail}, true) }

// FailFinalized fails the calls from the latest on, because some rank has left without making it.
func (t *Team) FailFinalized(detail string) {
	t.mu.Lock()
	from := t.history[len(t.history)-1].Number
	t.mu.Unlock()
	t.raise(&Fault{Cause: Finalized, Detail: detail, from: from}, true)
}

// Fault returns the team's fault, or nil.
func (t *Team) Fault() *Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fault
}

// Cancel revokes the team for a call whose context has ended with err, and returns that call's fault.
func (t *Team) Cancel(err error) *Fault {
	t.Revoke(fmt.Sprintf("rank %d cancelled a collective", t.rank))
	return &Fault{Cause: Revoked, Detail: "that revokes the communicator", Err: err}
}

func (t *Team) mismatch(detail string) *Fault {
	t.raise(&Fault{Cause: Mismatch, Detail: detail}, true)
	return t.report()
}

// report returns the team's fault for a call to return. A mismatch is reported once, by the rank that found it.
func (t *Team) report() *Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fault == nil { // only a closed worker fails a call without one
		return &Fault{Cause: Closed}
	}
	fault := *t.fault
	if fault.Cause == Mismatch && !t.unreported {
		fault.Cause = Revoked
	}
	t.unreported = false
	return &fault
}

// raise adds to the team's fault, and spreads what is new. The most severe cause counts, and the earliest call.
func (t *Team) raise(news *Fault, foundHere bool) {
	t.hub.raising.Lock()
	t.mu.Lock()
	f, old, members := *news, t.fault, t.members
	if foundHere && f.Revokes() {
		f.from = t.lastSynchronized() + 1
	}
	if old == nil || !old.Revokes() && (f.Revokes() || f.from < old.from) {
		t.unreported = foundHere && f.Cause == Mismatch
	} else {
		f.Cause, f.Detail, f.Rank = old.Cause, old.Detail, old.Rank
	}
	if old != nil {
		f.from = min(f.from, old.from)
	}
	t.fault = &f
	now, changed := f.from <= t.current, old == nil || f != *old
	t.mu.Unlock()
	if changed && members != nil {
		t.spread(members, &f, foundHere)
	}
	t.hub.raising.Unlock()

	if old == nil {
		close(t.faulted)
	}
	if changed && f.Revokes() {
		t.config.OnRevoke()
	}
	if now {
		t.channel.Revoke()
		t.task.Detach()
	}
}

// lastSynchronized returns the number of the last finished call that every rank must have begun, or 0. A revocation
// spares the ranks that are still in it: they need no help to finish, and the revoker has had its result.
func (t *Team) lastSynchronized() uint64 {
	for _, r := range slices.Backward(t.history) {
		if synchronizes[r.Kind] && (r.Number < t.current || r.Number == t.current && !t.busy) {
			return r.Number
		}
	}
	return 0
}

// nearRanks is how many of the next ranks hear of a fault from each one that learns of it. So in
// a small team, a rank that waits for another hears of the fault before it hears of that one's end.
const nearRanks = 16

// spread tells every rank of a fault that was found here. Those pass it on to some others, in case the first died midway.
func (t *Team) spread(m *Members, f *Fault, foundHere bool) {
	notice := control.Notice{Context: t.context, From: f.from, Rank: f.Rank, Cause: uint8(f.Cause), Detail: f.Detail}
	for steps := 1; steps < m.size; steps++ {
		if !foundHere && steps > nearRanks && steps&(steps-1) != 0 {
			continue
		}
		if ep, err := m.endpoint(m.all.ahead(steps)); err == nil {
			t.hub.Notify(ep, notice)
		}
	}
}

// deathFault returns the fault for a call, if a member has died, or else nil. After a
// death ranks part ways, since some calls fail on some ranks only. That is no mismatch.
func (t *Team) deathFault(call uint64) *Fault {
	dead := t.config.Dead()
	if len(dead) == 0 {
		return nil
	}
	return &Fault{Cause: Failed, Rank: dead[0], Detail: fmt.Sprintf("rank %d has died", dead[0]), from: call}
}

// finalizedFault returns the fault for a call that a living rank will never make.
func finalizedFault(rank int, call uint64) *Fault {
	detail := fmt.Sprintf("rank %d has entered Finalize, or freed the communicator, without making this call", rank)
	return &Fault{Cause: Finalized, Detail: detail, from: call}
}

func (h *Hub) onFault(n control.Notice) {
	switch t := h.team(n.Context); {
	case Cause(n.Cause) >= Closed: // no rank sends that
	case t != nil:
		t.raise(&Fault{Cause: Cause(n.Cause), Detail: n.Detail, Rank: n.Rank, from: n.From}, false)
	default:
		h.forget(n.Context) // after a fault, histories prove nothing
	}
}
