package ucttest

import (
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// sendAsleep sends from a worker that has a goroutine to itself.
func (e *end) sendAsleep(m message) bool {
	sent, taken := 0, false
	return e.node.sleepUntil("room to send", func() bool { taken = taken || e.try(m, &sent); return taken }) &&
		e.node.sleepUntil("room to flush", func() bool { return e.Flush() == nil })
}

func (e *end) receiveAsleep(count int) bool {
	return e.node.sleepUntil("a message", func() bool { return len(e.received) >= count })
}

// apart gives each of two workers its own goroutine. The first to finish keeps
// driving, since the other may need its acknowledgements.
func apart(a *node, inA func(), b *node, inB func()) {
	var working, running sync.WaitGroup
	working.Add(2)
	finished := make(chan struct{})
	for n, work := range map[*node]func(){a: inA, b: inB} {
		running.Go(func() {
			work()
			working.Done()
			n.sleepUntil("the end", func() bool {
				select {
				case <-finished:
					return true
				default:
					return false
				}
			})
		})
	}
	working.Wait()
	close(finished)
	a.bell.Ring()
	b.bell.Ring()
	running.Wait()
}

func noWakeUpIsLost(w *world) {
	const rounds = 1500
	x, y := w.joinTwo()
	// The race detector checks that a send happens before its delivery.
	turns := 0
	apart(x.node, func() {
		for i := 0; i < rounds && x.sendAsleep(sample(i, 8)) && x.receiveAsleep(i+1); i++ {
			turns++
		}
	}, y.node, func() {
		for i := 0; i < rounds && y.receiveAsleep(i+1); i++ {
			turns++
			y.sendAsleep(sample(i, 8))
		}
	})
	assert.Equal(w, 2*rounds, turns)
}

func roomWakesASender(w *world) {
	x, y := w.joinTwo()
	for _, size := range []int{x.node.Attributes().MaxCopy, 1 << 20} {
		messages, sent := x.fill(size)
		last := messages[len(messages)-1]
		more := len(messages)
		for i := range 4 << 20 / size {
			messages = append(messages, sample(i, size))
		}
		apart(x.node, func() {
			taken := false
			ok := x.node.sleepUntil("room", func() bool { taken = taken || x.try(last, &sent); return taken })
			for _, m := range messages[more:] {
				ok = ok && x.sendAsleep(m)
			}
		}, y.node, func() {
			time.Sleep(5 * time.Millisecond) // so that the sender is likely asleep
			y.receiveAsleep(len(messages))
		})
		y.receive(messages...)
	}
}

func connectionAndFailureWakeASleeper(w *world) {
	a, b := w.openTwo()
	x, far := w.begin(a, b, 0)
	apart(a, func() {
		a.sleepUntil("the connection", func() bool { return x.connected })
		x.receiveAsleep(1)
		time.Sleep(5 * time.Millisecond)
		x.close()
	}, b, func() {
		if b.sleepUntil("the connection", func() bool { return far() != nil && far().connected }) {
			far().sendAsleep(sample(0, 0))
			b.sleepUntil("the failure", func() bool { return far().failure != nil })
			assert.ErrorIs(w, far().failure, uct.ErrClosed)
		}
	})
	w.until("a quiet moment, in which the survivor may sleep", func() bool { return b.progress() == 0 && b.Arm() })
}
