package launcher

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/hostwatch"
	"github.com/gorun-mpi/gorun/internal/remote"
)

const (
	// slowStart is when the user hears of hosts that have yet to answer.
	slowStart = 15 * time.Second
	// silentEnd is how long other hosts may say nothing, once told to kill their ranks.
	silentEnd = 3 * time.Second
)

// A hostState says what a host has to do with the job.
type hostState int

const (
	serving   hostState = iota
	offered             // its ranks wait to be admitted
	dismissed           // they never will be
	leaving             // it takes no replacement
	gone
)

// A host is an agent, however it was started.
type host struct {
	number int
	// machine is the number of the first host with the same identity, which is known only in an open job.
	machine  int
	identity string
	state    hostState
	isJoiner bool   // gorun -join has started it
	name     string // empty if the job is all here
	link     *control.Conn
	session  *remote.Session // nil for this host
	step     *localStep      // nil unless this is gorun's host, and a Slurm step is to hold its agent
	// wait is called once link is closed, with whether the agent had finished.
	// It returns when the agent has gone, and says how.
	wait    func(done bool) error
	dropped atomic.Bool
	survey  *agent.Machine // nil unless its agent has answered one
	started bool           // it has no rank left to start

	peer     hostwatch.Peer
	vanished atomic.Bool
}

func (h *host) answered() bool {
	return (h.session == nil || h.session.Started()) && (h.step == nil || h.step.started.Load())
}

// drop stops waiting for another host. If its agent lives, that kills the ranks.
func (h *host) drop() {
	if h.step != nil && !h.answered() {
		h.step.cancel()
	}
	if h.session != nil || h.isJoiner {
		h.dropped.Store(true)
		h.link.Close()
	}
}

// vanish drops a host that has been silent for too long.
func (h *host) vanish() {
	h.vanished.Store(true)
	h.drop()
}

// about puts the host's name to what its agent reported.
func (h *host) about(text string) string {
	if h.name == "" {
		return text
	}
	return h.name + ": " + text
}

func (h *host) describeLoss(cause error) string {
	switch {
	case h.name == "":
		return fmt.Sprintf("lost the agent that runs the ranks: %v", cause)
	case !h.answered():
		return fmt.Sprintf("cannot start the agent on %s: %v", h.name, cause)
	}
	return fmt.Sprintf("lost the agent on %s: %v", h.name, cause)
}

// startAgents starts every host at once.
func (s *supervisor) startAgents(plans []agent.Plan) error {
	for i, where := range s.layout.hosts {
		plans[i].InputRank = s.job.StdinRank
		var h *host
		var err error
		if s.layout.isHere(i) {
			h, err = s.startLocal(plans[i])
		} else {
			h = s.remoteHost(where)
		}
		if err != nil {
			return err
		}
		h.number, h.machine, plans[i].Batch = i, i, s.batch(h)
		if len(plans) > 1 {
			h.name = where.Name
		}
		if s.job.ReportBindings {
			s.reportBindings(plans[i], where)
		}
		if s.startsAtOnce(h, plans) {
			h.link.Send(control.Message{Kind: control.Start, Data: control.EncodeGob(plans[i])})
		}
		s.addHost(h, plans[i].Ranks)
	}
	if s.ownsProcess {
		s.catchSignals() // until now a signal would end this process, and so the job
	}
	return nil
}

// startsAtOnce reports whether h is this host and has the first ranks, whose local numbers no other host can change.
// Even those wait if another name looks like this host's, since its ranks would take a share of the cores.
func (s *supervisor) startsAtOnce(h *host, plans []agent.Plan) bool {
	if h.session != nil || len(plans) == 1 {
		return h.session == nil
	}
	plan := plans[h.number]
	return plan.Ranks[len(plan.Ranks)-1].Number == len(plan.Ranks)-1 && plan.Bindings == nil &&
		!slices.ContainsFunc(s.layout.hosts[1:], hosts.Host.ResemblesThisMachine)
}

// sendPlans reads the programs while the hosts log in, and then lets them start their ranks.
func (s *supervisor) sendPlans(plans []agent.Plan) {
	for i, h := range s.hosts {
		if h.session == nil {
			continue
		}
		if s.remote == nil {
			s.remote, s.slowStart = agent.NewRemote(plans[i].Programs, s.layout.bySrun), time.After(slowStart)
		}
		plans[i].Remote = s.remote
	}
	if s.layout.mayHaveAliases() {
		s.findAliases(plans)
	}
	if s.phase == killing {
		return
	}
	for i, h := range s.hosts {
		if !s.startsAtOnce(h, plans) {
			h.link.Send(control.Message{Kind: control.Start, Data: control.EncodeGob(plans[i])})
		}
	}
	if reader := s.hosts[s.layout.hostOf[s.job.StdinRank]]; reader.session != nil {
		s.inputInFlight = make(chan struct{}, agent.InputWindow)
		go s.relayInput(&remoteInput{link: reader.link, inFlight: s.inputInFlight, done: s.done})
	}
	s.watchHosts(plans)
}

func (s *supervisor) addHost(h *host, ranks []agent.Rank) {
	s.hosts = append(s.hosts, h)
	for _, r := range ranks {
		s.ranks.add(r, h.number)
	}
	if h.survey == nil { // or else the survey has added it before
		s.hostsLeft++
		go s.listen(h)
	}
}

func (s *supervisor) hostOf(id int) *host { return s.hosts[s.ranks.processes[id].host] }

func (s *supervisor) watchHosts(plans []agent.Plan) {
	ranksHere := 0
	for i, h := range s.hosts {
		if h.session == nil || s.layout.bySrun { // any step may be on this host
			ranksHere = max(ranksHere, len(plans[i].Ranks))
		}
	}
	for i, h := range s.hosts {
		if h.session != nil {
			s.watchHost(h, plans[i], ranksHere)
		}
	}
}

// watchHost drops another host if it vanishes before the job is over. A host may come at any time.
// The first begins the watch, which leaves ports for so many ranks on gorun's host.
func (s *supervisor) watchHost(h *host, plan agent.Plan, ranksHere int) {
	if s.job.HostTimeout == 0 {
		return
	}
	if s.peers == nil {
		s.peers = new(hostwatch.Peers)
		go hostwatch.Run(plan.Member(hostwatch.Root, ranksHere), s.peers, s.done)
	}
	h.peer.Name = plan.MemberName()
	h.peer.Beat = func(data []byte) { h.link.Send(control.Message{Kind: control.Beat, Data: data}) }
	h.peer.Lost = h.vanish
	s.peers.Add(&h.peer)
}

// firstMessage covers the time from a login to the agent's first word, after which the agent sends beats.
func (h *host) firstMessage(timeout time.Duration) (control.Message, error) {
	if h.session != nil && timeout > 0 && h.session.Await() {
		defer h.peer.TakeBeat(nil)
		defer hostwatch.Expect(timeout, h.vanish)()
	}
	return h.link.Receive()
}

func (s *supervisor) listen(h *host) {
	m, err := h.firstMessage(s.job.HostTimeout)
	for ; err == nil && m.Kind != control.Done; m, err = h.link.Receive() {
		if h.peer.Heard(); m.Kind == control.Beat && s.parent == nil {
			h.peer.TakeBeat(m.Data)
		} else {
			s.events <- event{from: h, message: m}
		}
	}
	h.peer.Unwatch()
	h.link.Close()
	lost := h.wait(m.Kind == control.Done)
	switch {
	case m.Kind == control.Done:
		lost = nil
	case h.vanished.Load():
		lost = fmt.Errorf("the host has not answered for %v", s.job.HostTimeout)
	case lost == nil:
		lost = errors.New("its link broke")
	}
	s.events <- event{from: h, gone: true, lost: lost}
}

// unanswered names the hosts on which gorun has yet to run, in indented lines that each start with a newline.
func (s *supervisor) unanswered() string {
	var text strings.Builder
	for _, h := range s.hosts {
		if h.answered() {
			continue
		}
		name, output := s.layout.scriptNode, h.step.output
		if h.session != nil {
			name, output = h.name, h.session.Output
		}
		fmt.Fprintf(&text, "\n  no answer yet from %s%s", name, strings.ReplaceAll(output(), "\n", "\n  "))
	}
	return text.String()
}

// killAll has every agent kill its ranks, and waits for no host that has yet to answer.
func (s *supervisor) killAll() {
	for _, h := range s.hosts {
		if h.isJoiner {
			h.end(s.failure.status, "the job has ended: "+s.failure.err().Error())
		} else {
			h.link.Send(control.Message{Kind: control.Kill})
		}
		if !h.answered() {
			h.drop()
		}
	}
	s.silentEnd = time.After(silentEnd)
}
