package mpi

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rma"
	"github.com/gorun-mpi/gorun/internal/spin"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A process is one rank's state, which its communicators share. Ranks here are the world's.
type process struct {
	job      bootstrap.Job
	rank     int
	worker   *engine.Worker
	memory   *rma.Service
	hub      *coll.Hub
	election *election
	world    *Comm
	// closing carries the votes of Finalize.
	closing  *poll
	warnings io.Writer

	// joined is closed once members and endpoints are set, or never will be.
	joined    chan struct{}
	members   []bootstrap.Member
	endpoints []atomic.Pointer[engine.Endpoint]

	fates  fates
	links  links
	failed failedRequests
	// closed is set under the lock.
	finalizing, closed atomic.Bool
	windows            windowSet
	polling            pollingWaits
	log                laneLog

	mu       sync.Mutex // guards what follows, and each Comm's wildcards
	comms    map[*Comm]struct{}
	buried   []int // the first of the deaths
	byWorker map[uct.WorkerID]int
}

// The contexts of the channels that every rank opens. All others are hashes.
const (
	controlContext = iota + 1
	electionContext
	closingContext
	worldContext
)

var waitPolicies = map[bootstrap.Cores]engine.WaitPolicy{
	bootstrap.Dedicated:  engine.Spin,
	bootstrap.Crowded:    engine.YieldCore,
	bootstrap.Throttled:  engine.SleepEarly,
	bootstrap.OneProcess: engine.YieldGoroutine,
}

func join(ctx context.Context, job bootstrap.Job, opts []Option) (*Comm, error) {
	self := job.Self()
	s := settings{allowed: self.Transports, warnings: cmp.Or[io.Writer](self.Warnings, os.Stderr)}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&s)
		}
	}
	p := &process{job: job, rank: self.Rank, joined: make(chan struct{}), comms: map[*Comm]struct{}{}, warnings: s.warnings}
	p.fates.init(self.Size)
	err := p.open(self, s)
	if err == nil {
		err = p.meet(ctx, s)
	}
	if err != nil {
		p.close()
	}
	close(p.joined)
	if err != nil {
		return nil, fmt.Errorf("mpi: rank %d: Init: %w", self.Rank, err)
	}
	if self.Profile || self.Trace {
		p.startTape(self.Trace)
	}
	job.Watch(p.onDeath)
	job.Listen(p.onNote)
	job.Observe(observer{p})
	return p.world, nil
}

// open makes all that must be ready before another rank learns this one's address.
func (p *process) open(self bootstrap.Self, s settings) (err error) {
	config := engine.Config{
		Key: self.Key, Transports: s.transports, Allowed: s.allowed, Devices: self.Devices, LoopbackOnly: self.OneHost,
		Ports: self.Ports, Encrypt: self.Encrypt,
		Peers: self.Size, Waiting: waitPolicies[self.Cores], OnPeerEnd: p.onPeerEnd,
	}
	config.Supervise(self.Timeout, p.onOutage)
	if err := p.log.open(p.rank); err != nil {
		return err
	}
	config.Logger = p.log.Logger
	if p.worker, err = engine.NewWorker(config); err != nil {
		return err
	}
	p.memory = rma.NewService(p.worker)
	p.hub, err = coll.NewHub(p.worker, controlContext, coll.HubConfig{Crowded: self.Cores != bootstrap.Dedicated, Processes: self.Cores == bootstrap.Crowded})
	if err != nil {
		return err
	}
	if p.election, err = newElection(p); err != nil {
		return err
	}
	if p.world, err = p.openComm(worldContext); err != nil {
		return err
	}
	p.closing = p.election.openPoll(closingContext, p.world)
	return nil
}

func (p *process) meet(ctx context.Context, s settings) (err error) {
	if p.members, err = p.job.Exchange(ctx, p.worker.Address()); err != nil {
		return err
	}
	p.log.meet(p.members)
	p.endpoints = make([]atomic.Pointer[engine.Endpoint], len(p.members))
	everyone := make([]int, len(p.members))
	for rank := range everyone {
		everyone[rank] = rank
		if len(p.members[rank].Address) == 0 { // Watch will tell of it too, but perhaps after the first call
			p.fates.record(rank, dead)
			p.endpoints[rank].Store(p.worker.Absent(died(rank)))
		}
		if s.hostOf != nil {
			p.members[rank].Host = s.hostOf(rank)
		}
	}
	if p.job.Self().Cores == bootstrap.Crowded {
		spin.TakeSeat(p.localRank())
	}
	p.world.join(p.newGroup(everyone, p.rank))
	return nil
}

func (p *process) localRank() (before int) {
	for _, m := range p.members[:p.rank] {
		if m.Host == p.members[p.rank].Host {
			before++
		}
	}
	return before
}

// endpoint returns the endpoint for a rank, and connects on first use.
func (p *process) endpoint(rank int) (*engine.Endpoint, error) {
	if ep := p.endpoints[rank].Load(); ep != nil {
		return ep, nil
	}
	ep, err := p.worker.Connect(p.members[rank].Address)
	if err != nil {
		return nil, fmt.Errorf("%w to world rank %d: %w", coll.ErrNoRoute, rank, err)
	}
	p.endpoints[rank].CompareAndSwap(nil, ep)
	return p.endpoints[rank].Load(), nil
}

// close frees all that the rank has, but for its job.
func (p *process) close() {
	p.mu.Lock()
	p.closed.Store(true)
	for c := range p.comms {
		c.wildcards.stop()
	}
	p.mu.Unlock()
	if p.worker != nil {
		_ = p.worker.Close()
	}
	p.windows.close()
	if p.hub != nil {
		p.hub.Close()
	}
}
