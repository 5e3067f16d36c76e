package launcher

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/hostwatch"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/internal/roster"
	"github.com/gorun-mpi/gorun/internal/signals"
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
	ctx         context.Context
	ownsProcess bool
	// started gets true once every rank has been started, and is closed after done.
	started chan bool
	done    chan struct{}

	job        Job
	layout     layout
	forwarded  signals.List
	inBatchJob bool
	remote     *agent.Remote // nil if every rank is here
	hosts      []*host
	idle       map[hosts.Host]*host // by identity, agents that the survey has started and that have no ranks
	member     *membership.Member
	peers      *hostwatch.Peers // nil until a host is watched
	arbiter    *bootstrap.Arbiter
	output     *output
	ranks      rankTable
	pmi        pmiWorld
	alone      []int // processes that have become worlds of one, and have yet to be named
	roster     *roster.Roster
	acceptor   *acceptor // nil unless joiners may come
	// parent is the link to the job's own gorun, if this one has only joined.
	parent *control.Conn
	plan   agent.Plan // of the first host

	stalls     stallWatch
	snapshots  snapshotQuery
	recordings recordingQuery

	offers        chan offer
	events        chan event
	signals       chan os.Signal
	cancelled     <-chan struct{} // nil once it has been acted on
	inputFailures chan error
	inputInFlight chan struct{} // see remoteInput

	phase                   phase
	failure                 *failure // the first failure
	firstLoss               *failure // the first that the job outlived
	cause                   error    // of the context, if that ended before any failure
	allEntered              bool     // the first ranks' entries are all known, so Init waits no more
	joinersWait             bool
	overtime                bool // the timeout has passed once, after the last rank's end
	hostsLeft, hostsStarted int
	interrupt               interruption
	timeout                 <-chan time.Time
	graceOver               <-chan time.Time
	slowStart               <-chan time.Time
	silentEnd               <-chan time.Time
	abandon                 <-chan time.Time
	abandoned               bool
}

func newSupervisor(ctx context.Context, job Job, l layout, ownsProcess bool) *supervisor {
	forwarded, _ := signals.ParseList(job.ForwardSignals) // check has reported what is malformed
	s := &supervisor{
		ctx: ctx, ownsProcess: ownsProcess, started: make(chan bool, 1), done: make(chan struct{}),
		cancelled: ctx.Done(), inputFailures: make(chan error, 1),

		forwarded: forwarded, inBatchJob: signals.InBatchJob(),

		job:     job,
		layout:  l,
		output:  newOutput(job.Stdout, job.Stderr, job.TagOutput),
		offers:  make(chan offer),
		events:  make(chan event, 64),
		signals: make(chan os.Signal, 8),

		stalls:     newStallWatch(job.Stall),
		recordings: recordingQuery{partial: map[int][]byte{}, whole: map[int][]byte{}},
	}
	s.countRanks()
	return s
}

// countRanks makes what depends on where the ranks run.
func (s *supervisor) countRanks() {
	s.pmi = pmiWorld{size: len(s.layout.hostOf), began: map[int]bool{}}
	s.arbiter = bootstrap.NewArbiter(s.layout.hostOf, s.deliverNote)
	s.roster = roster.New(len(s.layout.hostOf), s.job.Respawn, rosterOwner{s})
}

func (s *supervisor) run() Result {
	defer s.output.close()
	if s.job.DryRun {
		return s.dryRun()
	}
	if s.job.Timeout > 0 {
		s.timeout = time.After(s.job.Timeout)
	}
	if err := s.start(); err != nil {
		s.fail(jobFailure(agent.StatusFailure, proc.Advise(err).Error()))
	}
	defer s.member.Close()
	for s.hostsLeft > 0 {
		s.step(nil)
	}

	s.phase = killing
	s.admitNoMore()
	s.leaveParent()
	if len(s.inputFailures) > 0 {
		s.inputFailed(<-s.inputFailures)
	}
	s.snapshots.conclude()
	s.recordings.conclude()
	s.sayAlone()
	s.countSurvivors()
	s.saveRecordings()
	told := s.failure
	s.finishOutput()
	if told == nil && s.failure != nil { // the last of the output went wrong
		s.finishOutput()
	}
	return s.result()
}

func (s *supervisor) dryRun() Result {
	if err := s.layout.print(s.job); err != nil {
		fmt.Fprintln(s.job.Stderr, prefix+err.Error())
		return Result{agent.StatusFailure, noRank, err}
	}
	return Result{Rank: noRank}
}

// start starts the agents first, and gets ready for them while they load.
func (s *supervisor) start() error {
	if s.job.Join != "" {
		return s.join()
	}
	if !s.layout.isSettled() && !s.survey() {
		return nil
	}
	defer s.dismissIdle()
	plans := s.job.plans(s.layout, rand.Text())
	describeToPMI(plans, s.layout.hostOf)
	s.plan = plans[0]
	if err := s.listenForJoiners(); err != nil {
		return err
	}
	if err := s.startAgents(plans); err != nil {
		return err
	}
	if err := s.openGossip(s.plan.Secret); err != nil {
		return err
	}
	s.sendPlans(plans)
	return nil
}

// step handles one event, and reports whether that was the closing of done.
func (s *supervisor) step(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case e := <-s.events:
		s.handleEvent(e)
		s.checkPMI(e.message.Rank)
	case o := <-s.offers:
		s.takeOffer(o)
	case <-s.member.Due():
		s.member.RunDue()
	case sig := <-s.signals:
		s.signaled(sig.(syscall.Signal))
	case <-s.cancelled:
		s.contextEnded()
	case err := <-s.inputFailures:
		s.inputFailed(err)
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

func (s *supervisor) broadcast(m control.Message) {
	for _, h := range s.hosts {
		h.link.Send(m)
	}
}
