package core

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A process is a member of the job: this one, or a peer.
type process struct {
	// index is its place in this rank's table.
	index int
	bootstrap.Member
	untyped bool // as its [Config] says

	endpoint atomic.Pointer[engine.Endpoint] // nil until its first use
	pinged   atomic.Pointer[engine.Endpoint] // set while it owes an answer about that endpoint
	state    peerState                       // the table's lock guards it
}

// untypedMark comes before the worker's address of a process that is untyped. No such address begins with it.
const untypedMark = "C"

// address returns what this rank gives the job, for the others.
func (rt *Runtime) address() []byte {
	if rt.config.Untyped {
		return append([]byte(untypedMark), rt.worker.Address()...)
	}
	return rt.worker.Address()
}

// A peerState is what this rank knows of another. It only rises.
type peerState uint8

const (
	alive     peerState = iota
	finalized           // and will send nothing more
	dead
)

func (p *process) died() error { return fmt.Errorf("world rank %d %w", p.Rank, coll.ErrDied) }

// A processTable holds every process that has been in a world with this one. It only grows.
type processTable struct {
	deathCount atomic.Uint32
	anyUntyped atomic.Bool

	mu       sync.Mutex // guards what follows
	byIndex  []*process
	byID     map[int]*process
	byWorker map[uct.WorkerID]*process // made on first use
	deaths   []*process                // in the order in which they became known
	// early holds what the job has said of newcomers, by id, before it has named them.
	early map[int][]func(*process)
}

// add lists a process, unless it is there. What was to be done for a new one is the caller's to do.
func (t *processTable) add(m bootstrap.Member) (p *process, isNew bool, early []func(*process)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if p = t.byID[m.ID]; p != nil {
		return p, false, nil
	}
	p, early = &process{index: len(t.byIndex), Member: m}, t.early[m.ID]
	if p.Address, p.untyped = bytes.CutPrefix(m.Address, []byte(untypedMark)); p.untyped {
		t.anyUntyped.Store(true)
	}
	t.byIndex, t.byID[m.ID], t.byWorker = append(t.byIndex, p), p, nil
	delete(t.early, m.ID)
	return p, true, early
}

// with calls f for a process: now, or else once it is added.
func (t *processTable) with(id int, f func(*process)) {
	t.mu.Lock()
	p := t.byID[id]
	if p == nil {
		if t.early == nil {
			t.early = map[int][]func(*process){}
		}
		t.early[id] = append(t.early[id], f)
	}
	if t.mu.Unlock(); p != nil {
		f(p)
	}
}

// all returns the processes so far, by index.
func (t *processTable) all() []*process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byIndex
}

// ofWorker returns the process that has a worker, or nil.
func (t *processTable) ofWorker(id uct.WorkerID) *process {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byWorker == nil {
		t.byWorker = make(map[uct.WorkerID]*process, len(t.byIndex))
		for _, p := range t.byIndex {
			if worker, err := engine.WorkerOf(p.Address); err == nil {
				t.byWorker[worker] = p
			}
		}
	}
	return t.byWorker[id]
}

func (t *processTable) record(p *process, news peerState) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if news <= p.state {
		return
	}
	if p.state = news; news == dead {
		t.deaths = append(t.deaths, p)
		t.deathCount.Add(1)
	}
}

func (t *processTable) stateOf(p *process) peerState {
	t.mu.Lock()
	defer t.mu.Unlock()
	return p.state
}

func (t *processTable) dead() []*process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.deaths
}
