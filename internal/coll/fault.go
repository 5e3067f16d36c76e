package coll

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine"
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

// Forsake fails the calls from the latest on, because some rank has left without making it.
func (t *Team) Forsake(detail string) {
	t.mu.Lock()
	from := t.history[len(t.history)-1].number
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
	fault := *t.fault
	if fault.Cause == Mismatch && !t.unreported {
		fault.Cause = Revoked
	}
	t.unreported = false
	return &fault
}

// raise adds to the team's fault, and spreads what is new. The gravest cause counts, and the earliest call.
func (t *Team) raise(news *Fault, firstHand bool) {
	t.hub.raising.Lock()
	t.mu.Lock()
	f, old, members := *news, t.fault, t.members
	if firstHand && f.Revokes() {
		f.from = t.lastMeeting() + 1
	}
	if old == nil || !old.Revokes() && (f.Revokes() || f.from < old.from) {
		t.unreported = firstHand && f.Cause == Mismatch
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
		t.spread(members, &f, firstHand)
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
	}
}

// lastMeeting returns the number of the last finished call that every rank must have begun, or 0. A revocation
// spares the ranks that are still in it: they need no help to finish, and the revoker has had its result.
func (t *Team) lastMeeting() uint64 {
	for _, r := range slices.Backward(t.history) {
		if synchronizes[r.Kind] && (r.number < t.current || r.number == t.current && !t.busy) {
			return r.number
		}
	}
	return 0
}

// nearRanks is how many of the next ranks hear of a fault from each one that learns of it. So in
// a small team, a rank that waits for another hears of the fault before it hears of that one's end.
const nearRanks = 16

// spread tells every rank first hand. Those pass it on to some others, in case the first died midway.
func (t *Team) spread(m *Members, f *Fault, firstHand bool) {
	notice := faultNotice{t.context, *f}.encode()
	for steps := 1; steps < m.size; steps++ {
		if !firstHand && steps > nearRanks && steps&(steps-1) != 0 {
			continue
		}
		if ep, err := m.endpoint(m.all.ahead(steps)); err == nil {
			// Test pushes out a send that a transport holds back.
			_, _, _ = t.hub.control.IsendActive(ep, 0, faultHandler, notice).Test()
		}
	}
}

// bereavement returns the fault for a call, if a member has died, or else nil. After a
// death ranks part ways, since some calls fail on some ranks only. That is no mismatch.
func (t *Team) bereavement(call uint64) *Fault {
	dead := t.config.Dead()
	if len(dead) == 0 {
		return nil
	}
	return &Fault{Cause: Failed, Rank: dead[0], Detail: fmt.Sprintf("rank %d has died", dead[0]), from: call}
}

// desertion returns the fault for a call that a living rank will never make.
func desertion(rank int, call uint64) *Fault {
	detail := fmt.Sprintf("rank %d has entered Finalize, or freed the communicator, without making this call", rank)
	return &Fault{Cause: Finalized, Detail: detail, from: call}
}

// diagnose turns an error in dealing with a rank into the call's fault. The channel is revoked when it returns.
func (t *Team) diagnose(rank int, err error) *Fault {
	defer t.channel.Revoke()
	fault := &Fault{from: t.current}
	switch {
	case t.ctx.Err() != nil && errors.Is(err, t.ctx.Err()):
		return t.Cancel(t.ctx.Err())
	case errors.Is(err, engine.ErrClosed):
		return &Fault{Cause: Closed}
	case errors.Is(err, engine.ErrRevoked):
		// If it was the peer's channel, the peer's reason is on its way.
		select {
		case <-t.faulted:
		case <-time.After(enquiryPatience):
			t.raise(&Fault{Cause: Revoked}, true)
		}
		return t.report()
	case errors.Is(err, ErrDied):
		fault.Cause, fault.Rank, fault.Detail = Failed, rank, fmt.Sprintf("rank %d has failed: %v", rank, innermost(err))
	case errors.Is(err, engine.ErrType), errors.Is(err, engine.ErrTruncated):
		fault.Cause, fault.Detail = Mismatch, fmt.Sprintf("rank %d called %v, but rank %d made another call", t.rank, t.call.Signature, rank)
		fault = t.investigate(rank, fault)
	case errors.Is(err, engine.ErrDrained), errors.Is(err, engine.ErrRefused), errors.Is(err, engine.ErrPeerClosed):
		fault = t.investigate(rank, desertion(rank, t.current))
	default:
		fault.Cause, fault.Detail = Unreachable, fmt.Sprintf("rank %d cannot reach rank %d: %v", t.rank, rank, innermost(err))
	}
	t.raise(fault, true)
	return t.report()
}

func innermost(err error) error {
	if failure, ok := errors.AsType[*engine.OpError](err); ok {
		return failure.Err
	}
	return err
}

// investigate looks for a better account than presumed of why a living rank is not in this call.
func (t *Team) investigate(rank int, presumed *Fault) *Fault {
	mine, theirs := t.enquireBriefly(rank)
	if fault := t.bereavement(presumed.from); fault != nil {
		return fault
	}
	if theirs == nil {
		// It has freed the team. If a fault made it do so, the notice came first and is being handled.
		select {
		case <-t.faulted:
		case <-time.After(noticePatience):
		}
	} else if detail := differences(t.rank, mine, rank, theirs.history, t.typeNamesOf(rank), false); detail != "" {
		return &Fault{Cause: Mismatch, Detail: detail}
	}
	return presumed
}

// A faultNotice travels on the control channel.
//
//	| context 8 | from 8 | rank 4 | cause 1 | detail |
type faultNotice struct {
	context uint64
	fault   Fault
}

const faultNoticeHeader = 21

func (n faultNotice) encode() []byte {
	b := binary.LittleEndian.AppendUint64(nil, n.context)
	b = binary.LittleEndian.AppendUint64(b, n.fault.from)
	b = binary.LittleEndian.AppendUint32(b, uint32(n.fault.Rank))
	return append(append(b, byte(n.fault.Cause)), n.fault.Detail...)
}

func decodeFaultNotice(b []byte) (n faultNotice, ok bool) {
	if len(b) < faultNoticeHeader || Cause(b[20]) >= Closed {
		return n, false
	}
	n.context = binary.LittleEndian.Uint64(b)
	n.fault = Fault{from: binary.LittleEndian.Uint64(b[8:]), Cause: Cause(b[20]), Detail: string(b[faultNoticeHeader:])}
	n.fault.Rank = int(binary.LittleEndian.Uint32(b[16:]))
	return n, true
}

func (h *Hub) onFault(m engine.ActiveMessage) {
	if n, ok := decodeFaultNotice(m.Payload); ok {
		if t := h.team(n.context); t != nil {
			t.raise(&n.fault, false)
		} else {
			h.forget(n.context) // after a fault, histories prove nothing
		}
	}
}
