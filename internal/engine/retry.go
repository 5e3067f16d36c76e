package engine

import "time"

// A tryLog samples the calls that came to nothing: a wait that its context ended, a test or
// a probe that found nothing, a receive that was cancelled. A caller that retries those is
// as stuck as one that blocks. Reading a stack is dear, so only a few are described for each pulse.
type tryLog struct {
	Tries
	wanted int
}

const triesPerPulse = 16

// notePoll is inlined, so a polling caller pays a count and a test.
func (l *tryLog) notePoll(op *operation) {
	if l.Polls++; l.wanted > 0 {
		l.sample(op, 0)
	}
}

func (l *tryLog) noteWait(s subject) {
	if l.Waits++; l.wanted > 0 {
		l.sample(s.op, s.since)
	}
}

// sample takes the time at which the try began to wait, or 0 if it did not.
func (l *tryLog) sample(op *operation, since time.Duration) {
	if since == 0 {
		since = time.Since(epoch)
	}
	l.wanted--
	l.First = append(l.First, subject{op, since, callers()}.describe())
}

// TakeTries returns the tries since its last call.
func (w *Worker) TakeTries() Tries {
	w.mu.Lock()
	defer w.mu.Unlock()
	tries := w.driver.tries.Tries
	w.driver.tries = tryLog{wanted: triesPerPulse}
	return tries
}

// pollFor polls once for a pending request, and reports whether it is done.
func (w *Worker) pollFor(r *Request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.poll(); r.finished() {
		return true
	}
	w.driver.tries.notePoll(r.op)
	return false
}
