package launcher

import (
	"errors"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/report"
	"github.com/gorun-mpi/gorun/internal/roster"
)

// An event is a message from a host or from the parent, or else word that an agent has gone.
type event struct {
	from    *host // nil for the parent
	message control.Message
	gone    bool
	lost    error // why it went too soon
}

func (s *supervisor) handleEvent(e event) {
	if s.silentEnd != nil {
		s.silentEnd = time.After(silentEnd)
	}
	switch m := e.message; {
	case e.gone:
		s.hostGone(e.from, e.lost)
	case e.from == nil:
		s.handleParent(m)
	case m.Kind == control.Survey:
		s.takeSurvey(e.from, m)
	case m.Rank >= len(s.ranks.processes):
		e.from.link.Close()
	case m.Kind == control.Stdout || m.Kind == control.Stderr:
		s.output.add(e.from.link, m, s.ranks.processes[m.Rank].WorldRank)
	case m.Kind == control.Warning:
		s.output.say(e.from.about(string(m.Data)))
	case m.Kind == control.Alone:
		s.noteAlone(m.Rank)
	case m.Kind == control.Signal:
		s.hostSignaled(e.from, unix.SignalNum(string(m.Data)))
	case s.parent != nil:
		s.passUp(e.from, m)
	case e.from.state == dismissed:
	case e.from.state == offered && m.Kind == control.Dying:
		s.roster.Lose(m.Rank) // no Grow admits its group now, and its own gorun has yet to hear how it ends
	case e.from.state == offered && (isEnd(m.Kind) || m.Kind == control.Failed || m.Kind == control.Interrupt):
		s.dismiss(e.from, "these ranks have ended before they were admitted")
	case m.Kind == control.Recording:
		s.recordings.take(m)
	case m.Kind == control.Snapshot:
		s.takeSnapshot(m)
	case m.Kind == control.Sample:
		s.stalls.samples[m.Rank], _ = control.DecodeFixed[report.Sample](m.Data) // a malformed one counts as no answer
	case s.phase == killing:
		s.stopWaitingIfGone(m)
	case m.Kind == control.Started:
		e.from.identity = string(m.Data)
		s.noteStarted(e.from)
	case m.Kind == control.Admit:
		if request, err := control.DecodeGob[roster.Request](m.Data); err == nil {
			s.roster.Ask(request)
		}
	case m.Kind == control.Interrupt:
		s.retire(e.from, leaving)
	case m.Kind == control.Dying:
		if s.job.Survive {
			s.announce(m.Rank)
		}
	case m.Kind == control.PMIInit:
		s.pmi.began[m.Rank] = true
	case m.Kind == control.PMIBarrier:
		s.takeBarrier(m)
	case m.Kind == control.Note:
		s.takeNote(m)
	case m.Kind == control.Failed:
		s.fail(jobFailure(m.Value, e.from.about(string(m.Data))))
	case m.Kind == control.Fetch:
		go sendProgram(e.from.link, s.remote.Executables[m.Value].Path)
	case m.Kind == control.MoreIn:
		<-s.inputInFlight
	case m.Kind == control.Gossip:
		s.member.Receive(e.from.number, m.Data)
		s.member.RunDue() // now, or the next event could be the death of a rank that gorun still takes to be in Init
	default:
		if m.Kind == control.Finalized {
			s.arbiter.Finish(m.Rank)
		}
		for _, d := range s.ranks.note(m) {
			s.rankDied(d)
		}
		s.stopWaitingIfGone(m)
		s.finishIfEmpty()
	}
}

func (s *supervisor) hostGone(h *host, lost error) {
	if h.state == offered {
		s.dismiss(h, "")
	}
	was := h.state
	s.retire(h, gone)
	s.hostsLeft--
	if s.member != nil {
		s.member.Disconnect(h.number)
	}
	if lost == nil && h.isJoiner && s.phase != killing && len(s.ranks.aliveOn(h)) > 0 {
		lost = errors.New("its gorun has ended its ranks")
	}
	if lost != nil && was != dismissed {
		s.hostLost(h, lost)
	}
	s.noteStarted(h)
	s.finishIfEmpty()
}

// noteStarted waits no more for a host to start its ranks.
func (s *supervisor) noteStarted(h *host) {
	if h.started {
		return
	}
	h.started = true
	if s.hostsStarted++; s.hostsStarted < len(s.hosts) {
		return
	}
	if s.invite(); s.phase != killing {
		s.started <- true
	}
}

// stopWaitingIfGone stops waiting for a rank, if m says that it has left.
func (s *supervisor) stopWaitingIfGone(m control.Message) {
	if m.Kind == control.Finalized || isEnd(m.Kind) {
		s.snapshots.stopWaitingFor(m.Rank)
		s.recordings.stopWaitingFor(m.Rank)
	}
}
