package engine

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/spin"
)

// driverState says who polls the transports. A goroutine that blocks does so
// itself, unless another is at it. When none is, the background goroutine does.
type driverState struct {
	// spinning says that a caller has the role now.
	spinning bool
	// turns counts callers' turns at the role, which tells the background to keep out.
	turns uint64
	// likeliest is the transport that last had work.
	likeliest *carrier
	// These belong to the spinner.
	yielder spin.Yielder
	slice   spin.Slice
	holding holdBudget
	// lastParked is when a caller last woke from a sleep.
	lastParked time.Duration
	// woke says that a goroutine was made ready, which a spinner would starve.
	woke bool
	// standby holds the parked callers that have not had a turn yet.
	standby list[waiter]
	// sleepers holds all who are parked.
	sleepers list[waiter]
	parked   int
	// selected holds the requests whose Done channel has been asked for.
	selected map[*operation]subject
	tries    tryLog
	// events wakes those who wait for a condition and not for one operation.
	events waitList

	asleep         bool   // the background is on the bell
	summoned       bool   // the background is to take over at once
	seen           uint64 // turns, at its last look
	summons        chan struct{}
	backgroundDone chan struct{}
	// dozing says that the background's next look is more than lookInterval away, and hurried
	// that it should not be. It uses both without the lock: each side stores one and then loads the other.
	dozing, hurried atomic.Bool
}

// progress polls once, and returns 0 if it found nothing to do.
func (w *Worker) progress() int {
	work := 0
	if len(w.backlog) > 0 {
		work = w.pushBacklog()
	}
	for _, c := range w.carriers {
		if found := c.Progress(); found > 0 {
			work += found
			w.driver.likeliest = c
		}
	}
	if len(w.chores) > 0 {
		work += w.doChores()
	}
	return work
}

func (w *Worker) addChore(chore func()) {
	w.chores = append(w.chores, chore)
	w.rouse()
}

func (w *Worker) doChores() int {
	done := 0
	for ; len(w.chores) > 0; done++ {
		chore := w.chores[0]
		w.chores = w.chores[1:]
		chore()
	}
	return done
}

// Progress polls the transports once, and reports whether it found anything to do.
// Nobody needs to call it: it only spares a polling caller the wait for the background.
func (w *Worker) Progress() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.poll()
}

// poll is one turn of a caller that does not block. It may let go of the lock.
func (w *Worker) poll() bool {
	d := &w.driver
	w.takeTurn()
	worked := w.progress() > 0
	// Such a caller is likely to be in a loop, in the way of the goroutine or the peer that it waits for.
	if d.woke || !worked && d.turns%pollsPerPause == 0 {
		d.woke = false
		w.mu.Unlock()
		runtime.Gosched()
		cpu.Yield()
		w.mu.Lock()
	} else if !worked {
		w.yieldAsTold()
	}
	return worked
}

func (w *Worker) takeTurn() {
	w.driver.turns++
	w.rouse()
}

// wait blocks until ready holds or ctx ends. Whatever makes ready true must wake
// the waiters of on. The operation, which may be nil, says what the wait is for.
// The lock is held at entry, at return and when ready is called.
func (w *Worker) wait(ctx context.Context, on *waitList, ready func() bool, op *operation) error {
	var since time.Duration
	var slow func()
	// The work of an external request is done by another goroutine, which has its own waits.
	if op != nil && (op.direction != external || op.request == nil) {
		slow = op.channel.config.OnSlow
	}
	for !ready() {
		result := displaced
		if !w.driver.spinning {
			result = w.spin(ctx, ready)
		}
		if result == satisfied {
			break
		}
		if slow != nil {
			slow()
		}
		if since == 0 {
			since = time.Since(epoch)
		}
		if result == interrupted && ctx.Err() == nil {
			w.letWokenRun()
			continue
		}
		if ready() {
			break
		}
		if !w.passRole() {
			w.summonBackground()
		}
		if err := w.parkFor(ctx, on, result == displaced, subject{op: op, since: since}); err != nil && !ready() {
			return err
		}
	}
	if !w.driver.standby.empty() {
		w.passRole()
	}
	return nil
}

// letWokenRun gives the P to the goroutines that are queued on it, without the lock.
func (w *Worker) letWokenRun() {
	w.mu.Unlock()
	// With one P, nothing else would see to the global queue.
	if w.config.Waiting == YieldGoroutine || runtime.GOMAXPROCS(0) == 1 {
		runtime.Gosched()
	} else {
		spin.Renew()
	}
	w.mu.Lock()
}

// passRole wakes a caller on standby if nobody is polling, and reports whether somebody will be.
func (w *Worker) passRole() bool {
	if w.driver.spinning {
		return true
	}
	next := w.driver.standby.first()
	if next != nil {
		w.wake(next)
	}
	return next != nil
}

type spinResult uint8

const (
	undecided spinResult = iota
	satisfied
	displaced   // another caller has the role
	interrupted // to let other goroutines run
	exhausted   // by idleness, or by the context
)

const (
	// narrowPolls is how often the likeliest transport is polled for each poll of them all.
	narrowPolls = 8
	// pollsPerPause is how often a caller that polls in vain lets other goroutines and threads run.
	pollsPerPause = 128
	// maxBusyPolls interrupts a wait that others' traffic keeps from ever being idle.
	maxBusyPolls = 4096
)

var epoch = time.Now()

func (w *Worker) spin(ctx context.Context, ready func() bool) (result spinResult) {
	d := &w.driver
	w.takeTurn()
	d.spinning, d.woke = true, false
	if d.slice.Due() {
		w.letWokenRun()
	}
	var idle idleness
	for busyPolls := 0; result == undecided; {
		// Staying on one transport notices its next message sooner, and touches less memory. Now
		// and then the others go first, or a steady flow of short waits would starve them.
		c, work := d.likeliest, 0
		narrow := c != nil && c.pollsCheaply && len(w.backlog)+len(w.chores) == 0 && (d.turns+uint64(idle.polls))%narrowPolls != 0
		keepsCore := w.keepsCore()
		if narrow {
			work = c.Progress()
			for polls := 1; work == 0 && keepsCore && polls < narrowPolls; polls++ {
				cpu.Pause()
				work = c.Progress()
			}
			if work > 0 && len(w.chores) == 0 && ready() {
				result = satisfied
				break
			}
		}
		if !narrow || keepsCore || work > 0 {
			work += w.progress()
		}
		switch {
		case ready():
			result = satisfied
		case d.woke || busyPolls == maxBusyPolls:
			result = interrupted
		case work > 0:
			idle = idleness{}
			if busyPolls++; busyPolls%16 == 0 && ctx.Err() != nil {
				result = exhausted
			}
		case !w.relax(ctx, &idle):
			result = exhausted
		}
		if result == undecided && w.mu.Wanted() {
			w.mu.Share()
		}
	}
	d.spinning = false
	return result
}
