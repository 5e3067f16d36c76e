package launcher

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/roster"
)

// Under -join, a supervisor stands between its one agent and the job's own gorun, its parent. It keeps
// the ranks' output, and follows their ends for its exit status. Everything else is passed on, and the parent decides.

// join offers the ranks, and starts them under the numbers that they are given.
func (s *supervisor) join() error {
	plan, err := s.offerRanks()
	if err != nil {
		return fmt.Errorf("cannot join by %s: %w", s.job.Join, err)
	}
	s.plan, s.stalls.ticks, s.ranks.anyJoined = plan, nil, true
	if err := s.startAgents([]agent.Plan{plan}); err != nil {
		return err
	}
	go s.listenToParent()
	return nil
}

func (s *supervisor) offerRanks() (plan agent.Plan, err error) {
	invitation, err := bootstrap.ReadInvitation(s.job.Join)
	if errors.Is(err, fs.ErrNotExist) {
		return plan, errors.New("there is no such file, so its job has ended, or has yet to start")
	}
	if err != nil {
		return plan, withoutPath(err)
	}
	if s.parent, err = invitation.Dial(s.ctx); err != nil {
		return plan, err
	}
	defer context.AfterFunc(s.ctx, s.parent.Close)()
	name, _ := os.Hostname()
	s.parent.Send(control.Message{Kind: control.Offer, Data: control.EncodeGob(offerTerms{len(s.layout.hostOf), name, bootstrap.Machine()})})
	m, err := s.parent.Receive()
	switch {
	case err != nil:
		return plan, fmt.Errorf("%s, or its gorun has hung up for another reason: %w", jobHasEnded, err)
	case m.Kind == control.Refused:
		return plan, errors.New(string(m.Data))
	}
	if plan, err = control.DecodeGob[agent.Plan](m.Data); err != nil {
		return plan, err
	}
	return s.job.completePlan(plan, s.layout)
}

// completePlan puts the joiner's own programs into the plan that it was given. They get the job's settings where they have none.
func (j Job) completePlan(plan agent.Plan, l layout) (agent.Plan, error) {
	own, settings := j.plans(l, "")[0], plan.Programs[0].Env
	for i := range plan.Ranks {
		plan.Ranks[i].Program = own.Ranks[i].Program
	}
	jobs, _ := bootstrap.ReadSettings(Program{Env: settings}.getenv)
	for i := range own.Programs {
		p := &own.Programs[i]
		for _, entry := range settings {
			if name, _, _ := strings.Cut(entry, "="); (Program{Env: p.Env}).getenv(name) == "" {
				p.Env = append(p.Env, entry)
			}
		}
		ours, _ := bootstrap.ReadSettings(Program{Env: p.Env}.getenv)
		if ours.Encrypt != jobs.Encrypt {
			return plan, fmt.Errorf("whether data is encrypted is the job's choice; leave out -encrypt and %s", bootstrap.EnvEncrypt)
		}
		plan.Watch.Devices, plan.Watch.Ports = ours.Devices, ours.Ports
	}
	plan.Programs, plan.Bindings = own.Programs, own.Bindings
	return plan, nil
}

// settingsOf returns those that a program's ranks find, as NAME=VALUE.
func settingsOf(p agent.Program) (entries []string) {
	for _, name := range []string{bootstrap.EnvTransports, bootstrap.EnvIface, bootstrap.EnvPorts, bootstrap.EnvEncrypt} {
		entries = append(entries, name+"="+Program{Env: p.Env}.getenv(name))
	}
	return entries
}

// listenToParent gives a broken link as the parent's last word.
func (s *supervisor) listenToParent() {
	for m := (control.Message{}); m.Kind != control.Ended; {
		var err error
		if m, err = s.parent.Receive(); err != nil {
			m = control.Message{Kind: control.Ended, Value: agent.StatusFailure, Data: fmt.Appendf(nil, "lost the job's gorun: %v", err)}
		}
		select {
		case s.events <- event{message: m}:
		case <-s.done:
			return
		}
	}
}

func (s *supervisor) handleParent(m control.Message) {
	if s.hostsLeft == 0 {
		return
	}
	// The agent reports what is malformed.
	switch m.Kind {
	case control.Ended:
		s.fail(jobFailure(m.Value, string(m.Data)))
		return
	case control.Replace:
		planned, _ := control.DecodeGob[agent.Rank](m.Data)
		s.ranks.add(planned, 0)
	case control.Admitted:
		if answer, _ := control.DecodeGob[roster.Answer](m.Data); slices.Contains(answer.IDs, s.plan.Ranks[0].Number) {
			s.job.Survive = s.plan.Mode.Survive
		}
	}
	s.broadcast(m)
}

func (s *supervisor) passUp(h *host, m control.Message) {
	s.parent.Send(m)
	switch {
	case s.phase == killing:
	case m.Kind == control.Started:
		s.noteStarted(h)
	case m.Kind == control.Failed:
		s.fail(jobFailure(m.Value, string(m.Data)))
	case m.Kind == control.Joined || m.Kind == control.Finalized || isEnd(m.Kind):
		for _, d := range s.ranks.note(m) {
			if s.job.Survive && s.phase == running && !d.deliberate && (!d.finalized || d.signaled) {
				s.tolerate(d.failure)
			} else {
				s.noteFailure(d.failure)
			}
		}
	}
}

// leaveParent follows the end of the agent.
func (s *supervisor) leaveParent() {
	if s.parent == nil {
		return
	}
	defer time.AfterFunc(silentEnd, s.parent.Close).Stop()
	s.parent.Send(control.Message{Kind: control.Done})
	_ = s.parent.Flush() // the parent takes a broken link for the loss of these ranks
	s.parent.Close()
}
