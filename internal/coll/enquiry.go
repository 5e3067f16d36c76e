package coll

import (
	"context"
	"encoding/binary"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// Ranks that disagree may all just wait, so that no hash is ever compared. A rank
// that has waited for a while therefore asks the one it waits for what that has called.
const (
	firstEnquiry  = 250 * time.Millisecond
	enquiryPeriod = time.Second
	// enquiryPatience bounds the wait for an answer that would only improve an error's text.
	enquiryPatience = time.Second
	noticePatience  = 100 * time.Millisecond
)

// onSlow runs in the call that has the turn, under the worker's lock.
func (t *Team) onSlow() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slowCall, t.slowWait = true, true
	if t.suspect == None {
		if t.enquiry == nil {
			t.enquiry = time.AfterFunc(firstEnquiry, t.enquireOfSuspect)
		}
		t.enquiry.Reset(firstEnquiry)
	}
	t.suspect = t.awaited
}

func (t *Team) stopEnquiring() {
	t.suspect = None
	t.enquiry.Stop()
}

func (t *Team) enquireOfSuspect() {
	t.mu.Lock()
	suspect := t.suspect
	if suspect != None {
		t.enquiry.Reset(enquiryPeriod)
	}
	t.mu.Unlock()
	if suspect == None {
		return
	}
	mine, theirs := t.enquireBriefly(suspect)
	if theirs == nil || len(mine) == 0 {
		return
	}
	call := mine[len(mine)-1]
	_, begun := theirs.find(call.number)
	detail, bereavement := differences(t.rank, mine, suspect, theirs.history, t.typeNamesOf(suspect), false), t.bereavement(call.number)
	deserted := !begun && theirs.final
	switch {
	case bereavement != nil && (detail != "" || deserted || !begun && synchronizes[call.Kind]):
		// The dead rank cannot have finished the call, and the suspect may never begin it.
		t.raise(bereavement, true)
	case detail != "":
		t.raise(&Fault{Cause: Mismatch, Detail: detail}, true)
	case deserted:
		t.raise(desertion(suspect, call.number), true)
	}
}

func (t *Team) enquireBriefly(rank int) (mine history, theirs *testimony) {
	ctx, cancel := context.WithTimeout(context.Background(), enquiryPatience)
	defer cancel()
	return t.enquire(ctx, rank)
}

// enquire returns this rank's history up to the current call, and another's. That is nil if there is no answer.
func (t *Team) enquire(ctx context.Context, rank int) (mine history, theirs *testimony) {
	t.mu.Lock()
	number := t.current
	mine = slices.Clone(t.history.upTo(number))
	t.mu.Unlock()
	if ep, err := t.endpoint(rank); err == nil {
		theirs = t.hub.ask(ctx, ep, enquiry{context: t.context, number: number})
	}
	return mine, theirs
}

// An enquiry asks for a team's history up to a call. The answer has the token
// alone if the team is gone or broken, and otherwise a testimony.
//
//	enquiry: | token 8 | context 8 | number 8 |
//	answer:  | token 8 | final 1 | record ...
type enquiry struct{ token, context, number uint64 }

func (e enquiry) encode() []byte {
	le := binary.LittleEndian
	return le.AppendUint64(le.AppendUint64(le.AppendUint64(nil, e.token), e.context), e.number)
}

func decodeEnquiry(b []byte) (enquiry, bool) {
	if len(b) != 24 {
		return enquiry{}, false
	}
	le := binary.LittleEndian
	return enquiry{le.Uint64(b), le.Uint64(b[8:]), le.Uint64(b[16:])}, true
}

// A testimony is what another rank says that it has called.
type testimony struct {
	history
	final bool // it will start no more calls
}

func (h *Hub) ask(ctx context.Context, ep *engine.Endpoint, e enquiry) *testimony {
	answer := make(chan *testimony, 1)
	h.mu.Lock()
	h.lastToken++
	e.token = h.lastToken
	h.enquiries[e.token] = answer
	h.mu.Unlock()
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		delete(h.enquiries, e.token)
	}()

	if h.control.SendActive(ctx, ep, 0, enquiryHandler, e.encode()) != nil {
		return nil
	}
	gone := h.watchPeer(ep)
	defer gone.Cancel()
	select {
	case theirs := <-answer:
		return theirs
	case <-gone.Done():
	case <-ctx.Done():
	}
	return nil
}

// watchPeer returns a receive for which nothing is ever sent, so it ends when the peer or this worker does.
func (h *Hub) watchPeer(ep *engine.Endpoint) *engine.Request {
	return h.control.Irecv(ep, engine.Envelope{}, nil)
}

func (h *Hub) onEnquiry(m engine.ActiveMessage) {
	e, ok := decodeEnquiry(m.Payload)
	if !ok {
		return
	}
	answer := binary.LittleEndian.AppendUint64(nil, e.token)
	if t := h.witness(e.context); t != nil {
		t.mu.Lock()
		// After any other fault, histories may differ for good reason.
		if t.fault == nil || t.fault.Cause == Mismatch {
			final := t.fault == nil && (t.closed || h.leaving.Load())
			answer = appendRecords(append(answer, byteOf(final)), t.history.upTo(e.number))
		}
		t.mu.Unlock()
	}
	_, _, _ = h.control.IsendActive(m.From, 0, answerHandler, answer).Test()
}

func (h *Hub) onAnswer(m engine.ActiveMessage) {
	if len(m.Payload) < 8 {
		return
	}
	token := binary.LittleEndian.Uint64(m.Payload)
	var theirs *testimony
	if len(m.Payload) > 8 {
		theirs = &testimony{decodeRecords(m.Payload[9:]), m.Payload[8] != 0}
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if answer := h.enquiries[token]; answer != nil {
		delete(h.enquiries, token)
		answer <- theirs
	}
}

// Unconfirmed reports whether [Hub.Confirm] has anything to check.
func (h *Hub) Unconfirmed() bool { return slices.ContainsFunc(h.witnesses(), (*Team).unconfirmed) }

// unconfirmed says that the team's last call could succeed here although other ranks made another.
func (t *Team) unconfirmed() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.unreported || t.fault == nil && len(t.history) > 0 && t.members.size > 1 && !synchronizes[t.history[len(t.history)-1].Kind]
}

// Confirm describes a mismatch that no call has reported, or returns "". Every rank
// must have made its last call, and stay until the others have confirmed.
func (h *Hub) Confirm(ctx context.Context) string {
	for _, t := range h.witnesses() {
		if !t.unconfirmed() {
			continue
		}
		if fault := t.Fault(); fault != nil {
			return fault.Detail
		}
		// If any two ranks differ, then two neighbours do.
		neighbour := t.all.ahead(1)
		mine, theirs := t.enquire(ctx, neighbour)
		if theirs == nil {
			continue
		}
		if detail := differences(t.rank, mine, neighbour, theirs.history, t.typeNamesOf(neighbour), true); detail != "" && t.bereavement(0) == nil {
			return detail
		}
	}
	return ""
}
