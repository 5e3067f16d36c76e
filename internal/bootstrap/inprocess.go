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
	"github.com/gorun-mpi/gorun/internal/roster"
)

// InProcess returns the ranks of an [InProcessJob] that replaces none.
func InProcess(size int, abort func(id, status int, reason string)) []Job {
	_, ranks := NewInProcessJob(size, abort, 0, nil)
	return ranks
}

// newAlone returns a world of one, for a program that no launcher started.
func newAlone() Job {
	abort := func(rank, status int, reason string) { exit(ExitStatus(status), DescribeAbort(rank, status, reason)) }
	rank := InProcess(1, abort)[0].(*goroutineRank)
	rank.self.Cores, rank.self.Timeout = Dedicated, 0 // it has the process to itself, and no link to give up
	return rank
}

// An InProcessJob is a job whose ranks are goroutines. One that is closed without Finalize has died.
type InProcessJob struct {
	abort   func(id, status int, reason string)
	replace func(Job)
	key     []byte
	settled chan struct{} // closed once first or err is set; neither changes afterwards
	memory  *os.File      // open until then

	mu          sync.Mutex       // guards what follows, and the ranks' own fields
	ranks       []*goroutineRank // by id
	first       []Member
	missing     int
	err         error
	dead        []int
	joinersWait bool
	arbiter     *Arbiter
	roster      *roster.Roster
}

// NewInProcessJob returns a job and its first ranks. A rank's Abort calls abort and then ends its goroutine. A rank
// that is ended for a broken link dies once abort has heard why. The function replace starts each replacement, and must not block.
func NewInProcessJob(size int, abort func(id, status int, reason string), replacements int, replace func(Job)) (*InProcessJob, []Job) {
	j := &InProcessJob{abort: abort, replace: replace, key: randomKey(), memory: NewHostMemory(size), missing: size, settled: make(chan struct{})}
	j.arbiter = NewArbiter(nil, func(from, to int, n Note) { j.ranks[to].inbox.put(from, n) })
	j.roster = roster.New(size, replacements, inProcessOwner{j})
	jobs := make([]Job, size)
	for id := range jobs {
		r := j.add(id, false)
		r.self.shareMemory(j.memory, id, size)
		jobs[id] = r
	}
	return j, jobs
}

// Offer returns ranks that wait to join.
func (j *InProcessJob) Offer(count int) (joiners []Job) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for _, id := range j.roster.Offer(count) {
		joiners = append(joiners, j.add(id, true))
	}
	return joiners
}

// StopReplacing returns once no more replacements can start.
func (j *InProcessJob) StopReplacing() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.roster.StopReplacing()
}

// add takes the next id.
func (j *InProcessJob) add(id int, newcomer bool) *goroutineRank {
	self := newSelf(j.roster.RankOf(id), j.roster.Ranks(), j.key)
	self.ID, self.Newcomer, self.OneHost, self.Cores, self.Timeout = id, newcomer, true, OneProcess, defaultTimeout
	r := &goroutineRank{self: self, job: j, left: make(chan struct{})}
	j.ranks = append(j.ranks, r)
	j.arbiter.Add(self.Rank, 0)
	return r
}

func (j *InProcessJob) settle() {
	_ = j.memory.Close()
	close(j.settled)
}

// inProcessOwner is a job's [roster.Owner].
type inProcessOwner struct{ *InProcessJob }

func (j inProcessOwner) Replace(id, _ int)      { j.replace(j.add(id, true)) }
func (j inProcessOwner) OnWaiting(waiting bool) { j.joinersWait = waiting }

func (j inProcessOwner) Answer(a roster.Answer) {
	w := World{Answer: a}
	for _, id := range a.IDs {
		w.Members = append(w.Members, j.ranks[id].member())
	}
	for _, id := range a.IDs {
		j.ranks[id].answers.put(w, j.ranks[id].self.Newcomer)
	}
}

type goroutineRank struct {
	self    Self
	job     *InProcessJob
	inbox   inbox
	answers answers
	left    chan struct{}

	address []byte
	gone    bool
	watcher func(id int)
}

func (r *goroutineRank) Self() Self { return r.self }

func (r *goroutineRank) member() Member {
	return Member{ID: r.self.ID, Rank: r.self.Rank, Address: r.address}
}

func (r *goroutineRank) Exchange(ctx context.Context, address []byte) ([]Member, error) {
	j := r.job
	j.mu.Lock()
	if j.err == nil {
		r.address = slices.Clone(address)
		if j.missing--; j.missing == 0 {
			for _, first := range j.ranks[:r.self.Size] {
				j.first = append(j.first, first.member())
			}
			j.settle()
		}
	}
	mustWait := j.missing > 0
	j.mu.Unlock()

	if mustWait {
		select {
		case <-j.settled:
		case <-ctx.Done():
			return nil, fmt.Errorf("waiting for the other ranks to join: %w", ctx.Err())
		}
	}
	return slices.Clone(j.first), j.err
}

func (r *goroutineRank) Enter(ctx context.Context, address []byte) (World, error) {
	r.job.mu.Lock()
	r.address = slices.Clone(address)
	r.job.roster.Ready(r.self.ID)
	r.job.mu.Unlock()
	return r.answers.await(ctx, firstWorld, r.left)
}

func (r *goroutineRank) Admit(request roster.Request) (World, error) {
	r.job.mu.Lock()
	if !r.gone {
		r.job.roster.Ask(request)
	}
	r.job.mu.Unlock()
	return r.answers.await(context.Background(), request.Context, r.left)
}

func (r *goroutineRank) JoinersWait() bool {
	r.job.mu.Lock()
	defer r.job.mu.Unlock()
	return r.job.joinersWait
}

func (r *goroutineRank) Watch(died func(id int)) {
	r.job.mu.Lock()
	defer r.job.mu.Unlock()
	if r.gone {
		return
	}
	r.watcher = died
	for _, id := range r.job.dead {
		go died(id)
	}
}

func (r *goroutineRank) Listen(read func(from int, n Note)) { r.inbox.open(read) }

func (r *goroutineRank) Tell(id int, n Note) {
	j := r.job
	j.mu.Lock()
	defer j.mu.Unlock()
	if e := j.arbiter.Take(r.self.ID, id, n, time.Now()); e != nil {
		go j.ranks[e.Rank].expel(e.Reason)
	}
}

// expel tells a rank of its own death, on which it closes its worker, and then the others.
func (r *goroutineRank) expel(reason string) {
	r.job.abort(r.self.ID, 1, reason)
	r.job.mu.Lock()
	died := r.watcher
	r.job.mu.Unlock()
	if died != nil {
		died(r.self.ID)
	}
	r.leave(true)
}

func (*goroutineRank) Observe(report.Observer) {}

func (r *goroutineRank) Abort(status int, reason string) {
	r.job.abort(r.self.ID, status, reason)
	runtime.Goexit()
}

func (r *goroutineRank) Finalize() error {
	r.leave(false)
	return nil
}

func (r *goroutineRank) Close() { r.leave(true) }

// leave records that the rank is gone, and tells the others if it died.
func (r *goroutineRank) leave(died bool) {
	j, id := r.job, r.self.ID
	j.mu.Lock()
	defer j.mu.Unlock()
	if r.gone {
		return
	}
	r.gone, r.watcher = true, nil
	close(r.left)
	if j.missing > 0 && j.err == nil && !r.self.Newcomer {
		j.err = fmt.Errorf("rank %d left before every rank had joined", id)
		j.settle()
	}
	if !died {
		j.arbiter.Finish(id)
		return
	}
	j.arbiter.Lose(id)
	j.roster.Lose(id)
	j.dead = append(j.dead, id)
	for _, other := range j.ranks {
		if other.watcher != nil {
			go other.watcher(id)
		}
	}
}
