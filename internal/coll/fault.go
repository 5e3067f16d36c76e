package coll

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"time"

	"github.com/gorun-mpi/gorun/transport/ucp"
)

// A Fault is why a team's calls fail. The rank that meets one tells the others,
// since they may be waiting for it.
type Fault struct {
	Cause  Cause
	Detail string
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
	// Unreachable means that no transport joins two ranks.
	Unreachable
	// Closed means that the team was closed here.
	Closed
)

func (f *Fault) revokes() bool { return f.Cause <= Mismatch }

// Revoke fails every call of the team, pending and later, on every rank.
func (t *Team) Revoke(detail string) { t.raise(&Fault{Cause: Revoked, Detail: detail}, true) }

// Fault returns the team's fault, or nil.
func (t *Team) Fault() *Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.fault
}

func (t *Team) cancelled(err error) *Fault {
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

// raise records a fault unless a graver one is known, and spreads it.
func (t *Team) raise(f *Fault, firstHand bool) {
	t.mu.Lock()
	old, members := t.fault, t.members
	if old != nil && (old.revokes() || !f.revokes() && old.from <= f.from) {
		t.mu.Unlock()
		return
	}
	t.fault, t.unreported = f, firstHand && f.Cause == Mismatch
	now := f.from <= t.current
	t.mu.Unlock()

	if old == nil {
		close(t.faulted)
	}
	if members != nil {
		t.spread(members, f, firstHand)
	}
	if f.revokes() {
		t.config.OnRevoke()
	}
	if now {
		t.channel.Revoke()
	}
}

// spread tells every rank first hand. Those pass it on to log n others, in case the first died midway.
func (t *Team) spread(m *Members, f *Fault, firstHand bool) {
	notice := faultNotice{t.context, *f}.encode()
	for steps := 1; steps < m.size; steps++ {
		if !firstHand && steps&(steps-1) != 0 {
			continue
		}
		if ep, err := m.endpoint(m.all.ahead(steps)); err == nil {
			// Test pushes out a send that a transport holds back.
			_, _, _ = t.hub.control.IsendActive(ep, 0, faultHandler, notice).Test()
		}
	}
}

// diagnose turns an error in dealing with a rank into the call's fault. The channel is revoked when it returns.
func (t *Team) diagnose(rank int, err error) *Fault {
	defer t.channel.Revoke()
	fault := &Fault{from: t.current}
	switch {
	case t.ctx.Err() != nil && errors.Is(err, t.ctx.Err()):
		return t.cancelled(t.ctx.Err())
	case errors.Is(err, ucp.ErrClosed):
		return &Fault{Cause: Closed}
	case errors.Is(err, ucp.ErrRevoked):
		// If it was the peer's channel, the peer's reason is on its way.
		select {
		case <-t.faulted:
		case <-time.After(enquiryPatience):
			t.raise(&Fault{Cause: Revoked}, true)
		}
		return t.report()
	case errors.Is(err, ucp.ErrType), errors.Is(err, ucp.ErrTruncated):
		detail := t.enquireBriefly(rank)
		if detail == "" {
			detail = fmt.Sprintf("rank %d called %v, but rank %d made another call", t.rank, t.call.Signature, rank)
		}
		return t.mismatch(detail)
	case errors.Is(err, ucp.ErrDrained), errors.Is(err, ucp.ErrRefused), errors.Is(err, ucp.ErrPeerClosed):
		if detail := t.enquireBriefly(rank); detail != "" {
			return t.mismatch(detail)
		}
		fault.Cause, fault.Detail = Finalized, fmt.Sprintf("rank %d has entered Finalize, or freed the communicator, without making this call", rank)
	case errors.Is(err, ucp.ErrUnreachable):
		fault.Cause, fault.Detail = Unreachable, fmt.Sprintf("rank %d cannot reach rank %d: %v", t.rank, rank, innermost(err))
	default:
		fault.Cause, fault.Detail = Failed, fmt.Sprintf("rank %d has failed: %v", rank, innermost(err))
	}
	t.raise(fault, true)
	return t.report()
}

func innermost(err error) error {
	if failure, ok := errors.AsType[*ucp.OpError](err); ok {
		return failure.Err
	}
	return err
}

func (t *Team) enquireBriefly(rank int) string {
	ctx, cancel := context.WithTimeout(context.Background(), enquiryPatience)
	defer cancel()
	return t.compare(ctx, rank, false)
}

// A faultNotice travels on the control channel.
//
//	| context 8 | from 8 | cause 1 | detail |
type faultNotice struct {
	context uint64
	fault   Fault
}

const faultNoticeHeader = 17

func (n faultNotice) encode() []byte {
	b := binary.LittleEndian.AppendUint64(nil, n.context)
	b = binary.LittleEndian.AppendUint64(b, n.fault.from)
	return append(append(b, byte(n.fault.Cause)), n.fault.Detail...)
}

func decodeFaultNotice(b []byte) (n faultNotice, ok bool) {
	if len(b) < faultNoticeHeader || Cause(b[16]) >= Closed {
		return n, false
	}
	n.context = binary.LittleEndian.Uint64(b)
	n.fault = Fault{from: binary.LittleEndian.Uint64(b[8:]), Cause: Cause(b[16]), Detail: string(b[faultNoticeHeader:])}
	return n, true
}

func (h *Hub) onFault(m ucp.ActiveMessage) {
	if n, ok := decodeFaultNotice(m.Payload); ok {
		if t := h.team(n.context); t != nil {
			t.raise(&n.fault, false)
		}
	}
}
