package launcher

import (
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/roster"
)

// rosterOwner is a supervisor's [roster.Owner].
type rosterOwner struct{ *supervisor }

func (s rosterOwner) Replace(id, former int) {
	planned, h := s.ranks.processes[former].Rank, s.hostOf(former)
	planned.Number, planned.Newcomer = id, true
	if h.state != serving {
		joiners := h.isJoiner
		// A joiner's programs are its own.
		if h = s.leastLoaded(); h.isJoiner {
			planned.Program = 0
		} else if joiners {
			planned.Program = len(s.job.Programs) - 1
		}
	}
	s.ranks.add(planned, h.number)
	s.expect(h, []int{id})
	h.link.Send(control.Message{Kind: control.Replace, Value: s.roster.Ranks(), Data: control.EncodeGob(planned)})
	s.output.say(h.about(fmt.Sprintf("replacing rank %d", planned.WorldRank)))
}

// leastLoaded chooses among the hosts that serve, and prefers those that the job has started with.
func (s *supervisor) leastLoaded() *host {
	load := make([]int, len(s.hosts))
	for _, id := range s.ranks.alive() {
		load[s.ranks.processes[id].host]++
	}
	hosts := slices.DeleteFunc(slices.Clone(s.hosts), func(h *host) bool { return h.state != serving })
	if !hosts[0].isJoiner { // they come last
		hosts = slices.DeleteFunc(hosts, func(h *host) bool { return h.isJoiner })
	}
	return slices.MinFunc(hosts, func(a, b *host) int { return load[a.number] - load[b.number] })
}

// retire gives a host a state in which it takes no replacement. After the last host, none is started.
func (s *supervisor) retire(h *host, state hostState) {
	if h.state = state; !slices.ContainsFunc(s.hosts, func(h *host) bool { return h.state == serving }) {
		s.roster.StopReplacing()
	}
}

// expect takes the newest processes, and tells the roster once they have given their addresses.
func (s *supervisor) expect(h *host, ids []int) {
	for _, id := range ids {
		s.arbiter.Add(s.ranks.processes[id].WorldRank, h.machine)
	}
	s.member.Await(ids, func([]membership.Entry) {
		for _, id := range ids {
			s.roster.Ready(id)
		}
		if h.state == offered {
			s.output.say(h.about("waiting to join: " + s.ranks.list(ids)))
		}
	})
}

func (s rosterOwner) Answer(a roster.Answer) {
	for _, id := range a.IDs {
		if h := s.hostOf(id); h.state == offered {
			h.state = serving
			s.output.say(h.about("admitted " + s.ranks.list(s.ranks.aliveOn(h))))
		}
	}
	s.broadcast(control.Message{Kind: control.Admitted, Data: control.EncodeGob(a)})
}

func (s rosterOwner) OnWaiting(waiting bool) {
	m := control.Message{Kind: control.Waiting}
	if s.joinersWait = waiting; waiting {
		m.Value = 1
	}
	s.broadcast(m)
}

// finishIfEmpty lets the agents go once the job has no rank left that could ask for a newcomer.
func (s *supervisor) finishIfEmpty() {
	inTheJob := func(p process) bool { return p.stage <= finalized && s.hosts[p.host].state != offered }
	if s.parent == nil && (s.job.Respawn > 0 || s.job.Open != "") && !slices.ContainsFunc(s.ranks.processes, inTheJob) {
		s.admitNoMore()
		s.broadcast(control.Message{Kind: control.Finish})
	}
}

// admitNoMore is for a job that is ending.
func (s *supervisor) admitNoMore() {
	s.roster.StopReplacing()
	s.stopAccepting()
}
