// Package progress decides who polls a worker's transports, and how a goroutine waits.
//
// Go's scheduler is too slow for the path of a message, so a goroutine that blocks polls the
// transports itself, unless another is at it. When none is, a background goroutine does.
//
// A [Driver] is also the worker's one lock. Its methods are called with the lock held, unless they say
// otherwise. Those whose names end in Unlocking let go of it for a while, and hold it again when they return.
package progress

import (
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/internal/spin"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Driver polls the transports of one worker.
type Driver struct {
	spin.Mutex

	// Events wakes those who wait for a condition and not for one operation.
	Events WaitList
	// Handlers counts those that are set. The background looks in more often while there is one.
	Handlers int

	policy     Policy
	firstLook  time.Duration // the background's shortest interval between looks
	hooks      Hooks
	bell       *uct.Bell
	closed     bool
	interfaces []*polled
	// likeliest is the interface that last had work.
	likeliest *polled
	backlog   []Backlogged
	deferred  []func()
	tasks     list.List[Task] // those that are suspended

	// spinning says that a caller polls now.
	spinning bool
	// turns counts callers' turns at that, which tells the background to keep out.
	turns uint64
	// vainPolls counts the latest polls in a row, by callers that do not block, that found nothing.
	vainPolls int
	// woke says that a goroutine was made ready, which a spinner would starve.
	woke bool
	// These belong to the spinner.
	yielder spin.Yielder
	slice   spin.TimeSlice
	holding holdAllowance

	// sleepers holds the parked callers, and standby those of them that have not had a turn yet.
	sleepers, standby list.List[waiter]
	parked            int
	// lastParked is when a caller last woke from a sleep.
	lastParked   time.Duration
	spareWaiters list.Stack[waiter]

	asleep         bool   // the background is on the bell
	handedOver     bool   // the background is to take over at once
	seen           uint64 // turns, at its last look
	signal         chan struct{}
	backgroundDone chan struct{}
	// dozing says that the background's next look is more than firstLook away, and expectsWork
	// that it should not be. It uses both without the lock: each side stores one and then loads the other.
	dozing, expectsWork atomic.Bool
}

// A Policy says what a blocked goroutine does between polls, before it sleeps. Package ucp describes each.
type Policy uint8

// The policies.
const (
	Spin Policy = iota
	YieldCore
	SleepEarly
	YieldGoroutine
)

// Hooks are called with the lock held.
type Hooks struct {
	// BeforeLook comes each time that the background, while it stands aside, is about to wait for its next look.
	BeforeLook func()
	// BeforeSleep comes once every transport is armed.
	BeforeSleep func()
	// OnVainWait hears of a wait that its context has ended, on that wait's goroutine.
	OnVainWait func(Wait)
}

type polled struct {
	uct.Interface
	// pollsCheaply says that several polls in a row hold up no other transport.
	pollsCheaply bool
}

// A Backlogged has output that its transport would not take.
type Backlogged interface {
	// Retry reports whether anything moved. If some is left, it calls [Driver.AddBacklog] again.
	Retry() bool
}

var epoch = time.Now()

// Now reads the monotonic clock.
func Now() time.Duration { return time.Since(epoch) }

// Start begins to poll these interfaces, which ring this bell. It is called without the lock.
// sharers is how many workers take turns on each core, or 0. Together they look in as often as one would alone.
func (d *Driver) Start(interfaces []uct.Interface, bell *uct.Bell, policy Policy, sharers int, hooks Hooks) {
	d.firstLook = min(time.Duration(max(sharers, 1))*lookInterval, longestLookInterval)
	for _, i := range interfaces {
		d.interfaces = append(d.interfaces, &polled{i, i.Attributes().Latency < time.Microsecond})
	}
	d.bell, d.policy, d.hooks = bell, policy, hooks
	d.signal, d.backgroundDone = make(chan struct{}, 1), make(chan struct{})
	go d.background()
}

// Closed reports that Close has been called.
func (d *Driver) Closed() bool { return d.closed }

// Close tells the background to end. No timer starts after it.
func (d *Driver) Close() {
	d.closed = true
	d.detachAll()
	d.HandOver()
}

// JoinUnlocking follows Close. Once it returns, nothing polls the interfaces any more.
func (d *Driver) JoinUnlocking() {
	d.Unlock()
	<-d.backgroundDone
	d.Lock()
	d.interfaces, d.backlog, d.deferred, d.likeliest = nil, nil, nil, nil
}

// Progress polls once, and returns 0 if it found nothing to do.
func (d *Driver) Progress() int {
	work := 0
	if len(d.backlog) > 0 {
		work = d.PushBacklog()
	}
	for _, i := range d.interfaces {
		if found := i.Progress(); found > 0 {
			work += found
			d.likeliest = i
		}
	}
	for ; len(d.deferred) > 0; work++ {
		f := d.deferred[0]
		d.deferred = d.deferred[1:]
		f()
	}
	return work
}

// Defer runs a step that may end an endpoint at the end of a poll, where no lane or message is half changed.
func (d *Driver) Defer(f func()) {
	d.deferred = append(d.deferred, f)
	d.WakeBackground()
}

// AddBacklog has b retried at the next poll.
func (d *Driver) AddBacklog(b Backlogged) { d.backlog = append(d.backlog, b) }

// HasBacklog reports whether some output waits for its transport.
func (d *Driver) HasBacklog() bool { return len(d.backlog) > 0 }

// PushBacklog retries all output, and returns how much of it moved.
func (d *Driver) PushBacklog() (moved int) {
	waiting := len(d.backlog)
	for i := range waiting {
		if d.backlog[i].Retry() {
			moved++
		}
	}
	d.backlog = d.backlog[:copy(d.backlog, d.backlog[waiting:])]
	return moved
}

// PollUnlocking is one turn of a caller that does not block. It reports whether it found anything to do.
func (d *Driver) PollUnlocking() bool {
	d.takeTurn()
	var worked bool
	if c := d.narrowTo(d.turns); c != nil {
		worked = c.Progress() > 0
	} else {
		worked = d.Progress() > 0
	}
	if !d.tasks.Empty() {
		if brief := d.detachNeglected(); brief != nil {
			d.resumeUnlocking(brief)
		}
	}
	if d.vainPolls++; worked {
		d.vainPolls = 0
	}
	if d.woke || d.vainPolls == pollsPerPause || d.slice.Due() {
		d.stepAsideUnlocking()
	} else if !worked {
		d.yieldUnlocking()
	}
	return worked
}

// stepAsideUnlocking is for a caller that polls in a loop, and may be in the way of the goroutine or the peer that it waits for.
func (d *Driver) stepAsideUnlocking() {
	vain := d.vainPolls == pollsPerPause
	d.woke, d.vainPolls = false, 0
	if d.letWokenRunUnlocking(); vain {
		d.Unlock()
		cpu.Yield()
		d.Lock()
	}
}

func (d *Driver) takeTurn() {
	d.turns++
	d.WakeBackground()
}

// Turns counts the callers' turns at polling.
func (d *Driver) Turns() uint64 { return d.turns }

// AddTurns counts waits that a caller has ended by itself.
func (d *Driver) AddTurns(turns uint64) { d.turns += turns }

// Spinning reports whether a caller polls now.
func (d *Driver) Spinning() bool { return d.spinning }

// Parked counts the callers that sleep.
func (d *Driver) Parked() int { return d.parked }

// Asleep reports whether the background waits for the bell.
func (d *Driver) Asleep() bool { return d.asleep }

// NoteWoken must follow whatever makes a goroutine ready, so that a spinner lets it run.
func (d *Driver) NoteWoken() { d.woke = true }
