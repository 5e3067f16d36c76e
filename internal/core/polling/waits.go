// Package polling keeps, for stall reports, the waits of a rank that sleeps between tries.
package polling

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/callsite"
	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/report"
)

// Waits are those that the worker does not see, since they sleep between tries.
type Waits struct {
	Retries RetryLog
	// Progress counts work that the worker does not see either, such as accesses to mapped memory.
	Progress atomic.Uint64
	// GivenUp counts the waits that ended because their context did.
	GivenUp atomic.Int64

	mu    sync.Mutex // guards waits
	waits map[*Wait]struct{}
}

// A Wait is one that is listed.
type Wait struct {
	stack []uintptr
	Since time.Time
	Peer  atomic.Int64 // the world rank that it waits for
}

// Add lists the caller until Remove.
func (p *Waits) Add() *Wait {
	w := &Wait{stack: make([]uintptr, 12), Since: time.Now()}
	w.stack = w.stack[:callsite.Fill(w.stack)]
	w.Peer.Store(report.NoRank)
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waits == nil {
		p.waits = map[*Wait]struct{}{}
	}
	p.waits[w] = struct{}{}
	return w
}

// Remove takes whether the wait ended because its context did.
func (p *Waits) Remove(w *Wait, gaveUp bool) {
	if gaveUp {
		p.GivenUp.Add(1)
		p.Retries.Add(w.describe())
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.waits, w)
}

// List describes the waits.
func (p *Waits) List() (waits []report.Wait) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for w := range p.waits {
		waits = append(waits, w.describe())
	}
	return waits
}

func (w *Wait) describe() report.Wait {
	return report.Wait{Site: record.SiteOf(w.stack), Peer: int(w.Peer.Load()), Tag: report.NoTag, Waited: time.Since(w.Since)}
}
