package mpitest

import (
	"context"
	"io"
	"sync"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/report"
)

// A rank is a job that the harness can end from outside.
type rank struct {
	bootstrap.Job
	ctx      context.Context
	cancel   context.CancelFunc
	warnings io.Writer // or nil

	mu         sync.Mutex // guards what follows
	died       func(id int)
	observer   report.Observer
	dead, left bool
}

func (r *rank) Self() bootstrap.Self {
	self := r.Job.Self()
	self.Warnings = r.warnings
	return self
}

func (r *rank) Watch(died func(id int)) {
	r.mu.Lock()
	r.died = died
	dead := r.dead
	r.mu.Unlock()
	if dead {
		died(r.Self().ID)
		return
	}
	r.Job.Watch(died)
}

func (r *rank) Finalize() error {
	r.leave()
	return r.Job.Finalize()
}

func (r *rank) Close() {
	r.leave()
	r.Job.Close()
}

func (r *rank) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.left = true
}

// kill tells the rank of its own death, on which it closes its worker, and then the others.
func (r *rank) kill() {
	r.mu.Lock()
	r.dead = true
	died := r.died
	r.mu.Unlock()
	if died != nil {
		died(r.Self().ID)
	}
	r.Close()
	r.cancel()
}

func (r *rank) isDead() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.dead
}

func (r *rank) hasLeft() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.left
}
