package engine

import (
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A Plan is an exchange of blocks that is worked out once, and started many times, each time on any memory that holds
// them. Such a step has one request, which its last send or receive completes. So it needs no goroutine, and no task.
type Plan struct {
	channel *Channel
	config  PlanConfig

	// The worker's lock guards the rest.
	region  datatype.Region // is lent to each block in turn
	spare   *step
	pending int
	onIdle  func()
}

// PlanConfig says what each step of a plan does. No block that is written overlaps another.
type PlanConfig struct {
	// Call names the steps in errors and reports.
	Call  string
	Peers []PlanPeer
	// The step itself copies From to To, as [datatype.Sequence.CopyTo] does.
	From, To *datatype.Sequence
}

// A PlanPeer is sent one message in each step, and sends one.
type PlanPeer struct {
	Endpoint       *Endpoint
	Envelope, Want Envelope
	Send, Recv     *datatype.Sequence
}

// Stepping is the direction of a plan's step, in its [OpError].
const Stepping = external + 1

// A step is one run of a plan. Its sends and receives are its parts.
type step struct {
	plan  *Plan
	whole *operation
	parts []*operation // some may be done, and in use elsewhere
	left  int
	// ofParts is the request of every part. Nobody sees it.
	ofParts Request
	spare   *step
}

// NewPlan returns a plan whose messages travel on ch.
func (ch *Channel) NewPlan(config PlanConfig) *Plan { return &Plan{channel: ch, config: config} }

// Start begins a step. The request is done once every message is, and has the error of the first that failed.
func (p *Plan) Start(memory []byte) *Request {
	ch, w := p.channel, p.channel.worker
	var claim race.Claim
	var claimed []byte
	if race.Enabled && !w.heap.Holds(memory) { // the detector does not see the heap
		claimed = p.claim(&claim, memory)
	}
	w.driver.Lock()
	whole := ch.newOperation(Stepping, nil, Envelope{}, claimed)
	r := whole.nameRequest(p.config.Call, claim)
	if ch.err != nil {
		whole.fail(ch.err)
		w.driver.Unlock()
		return r
	}
	s := p.newStep(whole)
	p.region.Memory = memory
	for i := range p.config.Peers {
		s.send(&p.config.Peers[i])
	}
	for i := range p.config.Peers {
		claimed = s.receive(&p.config.Peers[i], claimed)
	}
	p.region.Memory = nil
	s.endPart()
	w.driver.Unlock()
	if claimed == nil {
		p.config.From.CopyTo(p.config.To, memory) // while the messages travel
	}
	return r
}

// claim returns the buffer that stands for all that a step writes: each peer's message, and then its own copy, which is there already.
func (p *Plan) claim(claim *race.Claim, memory []byte) []byte {
	var read, written [][]byte
	for _, peer := range p.config.Peers {
		read, written = append(read, peer.Send.Runs(memory)...), append(written, peer.Recv.Runs(memory)...)
	}
	for _, run := range append(read, p.config.From.Runs(memory)...) {
		claim.Read(run) // before the writes, or it would look for an overlap with each
	}
	claimed := claim.WriteRuns(append(written, p.config.To.Runs(memory)...))
	from := datatype.Region{Memory: memory}
	from.Layout.SetSequence(p.config.From)
	cursor := from.Cursor()
	cursor.Pack(claimed[len(claimed)-cursor.Len():])
	claim.Begin(p.channel.claims, p.channel.worker.claims)
	return claimed
}

// WhenIdle has f called once no step is pending, perhaps at once. It must not call the worker.
func (p *Plan) WhenIdle(f func()) {
	p.channel.worker.driver.Lock()
	defer p.channel.worker.driver.Unlock()
	if p.pending == 0 {
		f()
	} else {
		p.onIdle = f
	}
}

// newStep counts one part too many, so that the step cannot end before all have started.
func (p *Plan) newStep(whole *operation) *step {
	s := p.spare
	if s == nil {
		s = &step{plan: p}
	}
	p.spare, p.pending = s.spare, p.pending+1
	s.whole, s.parts, s.left = whole, s.parts[:0], 1
	whole.state, whole.step = moving, s
	return s
}

// adopt makes op a part. Its channel is only there to make finish call signalDone, so other operations pay for no further test.
func (s *step) adopt(op *operation) {
	op.step, op.request, op.done = s, &s.ofParts, alreadyDone
	s.parts, s.left = append(s.parts, op), s.left+1
}

func (s *step) send(to *PlanPeer) {
	ch, region := s.plan.channel, &s.plan.region
	region.Layout.SetSequence(to.Send)
	if l := ch.sendBlockAtOnce(to.Endpoint, to.Envelope, region); l != nil {
		l.FlushBatch()
		return
	}
	op := ch.newBlockSend(to.Endpoint, to.Envelope, region)
	s.adopt(op)
	if op.startSend(sendMode{id: wire.TaggedID}); op.step == s || ch.worker.driver.HasBacklog() {
		ch.worker.driver.ExpectWork()
	}
}

// receive takes the start of claimed in place of its block, unless that is nil, and returns the rest.
func (s *step) receive(from *PlanPeer, claimed []byte) []byte {
	ch, region, size := s.plan.channel, &s.plan.region, from.Recv.Size()
	region.Layout.SetSequence(from.Recv)
	op := ch.newOperation(Receiving, from.Endpoint, from.Want, nil)
	if op.setBlock(region); claimed != nil {
		op.block.cursor, claimed = datatype.Contiguous(claimed[:size]), claimed[size:]
	}
	if size > lane.MinEager { // its sender will wait for an answer
		ch.worker.driver.ExpectWork()
	}
	s.adopt(op)
	op.start()
	return claimed
}

// onPartDone takes a part that has just finished.
func (s *step) onPartDone(op *operation) {
	op.step, op.done = nil, nil
	if failure, failed := op.err.(*OpError); failed && s.whole.err == nil { //nolint:errorlint // a part's error is not explained
		failure.Call, failure.Direction = s.plan.config.Call, Stepping
		s.whole.err = failure
	}
	s.endPart()
}

func (s *step) endPart() {
	if s.left--; s.left > 0 {
		return
	}
	p, whole := s.plan, s.whole
	whole.step, s.whole = nil, nil
	s.spare, p.spare = p.spare, s
	whole.finish()
	if p.pending--; p.pending == 0 && p.onIdle != nil {
		p.onIdle()
	}
}

// describe names one peer that the step waits for. It prefers a receive, and those are last.
func (s *step) describe() Pending {
	p := Pending{Context: s.plan.channel.context, IsRequest: true, Call: s.plan.config.Call}
	for _, op := range s.parts {
		if op.step == s {
			p.Peer, p.Incoming = uint64(op.endpoint.lanes.Peer.Worker), op.direction == Receiving
		}
	}
	return p
}
