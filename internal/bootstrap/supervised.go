package bootstrap

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/report"
)

// supervised is a rank with a control stream, to its agent or else to rank 0.
type supervised struct {
	self         Self
	conn         *control.Conn
	supervisor   string                          // for messages
	end          func(status int, reason string) // ends the process
	member       *membership.Member              // nil under gorun, where the agent is the member
	firstDeath   chan struct{}                   // closed at the first death, unless the job survives
	disconnected chan struct{}                   // closed when listen returns
	survives     bool

	inbox       inbox
	answers     answers
	joinersWait atomic.Bool
	queries     pendingQueries
	answering   sync.WaitGroup
	recording   sync.Mutex // held while the pieces of one are sent

	mu         sync.Mutex // guards what follows
	dead       []int
	watcher    func(rank int)
	observer   report.Observer
	leaving    bool
	released   bool                  // rank 0 has finished, so no note is passed on any more
	told       map[int]bool          // those that notes went to
	lookups    map[int]chan<- []byte // those not yet answered, by number
	lastLookup int
}

func joinGorun(address string) (Job, error) {
	self, err := selfFromEnvironment()
	if err != nil {
		return nil, err
	}
	address, number := splitControl(address, self.Rank)
	conn, err := control.Dial(address, self.Key, number)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("cannot reach gorun: %w; a rank must share its network namespace, and if the job is over, unset the GORUN_ variables", err)
	case err != nil:
		return nil, fmt.Errorf("cannot reach gorun: %w", proc.Advise(err))
	}
	welcome, err := awaitWelcome(conn, "gorun hung up", "gorun's welcome is malformed; build gorun and the program from the same release")
	if err != nil {
		conn.Close()
		_ = conn.Memory().Close()
		return nil, err
	}
	self.shareMemory(conn.Memory(), int(welcome.LocalRank), int(welcome.LocalRanks))
	return startSupervised(self, welcome, conn, nil, "gorun", exit), nil
}

func startSupervised(self Self, w Welcome, conn *control.Conn, member *membership.Member, supervisor string, end func(status int, reason string)) *supervised {
	self.Cores, self.LocalRanks, self.OneHost, self.Program = w.Cores, int(w.LocalRanks), w.OneHost, int(w.Program)
	if self.ID, self.Newcomer = self.Rank, w.Newcomer; w.Newcomer {
		self.ID = int(w.ID)
	}
	self.Profile, self.Trace, self.Timeout = w.Profile, w.Trace, w.Timeout
	s := &supervised{
		self:         self,
		conn:         conn,
		supervisor:   supervisor,
		end:          end,
		member:       member,
		lookups:      map[int]chan<- []byte{},
		queries:      newPendingQueries(),
		firstDeath:   make(chan struct{}),
		disconnected: make(chan struct{}),
		survives:     w.Survive,
		told:         map[int]bool{},
	}
	go s.listen()
	return s
}

func exit(status int, reason string) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(status)
}

func (s *supervised) listen() {
	defer close(s.disconnected)
	for {
		m, err := s.conn.Receive()
		switch {
		case err != nil:
			s.endUnlessLeaving(1, fmt.Sprintf("rank %d lost its connection to %s, and ends", s.self.Rank, s.supervisor))
			return
		case m.Kind == control.Ended:
			s.endUnlessLeaving(m.Value, fmt.Sprintf("rank %d ends, because %s", s.self.Rank, m.Data))
			return
		case m.Kind == control.Released:
			s.release()
			return
		case m.Kind == control.Note:
			if n, ok := DecodeNote(m.Data); ok {
				s.inbox.put(m.Value, n)
			}
		case m.Kind == control.Died:
			s.noteDeath(m.Rank)
		case m.Kind == control.Gossip && s.member != nil:
			s.member.Receive(membership.Root, m.Data)
		case m.Kind == control.Waiting:
			s.joinersWait.Store(m.Value != 0)
		case m.Kind == control.Admitted:
			if w, err := control.DecodeGob[World](m.Data); err == nil {
				s.answers.put(w, s.self.Newcomer)
			}
		case m.Kind == control.Table:
			if answer := s.takeLookup(m.Value); answer != nil {
				answer <- m.Data
			}
		default:
			s.queries.add(m.Kind)
		}
	}
}

// endUnlessLeaving ends a rank whose job is over, or that nothing supervises any more.
func (s *supervised) endUnlessLeaving(status int, reason string) {
	s.mu.Lock()
	leaving := s.leaving
	s.mu.Unlock()
	if !leaving {
		s.end(status, reason)
	}
}

func (s *supervised) noteDeath(rank int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.dead = append(s.dead, rank); len(s.dead) == 1 && !s.survives {
		close(s.firstDeath)
	}
	if s.watcher != nil && !s.leaving {
		go s.watcher(rank)
	}
}

func (s *supervised) Self() Self { return s.self }

func (s *supervised) Watch(died func(rank int)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher = died
	for _, rank := range s.dead {
		go died(rank)
	}
}

func (s *supervised) Listen(read func(from int, n Note)) { s.inbox.open(read) }

func (s *supervised) Tell(rank int, n Note) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.released {
		s.inbox.put(rank, Note{Kind: Departed})
		return
	}
	s.told[rank] = true
	s.conn.Send(control.Message{Kind: control.Note, Value: rank, Data: n.Encode()})
}

// release answers for every rank from now on. Once rank 0 has finished, all hold the outcome of the last vote.
func (s *supervised) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.released = true
	for rank := range s.told {
		s.inbox.put(rank, Note{Kind: Departed})
	}
}

func (s *supervised) Abort(status int, reason string) {
	reason = reason[:min(len(reason), maxReason)]
	if s.sendLast(control.Message{Kind: control.Aborted, Value: status, Data: []byte(reason)}) != nil {
		fmt.Fprintln(os.Stderr, DescribeAbort(s.self.Rank, status, reason))
	}
	os.Exit(ExitStatus(status))
}

func (s *supervised) Finalize() error {
	defer s.Close()
	if err := s.sendLast(control.Message{Kind: control.Finalized}); err != nil {
		return fmt.Errorf("telling gorun that this rank has finished: %w", err)
	}
	return nil
}

func (s *supervised) sendLast(m control.Message) error {
	s.leave()
	s.sendRecording()
	s.conn.Send(m)
	return s.conn.Flush()
}

func (s *supervised) Close() {
	s.leave()
	s.conn.Close()
	_ = s.self.HostMemory.File.Close()
	<-s.disconnected
	s.member.Close()
	s.answering.Wait()
}

func (s *supervised) leave() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leaving = true
}
