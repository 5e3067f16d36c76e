package launcher

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/proc"
)

const (
	statusTimeout = 124
	// lastOutputTime is how long a job that has run out of time still waits for
	// a reader to take its output.
	lastOutputTime = 2 * time.Second
)

// A phase is how far a job is on the way to its end.
type phase int

const (
	running     phase = iota
	interrupted       // the ranks have had a signal, and have the grace period to end
	killing
)

// A supervisor makes every decision about a job. One goroutine owns it.
type supervisor struct {
	job     Job
	layout  layout
	hostOf  []int
	visit   *agent.Visit // nil if every rank is here
	hosts   []*host
	seed    *bootstrap.Seed
	arbiter *bootstrap.Arbiter
	output  *output
	roster  *roster

	stalls     stallWatch
	inquiry    inquiry
	collection collection

	news          chan news
	signals       chan os.Signal
	inputInFlight chan struct{} // see remoteInput

	phase     phase
	verdict   *verdict     // the first failure
	firstLoss *verdict     // the first that the job outlived
	announced map[int]bool // the dead of whom the ranks have been told
	expelled  map[int]bool // those that were ended for a broken link
	hostsLeft int
	interrupt interruption
	timeout   <-chan time.Time
	graceOver <-chan time.Time
	slowStart <-chan time.Time
	silentEnd <-chan time.Time
	abandon   <-chan time.Time
	abandoned bool
}

// news is a message from a host, or else word that its agent has gone.
type news struct {
	from    *host
	message control.Message
	gone    bool
	lost    error // why it went too soon
}

func newSupervisor(job Job, l layout) *supervisor {
	s := &supervisor{
		job:     job,
		layout:  l,
		hostOf:  l.hostOf,
		roster:  newRoster(len(l.hostOf)),
		output:  newOutput(job.TagOutput),
		news:    make(chan news, 64),
		signals: make(chan os.Signal, 8),

		stalls:     newStallWatch(job.Stall),
		collection: collection{partial: map[int][]byte{}, whole: map[int][]byte{}},
		announced:  map[int]bool{},
		expelled:   map[int]bool{},
	}
	s.arbiter = bootstrap.NewArbiter(l.hostOf, s.deliverNote)
	return s
}

func (s *supervisor) run() int {
	if s.job.Timeout > 0 {
		s.timeout = time.After(s.job.Timeout)
	}
	if err := s.start(); err != nil {
		s.fail(verdict{agent.StatusFailure, proc.Advise(err).Error()})
	} else {
		defer s.seed.Close()
	}
	for s.hostsLeft > 0 {
		s.step(nil)
	}

	s.phase = killing
	s.concludeInquiry()
	s.collection.conclude()
	s.countSurvivors()
	s.saveRecordings()
	told := s.verdict
	s.finishOutput()
	if told == nil && s.verdict != nil { // the last of the output went wrong
		s.finishOutput()
	}
	if s.verdict == nil {
		return 0
	}
	return s.verdict.status
}

// start starts the agents first, and gets ready for them while they load.
func (s *supervisor) start() (err error) {
	secret := rand.Text()
	if err := s.startAgents(s.job.plans(s.hostOf, secret)); err != nil {
		return err
	}
	reply := func(rank int, message []byte) {
		s.hosts[s.hostOf[rank]].link.Send(control.Message{Kind: control.Gossip, Rank: rank, Data: message})
	}
	push := func(table []byte) { s.broadcast(control.Message{Kind: control.Table, Data: table}) }
	s.seed, err = bootstrap.NewSeed(bootstrap.KeyFromSecret(secret), s.hostOf, reply, push)
	return err
}

// step handles one event, and reports whether that was the closing of done.
func (s *supervisor) step(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case n := <-s.news:
		s.hear(n)
	case sig := <-s.signals:
		s.signaled(sig.(syscall.Signal))
	case err := <-s.output.failures:
		s.outputFailed(err)
	case <-s.timeout:
		s.timedOut()
	case now := <-s.stalls.ticks:
		s.takePulses(now)
	case <-s.inquiry.deadline:
		s.concludeInquiry()
	case <-s.collection.deadline:
		s.collection.conclude()
	case <-s.graceOver:
		s.cutShort(fmt.Sprintf("%v after %s", s.job.Grace, s.interrupt))
	case <-s.slowStart:
		if hosts := s.unanswered(); hosts != "" && s.phase == running {
			s.output.say(fmt.Sprintf("still starting after %v%s", slowStart, hosts))
		}
	case <-s.silentEnd:
		for _, h := range s.hosts {
			h.drop()
		}
	case <-s.abandon:
		s.abandoned = true
	}
	return false
}

func (s *supervisor) hear(n news) {
	if s.silentEnd != nil {
		s.silentEnd = time.After(silentEnd)
	}
	switch m := n.message; {
	case n.gone:
		s.hostsLeft--
		if n.lost != nil {
			s.hostLost(n.from, n.lost)
		}
	case m.Kind == control.Stdout || m.Kind == control.Stderr:
		s.output.add(n.from.link, m)
	case m.Kind == control.Recording:
		s.collection.take(m)
	case m.Kind == control.Snapshot:
		s.takeSnapshot(m)
	case m.Kind == control.Pulse:
		s.stalls.pulses[m.Rank] = bootstrap.DecodePulse(m.Data)
	case s.phase == killing:
		s.expectNoAnswer(m)
	case m.Kind == control.Dying:
		s.announce(m.Rank)
	case m.Kind == control.Note:
		s.takeNote(m)
	case m.Kind == control.Failed:
		s.fail(verdict{m.Value, n.from.about(string(m.Data))})
	case m.Kind == control.Fetch:
		go sendProgram(n.from.link, s.visit.Files[m.Value].Path)
	case m.Kind == control.MoreIn:
		<-s.inputInFlight
	case m.Kind == control.Gossip:
		if err := s.seed.Receive(m.Rank, m.Data); err != nil {
			s.fail(verdict{agent.StatusFailure, err.Error()})
		}
	default:
		if m.Kind == control.Finalized {
			s.arbiter.Finish(m.Rank)
		}
		for _, d := range s.roster.note(m) {
			s.rankDied(d)
		}
		s.expectNoAnswer(m)
	}
}

// expectNoAnswer stops waiting for a rank, if m says that it has left.
func (s *supervisor) expectNoAnswer(m control.Message) {
	switch m.Kind {
	case control.Finalized, control.Aborted, control.Exited, control.Signaled, control.Left:
		s.expectNoSnapshot(m.Rank)
		s.collection.expectNothing(m.Rank)
	}
}

func (s *supervisor) outputFailed(err error) {
	v := verdict{agent.StatusFailure, fmt.Sprintf("cannot write the job's output: %v", err)}
	if errors.Is(err, syscall.EPIPE) {
		v = verdict{status: signalStatus(syscall.SIGPIPE)} // in silence, as any filter ends
	}
	// Ctrl-C ends the reader of a pipeline too, which must not cost the ranks their grace.
	if s.phase == interrupted {
		s.blame(v)
	} else {
		s.fail(v)
	}
}

// blame records a failure, unless another came first.
func (s *supervisor) blame(v verdict) {
	if s.verdict == nil {
		s.verdict = &v
	}
}

// fail records a failure, and kills the ranks once they have sent their recordings.
func (s *supervisor) fail(v verdict) {
	s.blame(v)
	if s.phase != killing {
		s.phase = killing
		s.collect(s.killAll)
	}
}

// giveUp is like fail, and also stops waiting for a reader that takes no output.
func (s *supervisor) giveUp(v verdict) {
	s.fail(v)
	if s.abandon == nil {
		s.abandon = time.After(lastOutputTime)
	}
}

func (s *supervisor) broadcast(m control.Message) {
	for _, h := range s.hosts {
		h.link.Send(m)
	}
}

// finishOutput writes what is left, and then the verdict.
func (s *supervisor) finishOutput() {
	lastWord := ""
	if s.verdict != nil {
		lastWord = s.verdict.text
	}
	if s.abandoned { // the ranks were slow to die, and the reader deserves its time
		s.abandoned, s.abandon = false, time.After(lastOutputTime)
	}
	done := s.output.finish(lastWord)
	for !s.abandoned {
		if s.step(done) {
			break
		}
	}
	for len(s.output.failures) > 0 {
		s.outputFailed(<-s.output.failures)
	}
}
