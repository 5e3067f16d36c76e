package coll

import "github.com/gorun-mpi/gorun/internal/spin"

// A wait on the board goes through three stages: bare looks at memory, looks between polls of the worker, and sleep.

func (t *Team) beginWait() {
	if t.board.unseen++; t.board.slice.Due() {
		spin.Renew()
	}
}

// spinUntil returns once ready holds or the wait turns slow. It watches no peer: that would take a connection to each.
func (t *Team) spinUntil(rank int, ready func() bool) {
	unseen := t.board.unseen
	t.drowsy, t.awaited, t.board.unseen = false, rank, 0
	t.check(rank, t.channel.Await(t.ctx, nil, unseen, func() bool { return ready() || t.drowsy }))
}

// declareSleep comes before sleepUntil, and names the step or the entry. A writer
// posts and then looks for sleepers; this rank declares itself and then looks for posts.
func (t *Team) declareSleep(awaited uint64) (withdraw func()) {
	l := &t.board.layout
	l.asleepIn[t.rank].Store(awaited)
	l.sleepers.Add(1)
	return func() {
		l.asleepIn[t.rank].Store(0)
		l.sleepers.Add(-1)
	}
}

// sleepUntil returns once ready holds, or the call has failed.
func (t *Team) sleepUntil(rank int, ready func() bool) {
	t.awaited = rank
	t.check(rank, t.channel.Await(t.ctx, t.peer(rank), 0, func() bool { return t.err != nil || ready() }))
}

func (t *Team) nudgeSleepers(awaited uint64) {
	l := &t.board.layout
	for rank := range l.asleepIn {
		if word := &l.asleepIn[rank]; word.Load() == awaited && word.CompareAndSwap(awaited, 0) {
			if ep, err := t.endpoint(rank); err == nil {
				ep.WakeUp()
			}
		}
	}
}
