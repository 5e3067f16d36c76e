package ucp

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A workerLock is a mutex whose holder can see that it is wanted, so a spinning
// holder need not unlock between polls, and yet starves nobody. Unlock is a bare
// store, half the cost of a call. The price is that it wakes nobody: the first
// contender polls, and only the others park.
type workerLock struct {
	held       atomic.Int64
	contenders atomic.Int32
	queue      sync.Mutex
}

func (l *workerLock) TryLock() bool { return l.held.CompareAndSwap(0, 1) }

func (l *workerLock) Lock() {
	if !l.held.CompareAndSwap(0, 1) {
		l.contend()
	}
}

func (l *workerLock) Unlock() { cpu.StoreRelease(&l.held, 0) }

// lockPatience is how many pauses it takes for a goroutine that is running to get to the lock.
const lockPatience = 64

func (l *workerLock) contend() {
	l.contenders.Add(1)
	l.queue.Lock()
	for tries := 0; l.held.Load() != 0 || !l.TryLock(); tries++ {
		switch {
		case tries < lockPatience:
			cpu.Pause()
		case tries < 16*lockPatience:
			// The holder may lack a core, or a thread.
			cpu.Yield()
			runtime.Gosched()
		default:
			time.Sleep(time.Microsecond)
		}
	}
	l.contenders.Add(-1)
	l.queue.Unlock()
}

func (l *workerLock) wanted() bool { return l.contenders.Load() > 0 }

// share lets a contender go first.
func (l *workerLock) share() {
	l.Unlock()
	for tries := 0; l.wanted() && l.held.Load() == 0; tries++ {
		if tries == lockPatience {
			cpu.Yield()
			runtime.Gosched()
			break
		}
		cpu.Pause()
	}
	l.Lock()
}

// A lockedTimer runs a function under the worker's lock, unless it is stopped first.
type lockedTimer struct{ pending *time.Timer }

// start does nothing if the timer is running already.
func (t *lockedTimer) start(w *Worker, after time.Duration, fire func()) {
	if t.pending != nil || w.closed {
		return
	}
	var timer *time.Timer
	timer = time.AfterFunc(after, func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		if t.pending == timer {
			t.pending = nil
			fire()
		}
	})
	t.pending = timer
}

func (t *lockedTimer) stop() {
	if t.pending != nil {
		t.pending.Stop()
		t.pending = nil
	}
}
