package launcher

import (
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/remote"
)

// Only its agent can tell what a host's processors are, and whether another name leads to the same machine.
// So gorun asks before it sends the plans, over the one login that the job has there.

// survey settles a layout that depends on other hosts' processors, and reports whether the job goes on.
// It leaves their agents in s.idle.
func (s *supervisor) survey() bool {
	if s.ownsProcess {
		s.catchSignals()
	}
	idle := map[hosts.Host]*host{}
	for i, where := range s.layout.hosts {
		if !s.layout.isHere(i) {
			h := startRemote(s.layout.shell, where)
			h.link.Send(control.Message{Kind: control.Survey, Value: 1})
			s.addHost(h, nil)
			idle[where.Identity()] = h
		}
	}
	s.slowStart = time.After(slowStart)
	if s.awaitSurveys(); s.phase == interrupted {
		s.giveUp(jobFailure(signalStatus(s.interrupt.signal), "interrupted while starting"))
	}
	if s.phase != running {
		return false
	}
	for where, h := range idle {
		s.layout.machines[where] = *h.survey
	}
	if err := s.layout.settle(&s.job); err != nil {
		s.fail(jobFailure(agent.StatusUsage, err.Error()))
		return false
	}
	s.hosts, s.idle = nil, idle
	s.countRanks()
	return true
}

func (s *supervisor) takeSurvey(h *host, m control.Message) {
	if machine, err := control.DecodeGob[agent.Machine](m.Data); err == nil {
		h.survey = &machine
	} else {
		h.link.Close()
	}
}

func (s *supervisor) awaitSurveys() {
	silent := func(h *host) bool { return h.session != nil && h.survey == nil && h.state != gone }
	for next := 0; next < len(s.hosts) && s.phase != killing; {
		if silent(s.hosts[next]) {
			s.step(nil)
		} else {
			next++
		}
	}
}

// remoteHost starts a host's agent, unless the survey has.
func (s *supervisor) remoteHost(where hosts.Host) *host {
	h := s.idle[where.Identity()]
	if delete(s.idle, where.Identity()); h == nil {
		h = startRemote(s.layout.shell, where)
		if s.layout.mayHaveAliases() {
			h.link.Send(control.Message{Kind: control.Survey})
		}
	}
	return h
}

// dismissIdle lets the agents go that the layout has given no rank.
func (s *supervisor) dismissIdle() {
	for _, h := range s.idle {
		h.number, h.state, h.started = -1, dismissed, true
		h.link.Close()
	}
}

// findAliases amends the plans of hosts that turn out to be one machine.
func (s *supervisor) findAliases(plans []agent.Plan) {
	s.awaitSurveys()
	own, machines := agent.DescribeMachine(false), make([]agent.Machine, len(plans))
	for i, h := range s.hosts {
		switch {
		case h.session == nil:
			machines[i] = own
		case h.survey == nil:
		case h.survey.ID == own.ID && remote.IsShell(h.survey.Session):
			// A remote shell that logs in nowhere is a way to try a job of several hosts on one.
		default:
			machines[i] = *h.survey
		}
	}
	shareMachines(plans, machines)
	for i, h := range s.hosts {
		h.machine = plans[i].Machine
	}
}

// shareMachines numbers the ranks of each machine through all its hosts. A machine with no ID is like no other.
func shareMachines(plans []agent.Plan, machines []agent.Machine) {
	names := map[string][]int{}
	for host, m := range machines {
		names[m.ID] = append(names[m.ID], host)
	}
	for id, same := range names {
		if id == "" || len(same) == 1 {
			continue
		}
		var ranks []int
		for _, host := range same {
			for _, r := range plans[host].Ranks {
				ranks = append(ranks, r.Number)
			}
		}
		slices.Sort(ranks)
		for _, host := range same {
			plan := &plans[host]
			// The ranks of two users can share no memory, so to each other they stay on different hosts.
			plan.Machine = same[slices.IndexFunc(same, func(other int) bool { return machines[other].User == machines[host].User })]
			plan.Neighbours = len(ranks) - len(plan.Ranks)
			for _, r := range plan.Ranks {
				local, _ := slices.BinarySearch(ranks, r.Number)
				plan.LocalRanks = append(plan.LocalRanks, local)
			}
		}
	}
}
