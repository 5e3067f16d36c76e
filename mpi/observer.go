package mpi

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/report"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// An observer tells the job where a rank stands.
type observer struct{ *process }

func (o observer) Pulse() (pulse report.Pulse) {
	tries := o.worker.TakeTries()
	o.noteTries(tries.First)
	pulse.Waiting, pulse.Activity = o.activity()
	pulse.Tries, pulse.Overhead = o.polling.retries.observe(pulse.Activity, tries)
	pulse.CPU = cpuTime()
	return pulse
}

func (o observer) activity() (waiting bool, activity uint64) {
	blocked, activity := o.worker.Activity()
	return blocked || len(o.polling.list()) > 0, activity + o.hub.Calls() + o.windows.watch()
}

func (o observer) noteTries(tries []engine.Blocked) {
	if len(tries) == 0 {
		return
	}
	comms := o.commsByContext()
	for _, try := range tries {
		if w := o.describeWait(try, comms[try.Context]); w.Call != "" {
			o.polling.retries.add(w)
		}
	}
}

func (o observer) Recording() report.Recording {
	if t := o.world.tape(); t != nil {
		return t.Recording()
	}
	return report.Recording{}
}

func (o observer) Snapshot() report.Snapshot {
	inspection, comms := o.worker.Inspect(), o.commsByContext()
	s := report.Snapshot{Waits: o.polling.list(), Outages: o.outages(), Failures: o.failed.list()}
	for _, b := range inspection.Blocked {
		// What is left out is the runtime's own business, such as an enquiry.
		if w := o.describeWait(b, comms[b.Context]); w.Call != "" || w.Operation != "" {
			s.Waits = append(s.Waits, w)
		}
	}
	_, activity := o.activity()
	s.Waits = joinCollectives(o.polling.retries.merge(s.Waits, activity))
	o.learnTypeNames(inspection.Unmatched)
	for _, m := range inspection.Unmatched {
		if c := comms[m.Context]; c != nil {
			s.Unmatched = append(s.Unmatched, report.Message{
				Source: c.WorldRank(m.Source), Tag: m.Tag, Comm: c.label(), Contents: o.describeContents(m),
			})
		}
	}
	return s
}

func (p *process) outages() (found []report.Outage) {
	for _, outage := range p.worker.Outages() {
		if rank, known := p.rankOfWorker(uct.WorkerID(outage.Peer)); known {
			found = append(found, report.Outage{Peer: rank, Cause: outage.Cause.Error()})
		}
	}
	slices.SortFunc(found, func(a, b report.Outage) int { return a.Peer - b.Peer })
	return found
}

func (p *process) commsByContext() map[uint64]*Comm {
	p.mu.Lock()
	defer p.mu.Unlock()
	comms := map[uint64]*Comm{}
	for c := range p.comms {
		comms[c.context], comms[c.teamContext()] = c, c
	}
	return comms
}

// label names a communicator alike on all its ranks.
func (c *Comm) label() uint64 {
	if c.context == worldContext {
		return 0
	}
	return c.context
}

// describeWait takes the wait's communicator, or nil if it is on none.
func (p *process) describeWait(b engine.Blocked, c *Comm) report.Wait {
	w := report.Wait{Site: record.SiteOf(b.Stack), Peer: report.NoRank, Tag: report.NoTag, Waited: b.Waited}
	if rank, known := p.rankOfWorker(uct.WorkerID(b.Peer)); known {
		w.Peer = rank
	}
	if c == nil {
		return w
	}
	w.Comm = c.label()
	if b.Context != c.context {
		if call, running := c.team.Running(); running {
			w.Operation = call.String()
		}
		return w
	}
	w.Way, w.Operation = report.Sending, "Isend"
	if b.Incoming {
		w.Way, w.Operation = report.Receiving, "Irecv"
		if b.Source == AnySource {
			w.Peer = report.AnyRank
		}
	}
	if !b.IsRequest {
		w.Operation = ""
	}
	if b.HasEnvelope {
		w.Tag = b.Tag
	}
	return w
}

// joinCollectives makes one wait of a non-blocking collective's own goroutine, which knows the peer, and the user's, which knows the site.
func joinCollectives(waits []report.Wait) []report.Wait {
	isRunner := func(w report.Wait) bool { return w.Call == "" }
	joined := map[uint64]bool{}
	for _, runner := range waits {
		for i, w := range waits {
			if isRunner(runner) && !isRunner(w) && w.Comm == runner.Comm && w.Operation == runner.Operation {
				waits[i].Peer, joined[w.Comm] = runner.Peer, true
			}
		}
	}
	waits = slices.DeleteFunc(waits, func(w report.Wait) bool { return isRunner(w) && joined[w.Comm] })
	for i, w := range waits {
		if isRunner(w) {
			waits[i].Call, waits[i].Operation = "non-blocking "+w.Operation, ""
		}
	}
	return waits
}
