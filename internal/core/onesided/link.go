package onesided

import (
	"cmp"
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A link carries this rank's actions to the owner of a part, in batches. The owner performs them in order, and answers
// those that have results or ask for it. The owner's credit bounds the batches on their way, and maxUnanswered the answers.
type link struct {
	comm     *core.Comm
	rank     int
	endpoint *engine.Endpoint

	mu   sync.Mutex // guards what follows, also while it waits for the owner
	open *batch     // nil if nothing waits to be sent
	// unanswered are oldest first. answered counts those that came before them.
	unanswered []*batch
	answered   uint64
	// unconfirmed says that the last batch did not ask for an answer.
	unconfirmed bool
	// failure is that of the last answer that had one, and failedAt that answer's number, counted from 1.
	failure  error
	failedAt uint64
	shapes   shapes
	lastSlot int
}

const maxUnanswered = 64

type batch struct {
	records []byte
	// results say where the bytes of the answer belong, of which there are resultSize.
	results    []datatype.Cursor
	resultSize int
	answer     []byte
	request    *engine.Request // receives the answer
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) recycle() {
	if cap(b.records) <= 2*batchSize { // a long datatype may have grown it
		clear(b.results)
		*b = batch{records: b.records[:0], results: b.results[:0], answer: b.answer}
		batches.Put(b)
	}
}

func (l *link) openLocked() *batch {
	if l.open == nil {
		l.open, _ = batches.Get().(*batch)
		l.open.records = append(l.open.records, 0)
	}
	return l.open
}

// add appends an action, in as many pieces as it takes.
func (l *link) add(a *action, operand, result *datatype.Cursor) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	slot := 0
	if a.shape != nil {
		slot = l.slotLocked(a.shape)
	}
	for left := a.size; left > 0; {
		b := l.openLocked()
		room := batchSize - headerSize - shapeSize - len(a.expected) - max(len(b.records), b.resultSize)
		if a.size = left; left > room {
			a.size = room - room%a.grain()
		}
		if a.size <= 0 {
			if err := l.sendLocked(false); err != nil {
				return err
			}
			continue
		}
		b.add(a, slot, operand, result)
		if left -= a.size; a.shape == nil {
			a.address += a.size
		} else {
			a.skip += a.size
		}
	}
	return nil
}

func (b *batch) add(a *action, slot int, operand, result *datatype.Cursor) {
	b.records = a.appendHeader(b.records, slot)
	if at := len(b.records); a.hasOperand() {
		b.records = slices.Grow(b.records, a.size)[:at+a.size]
		operand.Pack(b.records[at:])
	}
	if a.hasResult() {
		piece := *result
		piece.Limit(a.size)
		result.Advance(a.size)
		b.results, b.resultSize = append(b.results, piece), b.resultSize+a.size
	}
}

// slotLocked returns the slot in which the owner will have a shape, and defines one if need be.
func (l *link) slotLocked(shape *typemap.Type) int {
	if slot := slices.Index(l.shapes[:], shape); slot > 0 {
		return slot
	}
	l.lastSlot = l.lastSlot%(slots-1) + 1
	l.shapes[l.lastSlot] = shape
	b := l.openLocked()
	b.records = appendDefinition(b.records, l.lastSlot, shape)
	return l.lastSlot
}

// sendLocked sends the open batch, or an empty one. It asks for an answer if that has results, or is to be confirmed.
func (l *link) sendLocked(confirm bool) error {
	b, channel := l.openLocked(), l.comm.Channel()
	l.open, l.unconfirmed = nil, !confirm && b.resultSize == 0
	if l.unconfirmed {
		defer b.recycle()
	} else {
		size := 1 + max(b.resultSize, longestComplaint)
		b.records[0], b.answer = 1, slices.Grow(b.answer[:0], size)[:size]
		b.request = channel.Irecv(l.endpoint, core.Wanted(l.rank, answerTag, elem.Byte, size), b.answer)
		l.unanswered = append(l.unanswered, b)
	}
	// Whatever fails the send for good also fails the receive.
	err := channel.SendActive(forever, l.endpoint, int32(l.comm.Rank()), batchID, b.records)
	if len(l.unanswered) > maxUnanswered {
		err = cmp.Or(err, l.awaitLocked(l.answered+1))
	}
	return err
}

// push sends what waits. It makes sure that an answer will show the completion that is asked for.
func (l *link) push(how Completion) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open == nil && (how == AtOrigin || !l.unconfirmed) {
		return nil
	}
	return l.sendLocked(how == AtTarget)
}

// pushFetches sends what waits, and returns the receive and the number of the last answer. The receive is nil if that has been taken.
func (l *link) pushFetches() (last *engine.Request, serial uint64, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open != nil {
		err = l.sendLocked(false)
	}
	if n := len(l.unanswered); n > 0 {
		last = l.unanswered[n-1].request
	}
	return last, l.answered + uint64(len(l.unanswered)), err
}

// awaitAll takes every answer that has been asked for, and reports whether there was any.
func (l *link) awaitAll() (some bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := uint64(len(l.unanswered))
	return n > 0, l.awaitLocked(l.answered + n)
}

// awaitSerial takes the answers up to this one. It fails too if another call has taken that, and it or a later one was a failure.
func (l *link) awaitSerial(serial uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.failedAt >= serial {
		return l.failure
	}
	return l.awaitLocked(serial)
}

func (l *link) awaitLocked(serial uint64) (first error) {
	for l.answered < serial {
		b := l.unanswered[0]
		err := l.take(b)
		l.unanswered = slices.Delete(l.unanswered, 0, 1)
		if l.answered++; err != nil {
			first, l.failure, l.failedAt = cmp.Or(first, err), err, l.answered
		}
		b.recycle()
	}
	return first
}

// take waits for a batch's answer, and hands its results out.
func (l *link) take(b *batch) error {
	status, err := b.request.Wait(forever)
	if err != nil {
		core.MarkReturned(err)
		return err
	}
	if status.Count == 0 {
		return l.comm.Fail(core.Other, "an access", "its target sent an empty answer")
	}
	answer := b.answer[1:status.Count]
	switch outcome(b.answer[0]) {
	case done:
		for i := range b.results {
			answer = answer[b.results[i].Unpack(answer):]
		}
		return nil
	case outOfRange:
		return fail(ErrRange, "%s", answer)
	case rankFailed:
		return l.comm.Fail(core.RankFailed, "an access", string(answer))
	default:
		return l.comm.Fail(core.Other, "an access", string(answer))
	}
}
