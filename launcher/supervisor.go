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
	"github.com/gorun-mpi/gorun/internal/report"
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
	remote  *agent.Remote // nil if every rank is here
	hosts   []*host
	seed    *bootstrap.Seed
	arbiter *bootstrap.Arbiter
	output  *output
	ranks   *rankTable

	stalls     stallWatch
	snapshots  snapshotQuery
	recordings recordingQuery

	events        chan event
	signals       chan os.Signal
	inputInFlight chan struct{} // see remoteInput

	phase     phase
	failure   *failure     // the first failure
	firstLoss *failure     // the first that the job outlived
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

// An event is a message from a host, or else word that its agent has gone.
type event struct {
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
		ranks:   newRankTable(len(l.hostOf)),
		output:  newOutput(job.TagOutput),
		events:  make(chan event, 64),
		signals: make(chan os.Signal, 8),

		stalls:     newStallWatch(job.Stall),
		recordings: recordingQuery{partial: map[int][]byte{}, whole: map[int][]byte{}},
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
		s.fail(failure{agent.StatusFailure, proc.Advise(err).Error()})
	} else {
		defer s.seed.Close()
	}
	for s.hostsLeft > 0 {
		s.step(nil)
	}

	s.phase = killing
	s.snapshots.conclude()
	s.recordings.conclude()
	s.countSurvivors()
	s.saveRecordings()
	told := s.failure
	s.finishOutput()
	if told == nil && s.failure != nil { // the last of the output went wrong
		s.finishOutput()
	}
	if s.failure == nil {
		return 0
	}
	return s.failure.status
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
	case e := <-s.events:
		s.handleEvent(e)
	case sig := <-s.signals:
		s.signaled(sig.(syscall.Signal))
	case err := <-s.output.failures:
		s.outputFailed(err)
	case <-s.timeout:
		s.timedOut()
	case now := <-s.stalls.ticks:
		s.takeSamples(now)
	case <-s.snapshots.deadline:
		s.snapshots.conclude()
	case <-s.recordings.deadline:
		s.recordings.conclude()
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

func (s *supervisor) handleEvent(e event) {
	if s.silentEnd != nil {
		s.silentEnd = time.After(silentEnd)
	}
	switch m := e.message; {
	case e.gone:
		s.hostsLeft--
		if e.lost != nil {
			s.hostLost(e.from, e.lost)
		}
	case m.Kind == control.Stdout || m.Kind == control.Stderr:
		s.output.add(e.from.link, m)
	case m.Kind == control.Recording:
		s.recordings.take(m)
	case m.Kind == control.Snapshot:
		s.takeSnapshot(m)
	case m.Kind == control.Sample:
		s.stalls.samples[m.Rank], _ = control.DecodeFixed[report.Sample](m.Data) // a malformed one counts as no answer
	case s.phase == killing:
		s.stopWaitingIfGone(m)
	case m.Kind == control.Dying:
		s.announce(m.Rank)
	case m.Kind == control.Note:
		s.takeNote(m)
	case m.Kind == control.Failed:
		s.fail(failure{m.Value, e.from.about(string(m.Data))})
	case m.Kind == control.Fetch:
		go sendProgram(e.from.link, s.remote.Executables[m.Value].Path)
	case m.Kind == control.MoreIn:
		<-s.inputInFlight
	case m.Kind == control.Gossip:
		if err := s.seed.Receive(m.Rank, m.Data); err != nil {
			s.fail(failure{agent.StatusFailure, err.Error()})
		}
	default:
		if m.Kind == control.Finalized {
			s.arbiter.Finish(m.Rank)
		}
		for _, d := range s.ranks.note(m) {
			s.rankDied(d)
		}
		s.stopWaitingIfGone(m)
	}
}

// stopWaitingIfGone stops waiting for a rank, if m says that it has left.
func (s *supervisor) stopWaitingIfGone(m control.Message) {
	switch m.Kind {
	case control.Finalized, control.Aborted, control.Exited, control.Signaled, control.Left:
		s.snapshots.stopWaitingFor(m.Rank)
		s.recordings.stopWaitingFor(m.Rank)
	}
}

func (s *supervisor) outputFailed(err error) {
	f := failure{agent.StatusFailure, fmt.Sprintf("cannot write the job's output: %v", err)}
	if errors.Is(err, syscall.EPIPE) {
		f = failure{status: signalStatus(syscall.SIGPIPE)} // in silence, as any filter ends
	}
	// Ctrl-C ends the reader of a pipeline too, which must not cost the ranks their grace.
	if s.phase == interrupted {
		s.noteFailure(f)
	} else {
		s.fail(f)
	}
}

// noteFailure records a failure, unless another came first.
func (s *supervisor) noteFailure(f failure) {
	if s.failure == nil {
		s.failure = &f
	}
}

// fail records a failure, and kills the ranks once they have sent their recordings.
func (s *supervisor) fail(f failure) {
	s.noteFailure(f)
	if s.phase != killing {
		s.phase = killing
		s.collect(s.killAll)
	}
}

// giveUp is like fail, and also stops waiting for a reader that takes no output.
func (s *supervisor) giveUp(f failure) {
	s.fail(f)
	if s.abandon == nil {
		s.abandon = time.After(lastOutputTime)
	}
}

func (s *supervisor) broadcast(m control.Message) {
	for _, h := range s.hosts {
		h.link.Send(m)
	}
}

// finishOutput writes what is left, and then the failure's text.
func (s *supervisor) finishOutput() {
	lastLine := ""
	if s.failure != nil {
		lastLine = s.failure.text
	}
	if s.abandoned { // the ranks were slow to die, and the reader deserves its time
		s.abandoned, s.abandon = false, time.After(lastOutputTime)
	}
	done := s.output.finish(lastLine)
	for !s.abandoned {
		if s.step(done) {
			break
		}
	}
	for len(s.output.failures) > 0 {
		s.outputFailed(<-s.output.failures)
	}
}
