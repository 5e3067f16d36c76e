package core

import (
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
	// id is its place in the table, which no other process ever takes.
	id int
	// worldRank is what users and the job call it, and incarnation counts the processes that had that rank before.
	worldRank, incarnation int
	bootstrap.Member

	endpoint atomic.Pointer[engine.Endpoint] // nil until its first use
	pinged   atomic.Pointer[engine.Endpoint] // set while it owes an answer about that endpoint
	state    peerState                       // the table's lock guards it
}

// A peerState is what this rank knows of another. It only rises.
type peerState uint8

const (
	alive     peerState = iota
	finalized           // and will send nothing more
	dead
)

func (p *process) died() error { return fmt.Errorf("world rank %d %w", p.worldRank, coll.ErrDied) }

// A processTable holds every process that the job has had. It only grows.
type processTable struct {
	deathCount atomic.Uint32

	mu       sync.Mutex // guards what follows
	byID     []*process
	latest   map[int]*process          // by world rank
	byWorker map[uct.WorkerID]*process // made on first use
	deaths   []*process                // in the order in which they became known
}

// add lists a process, which succeeds any that had its world rank.
func (t *processTable) add(worldRank int, m bootstrap.Member) *process {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := &process{id: len(t.byID), worldRank: worldRank, Member: m}
	if former := t.latest[worldRank]; former != nil {
		p.incarnation = former.incarnation + 1
	}
	t.byID, t.latest[worldRank], t.byWorker = append(t.byID, p), p, nil
	return p
}

// all returns the processes so far, by id.
func (t *processTable) all() []*process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.byID
}

// ofWorldRank returns the latest process to have a world rank, or nil.
func (t *processTable) ofWorldRank(rank int) *process {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.latest[rank]
}

// ofWorker returns the process that has a worker, or nil.
func (t *processTable) ofWorker(id uct.WorkerID) *process {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byWorker == nil {
		t.byWorker = make(map[uct.WorkerID]*process, len(t.byID))
		for _, p := range t.byID {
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
