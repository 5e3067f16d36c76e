package launcher

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/hostwatch"
	"github.com/gorun-mpi/gorun/internal/remote"
)

const (
	// slowStart is when the user hears of hosts that have yet to answer.
	slowStart = 15 * time.Second
	// silentEnd is how long other hosts may say nothing, once told to kill their ranks.
	silentEnd = 3 * time.Second
)

// A host is an agent, however it was started.
type host struct {
	name    string // empty if the job is all here
	link    *control.Conn
	session *remote.Session // nil for this host
	// wait is called once link is closed, with whether the agent had finished.
	// It returns when the agent has gone, and says how.
	wait    func(done bool) error
	dropped atomic.Bool

	peer     hostwatch.Peer
	vanished atomic.Bool
}

func (h *host) answered() bool { return h.session == nil || h.session.Started() }

// drop stops waiting for another host. If its agent lives, that kills the ranks.
func (h *host) drop() {
	if h.session != nil {
		h.dropped.Store(true)
		h.link.Close()
	}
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

// startAgents starts every host at once, and reads the programs while they log in.
func (s *supervisor) startAgents(plans []agent.Plan) error {
	for i, where := range s.layout.hosts {
		var h *host
		var err error
		if s.layout.isHere(i) {
			h, err = startLocal(plans[i])
		} else {
			h, err = startRemote(s.layout.shell, where)
		}
		if err != nil {
			return err
		}
		if len(plans) > 1 {
			h.name = where.Name
		}
		if h.session == nil {
			h.link.Send(control.Message{Kind: control.Start, Data: control.EncodeGob(plans[i])})
		}
		s.hosts = append(s.hosts, h)
		s.hostsLeft++
		go s.listen(h)
	}
	s.catchSignals() // until now a signal would end this process, and so the job
	for i, h := range s.hosts {
		if h.session == nil {
			continue
		}
		if s.remote == nil {
			s.remote, s.slowStart = agent.NewRemote(plans[i].Programs), time.After(slowStart)
		}
		plans[i].Remote = s.remote
		h.link.Send(control.Message{Kind: control.Start, Data: control.EncodeGob(plans[i])})
	}
	if first := s.hosts[0]; first.session != nil {
		s.inputInFlight = make(chan struct{}, agent.InputWindow)
		go relayInput(&remoteInput{link: first.link, inFlight: s.inputInFlight})
	}
	s.watchHosts(plans)
	return nil
}

// watchHosts drops any other host that vanishes, for as long as this process runs.
func (s *supervisor) watchHosts(plans []agent.Plan) {
	var peers []*hostwatch.Peer
	ranksHere := 0
	for i, h := range s.hosts {
		if h.session == nil || s.layout.bySrun { // any step may be on this host
			ranksHere = max(ranksHere, len(plans[i].Ranks))
		}
		if h.session == nil {
			continue
		}
		h.peer.Name = plans[i].MemberName()
		h.peer.Beat = func(data []byte) { h.link.Send(control.Message{Kind: control.Beat, Data: data}) }
		h.peer.Lost = func() {
			h.vanished.Store(true)
			h.drop()
		}
		peers = append(peers, &h.peer)
	}
	if len(peers) > 0 && s.job.HostTimeout > 0 {
		go hostwatch.Run(plans[0].Member(hostwatch.Root, ranksHere), peers, nil)
	}
}

func (s *supervisor) listen(h *host) {
	m, err := h.link.Receive()
	for ; err == nil && m.Kind != control.Done && m.Rank < len(s.hostOf); m, err = h.link.Receive() {
		if h.peer.Heard(); m.Kind == control.Beat {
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
		if !h.answered() {
			fmt.Fprintf(&text, "\n  no answer yet from %s%s", h.name, strings.ReplaceAll(h.session.Output(), "\n", "\n  "))
		}
	}
	return text.String()
}

// killAll has every agent kill its ranks, and waits for no host that has yet to answer.
func (s *supervisor) killAll() {
	s.broadcast(control.Message{Kind: control.Kill})
	for _, h := range s.hosts {
		if !h.answered() {
			h.drop()
		}
	}
	s.silentEnd = time.After(silentEnd)
}
