package mpi

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/agree"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/race"
)

// An election runs all of one rank's agreements. Their messages have a channel of
// their own, which neither Revoke nor Finalize stops, and its handler answers for
// a rank whose calls have long returned.
type election struct {
	process *process
	channel *engine.Channel

	mu sync.Mutex // guards what follows, and every poll
	// polls holds, by context, those that may yet hold a ballot or that have one open.
	polls map[uint64]*poll
	// over says that this rank has entered Finalize.
	over bool
}

// A poll is the series of agreements on one context.
type poll struct {
	election *election
	context  uint64
	// comm is who votes. It may not have its ranks before the first ballot.
	comm    *Comm
	started uint64
	open    map[uint64]*ballot
	// early holds the messages for ballots that this rank has not started.
	early  []arrival
	closed bool
}

// A path is how a packet comes or goes: by an endpoint, or else through the job, for a world rank.
type path struct {
	endpoint *engine.Endpoint
	rank     int
}

type arrival struct {
	from path
	agree.Packet
}

// A ballot is one agreement. It goes on to its end whether or not anybody waits for it.
type ballot struct {
	poll    *poll
	number  uint64
	machine *agree.Machine
	ended   atomic.Bool // and so the machine no longer changes
	// request wakes those who wait, when it is completed.
	request *engine.Request
}

const ballotHandler = 0

func newElection(p *process) (*election, error) {
	channel, err := p.worker.OpenChannel(electionContext, engine.ChannelConfig{Class: engine.Control})
	if err != nil {
		return nil, err
	}
	e := &election{process: p, channel: channel, polls: map[uint64]*poll{}}
	channel.Handle(ballotHandler, func(m engine.ActiveMessage) { e.onPacket(path{endpoint: m.From}, m.Payload) })
	return e, nil
}

// openPoll comes before any other rank can know of the context.
func (e *election) openPoll(context uint64, c *Comm) *poll {
	e.mu.Lock()
	defer e.mu.Unlock()
	p := &poll{election: e, context: context, comm: c, closed: e.over}
	e.polls[context] = p
	return p
}

// vote starts the next ballot, or returns nil if the poll is closed. Before any other
// rank can see the ballot end, prepare is called with its number.
func (p *poll) vote(ok bool, prepare func(number uint64)) *ballot {
	e, c := p.election, p.comm
	defer e.process.bury()
	e.mu.Lock()
	if p.closed {
		e.mu.Unlock()
		return nil
	}
	p.started++
	b := &ballot{poll: p, number: p.started}
	if p.open == nil {
		p.open = map[uint64]*ballot{}
	}
	p.open[b.number] = b
	e.mu.Unlock()

	if prepare != nil {
		prepare(b.number)
	}
	b.request = e.channel.NewRequest(race.Claim{})

	e.mu.Lock()
	defer e.mu.Unlock()
	var letters []agree.Letter
	b.machine, letters = agree.Start(c.rank, c.Size(), ok, c.deadRanks())
	b.proceed(letters)
	p.replay()
	return b
}

// proceed follows each step of the machine. The deaths that it records are the caller's to bury.
func (b *ballot) proceed(letters []agree.Letter) {
	p, c := b.poll, b.poll.comm
	for _, rank := range b.machine.Dead() {
		c.recordDeath(rank)
	}
	for _, letter := range letters {
		to := path{rank: c.worldRanks[letter.To]}
		to.endpoint, _ = c.process.endpoint(to.rank) // a rank that no transport reaches still has its vote
		p.election.send(to, agree.Packet{Context: p.context, Number: b.number, From: c.rank, To: letter.To, Message: letter.Message})
	}
	if _, state := b.machine.Outcome(); state != agree.Open {
		delete(p.open, b.number)
		p.forgetIfDone()
		b.ended.Store(true)
		b.request.Complete(engine.Status{}, nil)
	}
}

// await returns the outcome, once the deaths that it names have been acted on.
func (b *ballot) await(ctx context.Context) (agree.Decision, agree.State, error) {
	e := b.poll.election
	if err := e.channel.Await(ctx, nil, 0, b.ended.Load); err != nil {
		return agree.Decision{}, agree.Open, err
	}
	e.process.bury()
	decision, state := b.machine.Outcome()
	return decision, state, nil
}

func (e *election) send(to path, packet agree.Packet) {
	if to.endpoint == nil {
		if !e.process.closed.Load() {
			e.process.job.Tell(to.rank, bootstrap.Note{Kind: bootstrap.Vote, Data: packet.Encode()})
		}
		return
	}
	// Test pushes out a send that a transport holds back. A peer that fails is heard of otherwise.
	_, _, _ = e.channel.IsendActive(to.endpoint, 0, ballotHandler, packet.Encode()).Test()
}

func (e *election) onPacket(from path, encoded []byte) {
	packet, ok := agree.Decode(encoded)
	if !ok {
		return
	}
	defer e.process.bury()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.deliver(arrival{from, packet})
}

func (e *election) deliver(a arrival) {
	p := e.polls[a.Context]
	var b *ballot
	if p != nil {
		b = p.open[a.Number]
	}
	switch {
	case b != nil && b.machine != nil:
		b.proceed(b.machine.Receive(a.From, a.Message))
	case b != nil || p != nil && !p.closed && a.Number > p.started:
		p.early = append(p.early, a)
	default:
		if answer, due := agree.AnswerFromOutside(a.Message); due {
			e.send(a.from, agree.Packet{Context: a.Context, Number: a.Number, From: a.To, To: a.From, Message: answer})
		}
	}
}

func (p *poll) replay() {
	early := p.early
	p.early = nil
	for _, a := range early {
		p.election.deliver(a)
	}
}

func (e *election) onDeath(worldRank int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.polls {
		for _, b := range p.open {
			if rank := p.comm.rankOfWorld(worldRank); rank != Undefined && b.machine != nil {
				b.proceed(b.machine.Died(rank))
			}
		}
	}
}

// onDeparture stands in for the answers of a rank that has left the job.
func (p *poll) onDeparture(rank int) {
	p.election.mu.Lock()
	defer p.election.mu.Unlock()
	for _, b := range p.open {
		if b.machine != nil {
			b.proceed(b.machine.Receive(rank, agree.Message{Kind: agree.Done}))
		}
	}
}

// close tells the ranks that ask, now or later, that this one will start no more ballots.
func (p *poll) close() {
	p.election.mu.Lock()
	defer p.election.mu.Unlock()
	p.closeLocked()
}

func (p *poll) closeLocked() {
	p.closed = true
	p.replay()
	p.forgetIfDone()
}

func (p *poll) forgetIfDone() {
	if p.closed && len(p.open) == 0 {
		delete(p.election.polls, p.context)
	}
}

// closeAllBut closes every other poll, and those that are opened later.
func (e *election) closeAllBut(kept *poll) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.over = true
	for _, p := range e.polls {
		if p != kept {
			p.closeLocked()
		}
	}
}
