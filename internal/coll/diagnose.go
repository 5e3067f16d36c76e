package coll

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/coll/history"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Ranks that disagree may all just wait, so that no hash is ever compared. A rank
// that has waited for a while therefore asks the one it waits for what that has called.
const (
	firstQuery  = 250 * time.Millisecond
	queryPeriod = time.Second
	// queryTimeout bounds the wait for a reply that would only improve an error's text.
	queryTimeout = time.Second
	// noticeTimeout bounds the wait for a fault notice that may be on its way.
	noticeTimeout = 100 * time.Millisecond
)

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
		case <-time.After(queryTimeout):
			t.raise(&Fault{Cause: Revoked}, true)
		}
		return t.report()
	case errors.Is(err, ErrDied):
		fault.Cause, fault.Rank, fault.Detail = Failed, rank, fmt.Sprintf("rank %d has failed: %v", rank, innermost(err))
	case errors.Is(err, engine.ErrType), errors.Is(err, engine.ErrTruncated):
		fault.Cause, fault.Detail = Mismatch, fmt.Sprintf("rank %d called %v, but rank %d made another call", t.rank, t.call.Signature, rank)
		fault = t.investigate(rank, fault)
	case errors.Is(err, engine.ErrDrained), errors.Is(err, engine.ErrRefused), errors.Is(err, engine.ErrPeerClosed):
		fault = t.investigate(rank, finalizedFault(rank, t.current))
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
	mine, theirs := t.queryHistoryBriefly(rank)
	if fault := t.deathFault(presumed.from); fault != nil {
		return fault
	}
	if theirs == nil {
		// It has freed the team. If a fault made it do so, the notice came first and is being handled.
		select {
		case <-t.faulted:
		case <-time.After(noticeTimeout):
		}
	} else if detail := history.Differences(t.rank, mine, rank, theirs.History, t.typeNamesOf(rank), false); detail != "" {
		return &Fault{Cause: Mismatch, Detail: detail}
	}
	return presumed
}

// onSlow runs in the call that has the turn, under the worker's lock.
func (t *Team) onSlow() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slowCall, t.slowWait = true, true
	if t.queried == None {
		if t.queryTimer == nil {
			t.queryTimer = time.AfterFunc(firstQuery, t.queryAwaited)
		}
		t.queryTimer.Reset(firstQuery)
	}
	t.queried = t.awaited
}

func (t *Team) stopQueries() {
	t.queried = None
	t.queryTimer.Stop()
}

func (t *Team) queryAwaited() {
	t.mu.Lock()
	rank := t.queried
	if rank != None {
		t.queryTimer.Reset(queryPeriod)
	}
	t.mu.Unlock()
	if rank == None {
		return
	}
	mine, theirs := t.queryHistoryBriefly(rank)
	if theirs == nil || len(mine) == 0 {
		return
	}
	call := mine[len(mine)-1]
	_, begun := theirs.Find(call.Number)
	detail, death := history.Differences(t.rank, mine, rank, theirs.History, t.typeNamesOf(rank), false), t.deathFault(call.Number)
	finalized := !begun && theirs.Final
	switch {
	case death != nil && (detail != "" || finalized || !begun && synchronizes[call.Kind]):
		// The dead rank cannot have finished the call, and the one asked may never begin it.
		t.raise(death, true)
	case detail != "":
		t.raise(&Fault{Cause: Mismatch, Detail: detail}, true)
	case finalized:
		t.raise(finalizedFault(rank, call.Number), true)
	}
}

// queryHistory returns this rank's history up to the current call, and another's. That is nil if there is no reply.
func (t *Team) queryHistory(ctx context.Context, rank int) (mine history.History[Kind], theirs *history.Reply[Kind]) {
	t.mu.Lock()
	query := history.Query{Context: t.context, Number: t.current}
	mine = slices.Clone(t.history.UpTo(query.Number))
	t.mu.Unlock()
	if ep, err := t.endpoint(rank); err == nil {
		theirs = history.DecodeReply[Kind](t.hub.AskHistory(ctx, ep, query.Encode()))
	}
	return mine, theirs
}

func (t *Team) queryHistoryBriefly(rank int) (history.History[Kind], *history.Reply[Kind]) {
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	return t.queryHistory(ctx, rank)
}

// typeNamesOf returns a function that names a member's types, and waits briefly for it if need be.
func (t *Team) typeNamesOf(rank int) func(elem.Type) string {
	return func(kind elem.Type) string {
		ep, err := t.endpoint(rank)
		if err != nil {
			return kind.String()
		}
		ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
		defer cancel()
		return t.hub.AskTypeName(ctx, ep, kind)
	}
}

func (h *Hub) onHistoryQuery(b []byte) (reply []byte) {
	query, ok := history.DecodeQuery(b)
	t := h.teamOrRetired(query.Context)
	if !ok || t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.fault != nil && t.fault.Cause != Mismatch {
		return nil // after such a fault, histories may differ for good reason
	}
	final := t.fault == nil && (t.closed || h.leaving.Load())
	return history.Reply[Kind]{History: t.history.Recall(query.Number, NeighborAlltoallv), Final: final}.Encode()
}

// Unconfirmed reports whether [Hub.Confirm] has anything to check.
func (h *Hub) Unconfirmed() bool {
	return slices.ContainsFunc(h.teamsAndRetired(), (*Team).unconfirmed)
}

// unconfirmed says that the team's last call could succeed here although other ranks made another.
func (t *Team) unconfirmed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unreported || t.fault == nil && len(t.history) > 0 && t.members.size > 1 && !synchronizes[t.history[len(t.history)-1].Kind]
}

// Confirm describes a mismatch that no call has reported, or returns "". Every rank
// must have made its last call, and stay until the others have confirmed.
func (h *Hub) Confirm(ctx context.Context) string {
	for _, t := range h.teamsAndRetired() {
		if !t.unconfirmed() {
			continue
		}
		if fault := t.Fault(); fault != nil {
			return fault.Detail
		}
		// If any two ranks differ, then two neighbours do.
		neighbour := t.all.ahead(1)
		mine, theirs := t.queryHistory(ctx, neighbour)
		if theirs == nil {
			continue
		}
		if detail := history.Differences(t.rank, mine, neighbour, theirs.History, t.typeNamesOf(neighbour), true); detail != "" && t.deathFault(0) == nil {
			return detail
		}
	}
	return ""
}
