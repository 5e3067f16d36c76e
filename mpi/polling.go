package mpi

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/report"
)

// pollingWaits are those that the worker does not see, since they sleep between tries.
type pollingWaits struct {
	retries retryLog

	mu    sync.Mutex // guards waits
	waits map[*pollingWait]struct{}
}

type pollingWait struct {
	stack []uintptr
	since time.Time
	peer  atomic.Int64 // the world rank that it waits for
}

// add lists the caller until remove.
func (p *pollingWaits) add() *pollingWait {
	w := &pollingWait{stack: make([]uintptr, 8), since: time.Now()}
	w.stack = w.stack[:runtime.Callers(2, w.stack)]
	w.peer.Store(report.NoRank)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waits == nil {
		p.waits = map[*pollingWait]struct{}{}
	}
	p.waits[w] = struct{}{}
	return w
}

// remove takes whether the wait ended because its context did.
func (p *pollingWaits) remove(w *pollingWait, gaveUp bool) {
	if gaveUp {
		p.retries.add(w.describe())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waits, w)
}

func (p *pollingWaits) list() (waits []report.Wait) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.waits {
		waits = append(waits, w.describe())
	}
	return waits
}

func (w *pollingWait) describe() report.Wait {
	return report.Wait{Site: record.SiteOf(w.stack), Peer: int(w.peer.Load()), Tag: report.NoTag, Waited: time.Since(w.since)}
}
