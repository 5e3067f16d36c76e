package core

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core/polling"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rankmap"
	"github.com/gorun-mpi/gorun/internal/rma"
	"github.com/gorun-mpi/gorun/internal/spin"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Runtime is one rank's state, which its communicators share.
type Runtime struct {
	config     Config
	job        bootstrap.Job
	log        *slog.Logger
	worker     *engine.Worker
	memory     *rma.Service
	hub        *coll.Hub
	agreements *agreementService
	subsets    *subsetService
	// world is what Init has returned.
	world      *Comm
	newcomer   bool
	admissions admissions
	// closing carries the votes of Finalize, among the ranks of the latest world.
	closing *series

	// joined is closed once self is set and the table is filled, or they never will be.
	joined    chan struct{}
	self      *process
	processes processTable

	// departed says that this rank has passed the last vote of Finalize, and so needs no link any more. closed is set under the lock.
	finalizing, departed, closed atomic.Bool
	failed                       failedRequests
	dependents                   dependents
	polling                      polling.Waits

	mu      sync.Mutex // guards what follows, and each Comm's wildcards
	comms   map[*Comm]struct{}
	handled []*process // the first of the deaths
}

// Config is what a binding may choose about a rank.
type Config struct {
	Wording Wording
	// Allowed names the transports that may be used.
	Allowed []string
	// Untyped says that the binding's collectives are [coll.Untyped]. The other ranks learn of it from this one's address.
	Untyped bool
	// KeepMemory lets what Alloc has given outlast Finalize.
	KeepMemory bool
	// Lenient holds point-to-point calls to MPI's own rules, where Go's are stricter: see [engine.ChannelConfig].
	Lenient bool

	// These are for tests. They stand in for the build's transports, each world rank's host, and standard error.
	Transports []uct.Transport
	HostOf     func(rank int) int
	Warnings   io.Writer
}

// An Option changes the Config that the job has given.
type Option struct{ apply func(*Config) }

// NewOption returns the Option that calls apply.
func NewOption(apply func(*Config)) Option { return Option{apply} }

var waitPolicies = map[bootstrap.Cores]engine.WaitPolicy{
	bootstrap.Dedicated:      engine.Spin,
	bootstrap.Oversubscribed: engine.YieldCore,
	bootstrap.Throttled:      engine.SleepEarly,
	bootstrap.OneProcess:     engine.YieldGoroutine,
}

// Init joins the job that started this process, and returns its world.
func Init(ctx context.Context, wording Wording, opts []Option) (*Comm, error) {
	job, err := bootstrap.Find(ctx)
	if err != nil {
		return nil, fmt.Errorf("mpi: Init: %w", err)
	}
	world, err := join(ctx, job, wording, opts)
	if err != nil {
		job.Close()
	}
	return world, err
}

// Main is Init and then run. An error from either ends the job with status 1.
func Main(ctx context.Context, wording Wording, run func(world *Comm) error) {
	job, err := bootstrap.Find(ctx)
	if err != nil {
		fmt.Fprintln(os.Stderr, "mpi: Init:", err)
		os.Exit(1)
	}
	world, err := join(ctx, job, wording, nil)
	if err == nil {
		err = run(world)
	}
	if err != nil {
		job.Abort(1, err.Error())
	}
}

func join(ctx context.Context, job bootstrap.Job, wording Wording, opts []Option) (*Comm, error) {
	self := job.Self()
	config := Config{Wording: wording, Allowed: self.Transports, Warnings: cmp.Or[io.Writer](self.Warnings, os.Stderr)}
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&config)
		}
	}
	rt := &Runtime{config: config, job: job, newcomer: self.Newcomer, joined: make(chan struct{}), comms: map[*Comm]struct{}{}}
	rt.processes.byID = make(map[int]*process, self.Size)
	var entry *admission
	err := rt.open(self)
	if err == nil && self.Newcomer {
		entry, err = rt.enter(ctx)
	} else if err == nil {
		err = rt.exchangeAddresses(ctx)
	}
	if err != nil {
		rt.close()
	}
	if close(rt.joined); err == nil {
		err = rt.begin(ctx, self, entry)
	}
	if err != nil {
		return nil, fmt.Errorf("mpi: rank %d: Init: %w", self.Rank, err)
	}
	return rt.world, nil
}

// begin follows the making of the first world. For a newcomer, entry is the admission that made it.
func (rt *Runtime) begin(ctx context.Context, self bootstrap.Self, entry *admission) error {
	if self.Cores == bootstrap.Oversubscribed {
		spin.SetHomeCPU(slices.Index(rt.world.ranksOnHost(rt.self.Host), rt.world.rank))
	}
	if self.Profile || self.Trace {
		rt.startTracing(self.Trace)
	}
	rt.job.Watch(rt.onDeath)
	rt.job.Listen(rt.onNote)
	rt.job.Observe(observer{rt})
	if entry == nil {
		return nil
	}
	defer entry.votes.close()
	rt.agreements.entered()
	err := entry.meet(ctx)
	if err != nil {
		rt.close()
	}
	return err
}

// open makes all that must be ready before another rank learns this one's address.
func (rt *Runtime) open(self bootstrap.Self) (err error) {
	config := engine.Config{
		Key: self.Key, Transports: rt.config.Transports, Allowed: rt.config.Allowed, Devices: self.Devices, LoopbackOnly: self.OneHost,
		Ports: self.Ports, Encrypt: self.Encrypt, HostMemory: self.HostMemory,
		Peers: self.Size, Waiting: waitPolicies[self.Cores], OnPeerEnd: rt.onPeerEnd,
	}
	if self.Cores == bootstrap.Oversubscribed {
		config.WorkersPerCore = self.LocalRanks / runtime.NumCPU()
	}
	config.Supervise(self.Timeout, rt.onOutage)
	if rt.log, err = newLogger(self.Rank, &rt.processes); err != nil {
		return err
	}
	config.Logger = rt.log
	if rt.worker, err = engine.NewWorker(config); err != nil {
		return err
	}
	rt.memory = rma.NewService(rt.worker)
	rt.hub, err = coll.NewHub(rt.worker, uint64(controlContext), coll.HubConfig{Oversubscribed: self.Cores != bootstrap.Dedicated, Processes: self.Cores == bootstrap.Oversubscribed})
	if err != nil {
		return err
	}
	if rt.agreements, err = newAgreementService(rt); err != nil {
		return err
	}
	if rt.subsets, err = newSubsetService(rt); err != nil {
		return err
	}
	if !self.Newcomer {
		if rt.world, err = rt.openComm(worldContext); err != nil {
			return err
		}
		rt.world.isWorld.Store(true)
	}
	rt.closing = rt.agreements.openLastingSeries(finalizeContext, rt.world)
	return nil
}

// exchangeAddresses gives the first world its processes.
func (rt *Runtime) exchangeAddresses(ctx context.Context) error {
	members, err := rt.job.Exchange(ctx, rt.address())
	if err != nil {
		return err
	}
	rt.learn(members)
	rt.world.join(rt.newGroup(rankmap.Range(len(members))))
	return nil
}

// learn adds the members of a world to the table of processes, and returns their indices.
func (rt *Runtime) learn(members []bootstrap.Member) []int {
	indices, self := make([]int, len(members)), rt.job.Self().ID
	for rank, m := range members {
		if rt.config.HostOf != nil {
			m.Host = rt.config.HostOf(m.Rank)
		}
		p, isNew, early := rt.processes.add(m)
		if isNew && m.ID == self {
			rt.self = p
		}
		if isNew && len(m.Address) == 0 { // Watch will tell of it too, but perhaps after the first call
			p.endpoint.Store(rt.worker.Absent(p.died()))
			rt.processes.record(p, dead)
		}
		for _, f := range early {
			f(p)
		}
		indices[rank] = p.index
	}
	return indices
}

// Program returns which of gorun's programs this rank runs, from 0, if gorun has started it.
func (c *Comm) Program() (number int, known bool) {
	number = c.rt.job.Self().Program - 1
	return number, number >= 0
}

// connect returns the endpoint for a process, which it makes on first use.
func (rt *Runtime) connect(p *process) (*engine.Endpoint, error) {
	if ep := p.endpoint.Load(); ep != nil {
		return ep, nil
	}
	return rt.connectSlow(p)
}

func (rt *Runtime) connectSlow(p *process) (*engine.Endpoint, error) {
	ep, err := rt.worker.Connect(p.Address)
	if err == nil {
		p.endpoint.CompareAndSwap(nil, ep)
	}
	// The news of a death may have made the endpoint meanwhile, and fenced it off. That one says why calls fail.
	if ep = p.endpoint.Load(); ep == nil {
		return nil, fmt.Errorf("%w to world rank %d: %w", coll.ErrNoRoute, p.Rank, err)
	}
	return ep, nil
}

// peerOf returns the process that has a worker, or nil.
func (rt *Runtime) peerOf(worker uint64) *process {
	return rt.processes.ofWorker(uct.WorkerID(worker))
}

// close frees all that the rank has, but for its job.
func (rt *Runtime) close() {
	rt.mu.Lock()
	rt.closed.Store(true)
	for c := range rt.comms {
		c.wildcards.stop()
	}
	rt.mu.Unlock()
	if rt.worker != nil {
		_ = rt.worker.Close()
	}
	rt.dependents.each(Dependent.Close)
	if rt.hub != nil {
		rt.hub.Close()
	}
}
