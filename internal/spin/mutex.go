package spin

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A Mutex lets its holder see that it is wanted, so a spinning holder need not unlock
// between polls, and yet starves nobody. Unlock is a bare store. The price is that it
// wakes nobody: the first contender polls, and only the others park.
type Mutex struct {
	held       atomic.Int64
	contenders atomic.Int32
	queue      sync.Mutex
}

// TryLock reports whether it took the lock.
func (l *Mutex) TryLock() bool { return l.held.CompareAndSwap(0, 1) }

// Lock takes the lock.
func (l *Mutex) Lock() {
	if !l.held.CompareAndSwap(0, 1) {
		l.lockSlow()
	}
}

// Unlock lets go of it.
func (l *Mutex) Unlock() { cpu.StoreRelease(&l.held, 0) }

// spinLimit is how many pauses it takes for a goroutine that is running to get to the lock.
const spinLimit = 64

func (l *Mutex) lockSlow() {
	l.contenders.Add(1)
	l.queue.Lock()
	for tries := 0; l.held.Load() != 0 || !l.TryLock(); tries++ {
		switch {
		case tries < spinLimit:
			cpu.Pause()
		case tries < 16*spinLimit:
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

// Wanted reports whether another goroutine is in Lock.
func (l *Mutex) Wanted() bool { return l.contenders.Load() > 0 }

// ShareUnlocking lets a contender have the lock, and then takes it again.
func (l *Mutex) ShareUnlocking() {
	l.Unlock()
	for tries := 0; l.Wanted() && l.held.Load() == 0; tries++ {
		if tries == spinLimit {
			cpu.Yield()
			runtime.Gosched()
			break
		}
		cpu.Pause()
	}
	l.Lock()
}
