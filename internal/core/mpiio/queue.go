package mpiio

import "sync/atomic"

// A queue lets work take turns, in the order in which it joined.
type queue struct{ last atomic.Pointer[chan struct{}] }

// A turn is a place in a queue. Its holder must wait for it, and then end it.
type turn struct {
	previous *chan struct{} // nil for the first
	over     chan struct{}
}

func (q *queue) join() turn {
	over := make(chan struct{})
	return turn{q.last.Swap(&over), over}
}

func (t turn) wait() {
	if t.previous != nil {
		<-*t.previous
	}
}

func (t turn) end() { close(t.over) }

// drain waits until all that has joined is over.
func (q *queue) drain() { turn{previous: q.last.Load()}.wait() }
