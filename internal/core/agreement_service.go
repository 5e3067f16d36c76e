package core

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/agree"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/race"
)

// An agreementService runs all of one rank's agreements. Their messages have a channel of
// their own, which neither Revoke nor Finalize stops, and its handler answers for
// a rank whose calls have long returned.
type agreementService struct {
	rt      *Runtime
	channel *engine.Channel

	mu sync.Mutex // guards what follows, and every series
	// series holds, by context, those that may yet hold an instance or that have one open.
	series map[contextID]*series
	// over says that this rank has entered Finalize.
	over bool
	// entering says that this rank is a newcomer that has yet to open its first series. Packets for others wait in held.
	entering bool
	held     []arrival
}

// A series is the agreements on one context.
type series struct {
	service *agreementService
	context contextID
	// comm is who votes. It may not have its ranks before the first instance.
	comm    *Comm
	started uint64
	open    map[uint64]*instance
	// early holds the messages for instances that this rank has not started.
	early  []arrival
	closed bool
	// lasting says that Finalize does not close it.
	lasting bool
}

// A path is how a packet comes or goes: by an endpoint, or else through the job, for a process.
type path struct {
	endpoint *engine.Endpoint
	process  *process
}

type arrival struct {
	from path
	agree.Packet
}

// An instance is one agreement. It goes on to its end whether or not anybody waits for it.
type instance struct {
	series  *series
	number  uint64
	machine *agree.Machine
	ended   atomic.Bool // and so the machine no longer changes
	// request wakes those who wait, when it is completed.
	request *engine.Request
}

const packetHandler = 0

func newAgreementService(rt *Runtime) (*agreementService, error) {
	channel, err := rt.worker.OpenChannel(uint64(agreementContext), engine.ChannelConfig{Class: engine.Control})
	if err != nil {
		return nil, err
	}
	svc := &agreementService{rt: rt, entering: rt.newcomer, channel: channel, series: map[contextID]*series{}}
	channel.Handle(packetHandler, func(m engine.ActiveMessage) { svc.onPacket(path{endpoint: m.From}, m.Payload) })
	return svc, nil
}

// openSeries comes before any other rank can know of the context.
func (svc *agreementService) openSeries(context contextID, c *Comm) *series {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	s := &series{service: svc, context: context, comm: c, closed: svc.over}
	svc.series[context] = s
	return s
}

// openLastingSeries is for the votes that must be held even once this rank has entered Finalize.
func (svc *agreementService) openLastingSeries(context contextID, c *Comm) *series {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	s := &series{service: svc, context: context, comm: c, lasting: true}
	svc.series[context] = s
	return s
}

// entered follows the opening of a newcomer's first series.
func (svc *agreementService) entered() {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	held := svc.held
	svc.entering, svc.held = false, nil
	for _, a := range held {
		svc.deliver(a)
	}
}

func (s *series) voters() *Comm {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	return s.comm
}

// setVoters comes before the first instance.
func (s *series) setVoters(c *Comm) {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	s.comm = c
}

// vote starts the next instance, or returns nil if the series is closed. Before any other
// rank can see the instance end, prepare is called with its number.
func (s *series) vote(flags uint8, prepare func(number uint64)) *instance {
	svc, c := s.service, s.comm
	defer svc.rt.handleFailures()
	svc.mu.Lock()
	if s.closed {
		svc.mu.Unlock()
		return nil
	}
	s.started++
	in := &instance{series: s, number: s.started}
	if s.open == nil {
		s.open = map[uint64]*instance{}
	}
	s.open[in.number] = in
	svc.mu.Unlock()

	if prepare != nil {
		prepare(in.number)
	}
	in.request = svc.channel.NewRequest(race.Claim{})

	svc.mu.Lock()
	defer svc.mu.Unlock()
	var sends []agree.Send
	in.machine, sends = agree.Start(c.rank, c.Size(), flags, c.deadRanks())
	in.proceed(sends)
	s.replay()
	return in
}

// proceed follows each step of the machine. The deaths that it records are the caller's to handle.
func (in *instance) proceed(sends []agree.Send) {
	s, c := in.series, in.series.comm
	for _, rank := range in.machine.Dead() {
		c.recordDeath(rank)
	}
	for _, send := range sends {
		to := path{process: c.process(send.To)}
		to.endpoint, _ = c.Endpoint(send.To) // a rank that no transport reaches still has its vote
		s.service.send(to, agree.Packet{Context: uint64(s.context), Number: in.number, From: c.rank, To: send.To, Message: send.Message})
	}
	if _, state := in.machine.Outcome(); state != agree.Open {
		delete(s.open, in.number)
		s.forgetIfDone()
		in.ended.Store(true)
		in.request.Complete(engine.Status{}, nil)
	}
}

// await returns the outcome, once the deaths that it names have been acted on.
func (in *instance) await(ctx context.Context) (agree.Decision, agree.State, error) {
	svc := in.series.service
	if err := svc.channel.Await(ctx, nil, 0, in.ended.Load); err != nil {
		return agree.Decision{}, agree.Open, err
	}
	svc.rt.handleFailures()
	decision, state := in.machine.Outcome()
	return decision, state, nil
}

func (svc *agreementService) send(to path, packet agree.Packet) {
	if to.endpoint == nil {
		if !svc.rt.closed.Load() {
			svc.rt.job.Tell(to.process.ID, bootstrap.Note{Kind: bootstrap.Vote, Data: packet.Encode()})
		}
		return
	}
	// Test pushes out a send that a transport holds back. A peer that fails is heard of otherwise.
	_, _, _ = svc.channel.IsendActive(to.endpoint, 0, packetHandler, packet.Encode()).Test()
}

func (svc *agreementService) onPacket(from path, encoded []byte) {
	packet, ok := agree.Decode(encoded)
	if !ok {
		return
	}
	defer svc.rt.handleFailures()
	svc.mu.Lock()
	defer svc.mu.Unlock()
	svc.deliver(arrival{from, packet})
}

func (svc *agreementService) deliver(a arrival) {
	s := svc.series[contextID(a.Context)]
	var in *instance
	if s != nil {
		in = s.open[a.Number]
	}
	switch {
	case in != nil && in.machine != nil:
		in.proceed(in.machine.Receive(a.From, a.Message))
	case in != nil || s != nil && !s.closed && a.Number > s.started:
		s.early = append(s.early, a)
	case svc.entering:
		svc.held = append(svc.held, a)
	default:
		if answer, due := agree.AnswerFromOutside(a.Message); due {
			svc.send(a.from, agree.Packet{Context: a.Context, Number: a.Number, From: a.To, To: a.From, Message: answer})
		}
	}
}

func (s *series) replay() {
	early := s.early
	s.early = nil
	for _, a := range early {
		s.service.deliver(a)
	}
}

func (svc *agreementService) onDeath(failed *process) {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	for _, s := range svc.series {
		for _, in := range s.open {
			if rank := s.comm.rankOf(failed); rank != Undefined && in.machine != nil {
				in.proceed(in.machine.Died(rank))
			}
		}
	}
}

// onDeparture stands in for the answers of a rank that has left the job.
func (s *series) onDeparture(departed *process) {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	for _, in := range s.open {
		if in.machine != nil {
			in.proceed(in.machine.Receive(s.comm.rankOf(departed), agree.Message{Kind: agree.Done}))
		}
	}
}

// close tells the ranks that ask, now or later, that this one will start no more instances.
func (s *series) close() {
	s.service.mu.Lock()
	defer s.service.mu.Unlock()
	s.closeLocked()
}

func (s *series) closeLocked() {
	s.closed = true
	s.replay()
	s.forgetIfDone()
}

func (s *series) forgetIfDone() {
	if s.closed && len(s.open) == 0 {
		delete(s.service.series, s.context)
	}
}

// closeAll closes every series that is not lasting, and those that are opened later.
func (svc *agreementService) closeAll() {
	svc.mu.Lock()
	defer svc.mu.Unlock()
	svc.over = true
	for _, s := range svc.series {
		if !s.lasting {
			s.closeLocked()
		}
	}
}
