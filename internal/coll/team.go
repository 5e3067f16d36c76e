package coll

import (
	"context"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/coll/history"
	"github.com/gorun-mpi/gorun/internal/coll/shared"
	"github.com/gorun-mpi/gorun/internal/coll/tree"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/spin"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Team runs the collectives of one communicator, in the order in which they start.
type Team struct {
	hub     *Hub
	context uint64
	channel *engine.Channel
	config  TeamConfig
	faulted chan struct{} // closed at the first fault
	task    engine.Task

	mu          spin.Mutex // guards what follows, up to turnState
	members     *Members   // nil until Join, and fixed from then on
	history     history.History[Kind]
	busy        bool   // a call has the turn
	current     uint64 // its number
	queue       list.List[queuedCall]
	spareCalls  list.Stack[queuedCall]
	lastRequest *engine.Request
	heapUses    []heapUse
	fault       *Fault
	unreported  bool // this rank found a mismatch, and no call has returned it
	closed      bool
	queryTimer  *time.Timer
	queried     int // the rank whose history the timer asks for, or None

	turnState
}

// TeamConfig ties a team to its communicator.
type TeamConfig struct {
	// OnRevoke is called, at least once, when the team is revoked here or elsewhere.
	OnRevoke func()
	// Dead returns the members that are known to have died.
	Dead func() []int
	// Explain makes the error that a call returns.
	Explain func(Signature, *Fault) error
	// OnFailure turns that into the error of a request from [Team.Start].
	OnFailure func(error) error
	// OnTraffic hears of the bytes that move between two ranks, on one of the two, once [Hub.CountTraffic] is called.
	OnTraffic func(from, to, bytes int)
}

// turnState belongs to whoever has the turn.
type turnState struct {
	*Members
	*callState // of the call that is being carried out or recorded
	// blocking is that of a call which runs on its caller's goroutine, and window holds the others that have begun.
	blocking callState
	window   []*queuedCall
	faulty   bool // the team had a fault or a failed call when the window was last filled
	// failed says that a call has. It may have skipped steps, so a later one would write where peers still read.
	failed bool

	slowCall bool // a wait of the current call has turned out long
	slowWait bool // this wait has
	awaited  int  // the rank that it waits for

	children     []int           // in a broadcast
	owned        []span          // in a reduction, by rank
	operands     [][]byte        // in a reduction through the segment, by rank
	segment      *shared.Segment // nil unless the ranks share memory
	mapping      uct.Segment     // its memory
	segmentTried bool
	direct       directState
	forced       *Forcing
	choices      [4]choice   // the latest, by kind
	route        *tree.Route // of the last reduction across hosts
	// calls counts those that have run, and unsynchronized the latest of them that did not synchronize.
	calls, unsynchronized int
}

// callState is what the primitives know of one call.
type callState struct {
	ctx          context.Context
	call         Call
	number, hash uint64
	// err is the call's first failure.
	err     *Fault
	arena   *scratchArena
	pending []pendingRequest
	// recording, unless it is nil, takes what the primitives would have done.
	recording *schedule
}

func (s *callState) setPosition(p history.Position) { s.number, s.hash = p.Number, p.Hash }

// forget lets go of the user's memory.
func (s *callState) forget() {
	c := &s.call
	s.err, c.Send, c.Recv, c.Op, c.Counts, c.Uneven = nil, nil, nil, elem.Op{}, nil, nil
}

// Open makes a team that can take messages, so that its members may learn of it afterwards.
func (h *Hub) Open(context uint64, config TeamConfig) (*Team, error) {
	t := &Team{hub: h, context: context, config: config, faulted: make(chan struct{}), queried: None}
	channel, err := h.worker.OpenChannel(context, engine.ChannelConfig{Class: engine.Unmetered, OnSlow: t.onSlow})
	if err != nil {
		return nil, err
	}
	t.channel = channel
	t.task.Init(channel, queueWork{t})
	h.mu.Lock()
	defer h.mu.Unlock()
	h.teams[context] = t
	return t, nil
}

// Join comes before the first call.
func (t *Team) Join(members *Members) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.members, t.Members = members, members
}

// Run carries out a call. If ctx ends first, the team is revoked.
func (t *Team) Run(ctx context.Context, call *Call) error { return t.RunAndUnlock(ctx, call, nil) }

// RunAndUnlock is Run for a caller that holds a lock, which it gives up once the call has its place in the order.
// So what the caller did under the lock is in the same order as the calls. held may be nil.
func (t *Team) RunAndUnlock(ctx context.Context, call *Call, held *sync.Mutex) error {
	t.mu.Lock()
	if t.busy || t.closed {
		t.mu.Unlock()
		return t.runAndUnlockSlow(ctx, call, held)
	}
	if t.Untyped && call.Type != Untyped {
		call.dropType()
	}
	t.busy, t.callState = true, &t.blocking
	t.setPosition(t.history.Add(&call.Signature, t.current))
	t.call.set(call)
	if held != nil {
		held.Unlock()
	}
	t.current, t.ctx = t.number, ctx
	broken := t.brokenLocked()
	t.mu.Unlock()
	defer t.endBlockingCall()

	switch err := ctx.Err(); {
	case broken:
		t.failBroken()
	case err != nil:
		t.err = t.Cancel(err)
	default:
		t.perform()
	}
	return t.result()
}

// runAndUnlockSlow queues the call behind those that have started.
func (t *Team) runAndUnlockSlow(ctx context.Context, call *Call, held *sync.Mutex) error {
	request, hasTurn := t.enqueue(call, race.Claim{}, nil)
	if held != nil {
		held.Unlock()
	}
	if hasTurn {
		t.advance(false)
	}
	_, err := request.Wait(ctx)
	if err == nil || ctx.Err() == nil {
		return err
	}
	fault := t.Cancel(ctx.Err())
	_, _ = request.Wait(context.Background())
	return t.config.Explain(call.Signature, fault)
}

// Pass records a call that is carried out elsewhere, so that a rank that makes another in its place is found out.
func (t *Team) Pass(kind Kind) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if position := t.history.Add(&Signature{Kind: kind, Root: None}, t.current); !t.busy {
		t.current = position.Number
	}
}

// Running returns the call that has the turn, if any does.
func (t *Team) Running() (Signature, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, found := t.history.Find(t.current)
	return r.Signature, found && t.busy
}

// brokenLocked reports whether the current call must fail, for an earlier one's failure or for the team's fault.
func (t *Team) brokenLocked() bool { return t.failed || t.fault != nil && t.fault.from <= t.current }

func (t *Team) failBroken() {
	t.channel.Revoke()
	t.err = t.report()
}

func (t *Team) result() error {
	if t.err != nil {
		t.failed = true
		return t.config.Explain(t.call.Signature, t.err)
	}
	return nil
}

// maxUnsynchronized bounds how far a rank that only sends can run ahead, and so what its peers must hold.
const maxUnsynchronized = history.MaxLead

var barrierCall = Call{Signature: Signature{Kind: Barrier}}

func (t *Team) perform() {
	c := &t.call
	if c.Kind == NeighborAlltoallv { // which counts towards nothing that takes all ranks
		neighborAlltoallv(t, c)
		return
	}
	if t.segmentIsDue(c) {
		t.segmentTried = true
		t.openSegment()
		clear(t.choices[:])
	}
	t.calls++
	last := &t.choices[int(c.Kind)%len(t.choices)]
	if !last.fits(c) || t.forced != nil {
		*last = choice{c.Kind, len(c.Send), len(c.Recv), c.Unit, t.choose(c).run}
		if t.mayBeDirect(c) {
			last.run = directOrUsual
		}
	}
	last.run(t, c)
	if t.unsynchronized++; synchronizes[c.Kind] {
		t.unsynchronized = 0
	} else if t.unsynchronized == maxUnsynchronized {
		t.unsynchronized = 0
		t.choose(&barrierCall).run(t, &barrierCall)
	}
}

func (t *Team) endBlockingCall() {
	s := &t.blocking
	s.forget()
	if s.ctx = nil; s.arena != nil {
		t.hub.keepArena(s.arena)
		s.arena = nil
	}
	if t.endCall(nil) {
		t.task.Suspend(progress.Immediate)
	}
}

// endCall reports whether other calls are waiting. If none is, it gives the turn up. spare may be nil.
func (t *Team) endCall(spare *queuedCall) (more bool) {
	t.mu.Lock()
	if spare != nil && len(t.spareCalls) < maxWindow {
		t.spareCalls.Put(spare)
	}
	if t.slowCall {
		t.slowCall = false
		t.stopQueries()
	}
	more = len(t.window) > 0 || !t.queue.Empty()
	if t.busy = more; more {
		t.fillWindowLocked()
	}
	release := !more && t.closed
	t.mu.Unlock()
	if release {
		t.release()
	}
	return more
}

// Close lets the calls that have started finish. Later ones fail.
func (t *Team) Close() {
	t.mu.Lock()
	release := !t.closed && !t.busy
	t.closed = true
	t.mu.Unlock()
	if release {
		t.release()
	}
}

func (t *Team) release() {
	t.spareCalls = nil
	t.closeSegment()
	t.channel.Close()
	t.hub.retire(t)
}
