package bootstrap

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/report"
)

// InProcess returns the ranks of a job that lives in this process. A rank's
// Abort calls abort and then ends its goroutine. A rank that is closed without
// Finalize has died. So has one that is ended for a broken link, once abort has heard why.
func InProcess(size int, abort func(rank, status int, reason string)) []Job {
	world := &sharedWorld{
		abort:    abort,
		memory:   NewHostMemory(size),
		members:  make([]Member, size),
		missing:  size,
		settled:  make(chan struct{}),
		gone:     make([]bool, size),
		watchers: make([]func(int), size),
		inboxes:  make([]inbox, size),
	}
	world.arbiter = NewArbiter(make([]int, size), func(from, to int, n Note) { world.inboxes[to].put(from, n) })
	key := randomKey()
	jobs := make([]Job, size)
	for rank := range jobs {
		self := newSelf(rank, size, key)
		self.OneHost, self.Cores, self.Timeout = true, OneProcess, defaultTimeout
		self.shareMemory(world.memory, rank, size)
		jobs[rank] = &goroutineRank{self: self, world: world}
	}
	return jobs
}

// newAlone returns a world of one, for a program that no launcher started.
func newAlone() Job {
	abort := func(rank, status int, reason string) { exit(ExitStatus(status), DescribeAbort(rank, status, reason)) }
	rank := InProcess(1, abort)[0].(*goroutineRank)
	rank.self.Cores, rank.self.Timeout = Dedicated, 0 // it has the process to itself, and no link to give up
	return rank
}

// A sharedWorld is what the ranks of one process have in common.
type sharedWorld struct {
	abort   func(rank, status int, reason string)
	settled chan struct{} // closed once members is whole or err is set; neither changes afterwards
	memory  *os.File      // open until then
	inboxes []inbox

	mu       sync.Mutex // guards what follows
	members  []Member
	missing  int
	err      error
	gone     []bool
	dead     []int
	watchers []func(rank int)
	arbiter  *Arbiter
}

func (w *sharedWorld) settle() {
	_ = w.memory.Close()
	close(w.settled)
}

// leave records that a rank is gone, and tells the others if it died.
func (w *sharedWorld) leave(rank int, died bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.gone[rank] {
		return
	}
	w.gone[rank], w.watchers[rank] = true, nil
	if w.missing > 0 && w.err == nil {
		w.err = fmt.Errorf("rank %d left before every rank had joined", rank)
		w.settle()
	}
	if !died {
		w.arbiter.Finish(rank)
		return
	}
	w.arbiter.Lose(rank)
	w.dead = append(w.dead, rank)
	for _, watcher := range w.watchers {
		if watcher != nil {
			go watcher(rank)
		}
	}
}

// expel tells a rank of its own death, on which it closes its worker, and then the others.
func (w *sharedWorld) expel(r *Expulsion) {
	w.abort(r.Rank, 1, r.Reason)
	w.mu.Lock()
	died := w.watchers[r.Rank]
	w.mu.Unlock()
	if died != nil {
		died(r.Rank)
	}
	w.leave(r.Rank, true)
}

type goroutineRank struct {
	self  Self
	world *sharedWorld
}

func (r *goroutineRank) Self() Self { return r.self }

func (r *goroutineRank) Exchange(ctx context.Context, address []byte) ([]Member, error) {
	w := r.world
	w.mu.Lock()
	if w.err == nil {
		w.members[r.self.Rank].Address = slices.Clone(address)
		if w.missing--; w.missing == 0 {
			w.settle()
		}
	}
	mustWait := w.missing > 0
	w.mu.Unlock()

	if mustWait {
		select {
		case <-w.settled:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the other ranks to join: %w", ctx.Err())
		}
	}
	if w.err != nil {
		return nil, w.err
	}
	return slices.Clone(w.members), nil
}

func (r *goroutineRank) Watch(died func(rank int)) {
	w := r.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.gone[r.self.Rank] {
		return
	}
	w.watchers[r.self.Rank] = died
	for _, rank := range w.dead {
		go died(rank)
	}
}

func (r *goroutineRank) Listen(read func(from int, n Note)) { r.world.inboxes[r.self.Rank].open(read) }

func (r *goroutineRank) Tell(rank int, n Note) {
	w := r.world
	w.mu.Lock()
	defer w.mu.Unlock()
	if expulsion := w.arbiter.Take(r.self.Rank, rank, n, time.Now()); expulsion != nil {
		go w.expel(expulsion)
	}
}

func (*goroutineRank) Observe(report.Observer) {}

func (r *goroutineRank) Abort(status int, reason string) {
	r.world.abort(r.self.Rank, status, reason)
	runtime.Goexit()
}

func (r *goroutineRank) Finalize() error {
	r.world.leave(r.self.Rank, false)
	return nil
}

func (r *goroutineRank) Close() { r.world.leave(r.self.Rank, true) }
