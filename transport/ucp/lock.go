package ucp

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A workerLock is a mutex whose holder can see that it is wanted. So a spinning
// holder need not unlock between polls, and yet starves nobody.
type workerLock struct {
	sync.Mutex
	contenders atomic.Int32
}

func (l *workerLock) Lock() {
	if !l.TryLock() {
		l.contend()
	}
}

func (l *workerLock) contend() {
	l.contenders.Add(1)
	l.Mutex.Lock()
	l.contenders.Add(-1)
}

func (l *workerLock) wanted() bool { return l.contenders.Load() > 0 }

// share lets a contender go first.
func (l *workerLock) share() {
	const patience = 64 // pauses; a contender that takes longer is parked, and needs a thread
	l.Unlock()
	for i := 0; l.wanted(); i++ {
		if i == patience {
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
