package launcher

import (
	"fmt"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
)

// An acceptor takes the links of gorun -join, for a job that is open.
type acceptor struct {
	invitation bootstrap.Invitation
	listeners  []*control.Listener
}

// An offer is what gorun -join asks.
type offer struct {
	link *control.Conn
	offerTerms
}

// offerTerms are the data of a [control.Offer].
type offerTerms struct {
	Ranks         int
	Name, Machine string
}

// listenForJoiners comes before any rank has taken a port.
func (s *supervisor) listenForJoiners() error {
	if s.job.Open == "" {
		return nil
	}
	invitation, listeners, err := bootstrap.Invite(s.plan.Secret, bootstrap.Self{Devices: s.plan.Watch.Devices, Ports: s.plan.Watch.Ports})
	if err != nil {
		return fmt.Errorf("-open: cannot listen for joiners: %w", err)
	}
	s.acceptor = &acceptor{invitation, listeners}
	return nil
}

// invite writes the file, once every host has said which machine it is.
func (s *supervisor) invite() {
	if s.acceptor == nil {
		return
	}
	if err := s.acceptor.invitation.Write(s.job.Open); err != nil {
		s.fail(jobFailure(agent.StatusFailure, fmt.Sprintf("-open: cannot write %s: %v", s.job.Open, withoutPath(err))))
		return
	}
	for _, listener := range s.acceptor.listeners {
		go func() {
			for listener.Serve(s.readOffer) != nil { // such as for want of descriptors, which is no reason to end the job
				time.Sleep(100 * time.Millisecond)
			}
		}()
	}
}

// readOffer runs on a goroutine of its own. A joiner dials every address, and speaks on the link that it keeps.
func (s *supervisor) readOffer(_ int, link *control.Conn) {
	giveUp := time.AfterFunc(silentEnd, link.Close)
	m, _ := link.Receive()
	terms, err := control.DecodeGob[offerTerms](m.Data)
	if !giveUp.Stop() || err != nil || m.Kind != control.Offer {
		link.Close()
		return
	}
	select {
	case s.offers <- offer{link, terms}:
	case <-s.done:
		refuse(link, jobHasEnded)
	}
}

const jobHasEnded = "the job has ended"

func refuse(link *control.Conn, reason string) {
	defer time.AfterFunc(silentEnd, link.Close).Stop()
	link.Send(control.Message{Kind: control.Refused, Data: []byte(reason)})
	_ = link.Flush() // nobody else is to hear of it
	link.Close()
}

// takeOffer makes a joiner one more host, whose ranks wait.
func (s *supervisor) takeOffer(o offer) {
	if s.acceptor == nil {
		go refuse(o.link, jobHasEnded)
		return
	}
	if room := min(bootstrap.MaxSize-s.roster.Ranks(), s.roster.Room()); o.Ranks < 1 || o.Ranks > room {
		go refuse(o.link, fmt.Sprintf("the job has room for only %d more ranks", room))
		return
	}
	h := &host{number: len(s.hosts), name: o.Name, identity: o.Machine, link: o.link, state: offered, isJoiner: true, started: true}
	h.machine, h.wait = h.number, func(bool) error { return nil }
	if same := slices.IndexFunc(s.hosts, func(other *host) bool { return other.identity == h.identity }); same >= 0 {
		h.machine = s.hosts[same].machine
	}
	ids, plan := s.roster.Offer(o.Ranks), s.plan
	plan.Host, plan.Machine, plan.Size, plan.Late, plan.Ranks = h.number, h.machine, s.roster.Ranks(), true, nil
	plan.Bindings, plan.Neighbours, plan.LocalRanks = nil, 0, nil
	plan.Programs = []agent.Program{{Env: settingsOf(s.plan.Programs[0])}}
	for _, id := range ids {
		plan.Ranks = append(plan.Ranks, agent.Rank{Number: id, WorldRank: s.roster.RankOf(id), Newcomer: true})
	}
	h.link.Send(control.Message{Kind: control.Start, Data: control.EncodeGob(plan)})
	for id, p := range s.ranks.processes {
		if p.announced {
			h.link.Send(control.Message{Kind: control.Died, Rank: id})
		}
	}
	if s.joinersWait {
		h.link.Send(control.Message{Kind: control.Waiting, Value: 1})
	}
	s.watchHost(h, plan, len(s.plan.Ranks)+1)
	s.addHost(h, plan.Ranks)
	s.gossipWith(h)
	s.expect(h, ids)
}

// dismiss ends joiners that were never admitted, and leaves the job as it was.
func (s *supervisor) dismiss(h *host, reason string) {
	h.state = dismissed
	for _, id := range s.ranks.aliveOn(h) {
		s.ranks.lose(id)
		s.roster.Lose(id)
		s.enterDead(id)
	}
	h.end(agent.StatusFailure, reason)
	time.AfterFunc(silentEnd, h.drop)
}

// end has a joiner's gorun kill its ranks, and say why.
func (h *host) end(status int, reason string) {
	h.link.Send(control.Message{Kind: control.Ended, Value: status, Data: []byte(reason)})
}

// stopAccepting may be called again.
func (s *supervisor) stopAccepting() {
	if s.acceptor == nil {
		return
	}
	s.acceptor.invitation.Withdraw(s.job.Open)
	for _, listener := range s.acceptor.listeners {
		listener.Close()
	}
	s.acceptor = nil
	for _, h := range s.hosts {
		if h.state == offered {
			s.dismiss(h, jobHasEnded+", and never admitted these ranks")
		}
	}
}
