package core

import (
	"slices"

	"github.com/gorun-mpi/gorun/internal/core/polling"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/record"
	"github.com/gorun-mpi/gorun/internal/report"
)

// An observer tells the job where a rank stands.
type observer struct{ *Runtime }

func (o observer) Sample() report.Sample { return o.sample(o.worker.TakeTries()) }

func (o observer) sample(tries engine.Tries) (sample report.Sample) {
	o.noteTries(tries.First)
	sample.Waiting, sample.Activity = o.activity()
	sample.Tries, sample.Overhead = o.polling.Retries.Observe(o.worker, sample.Activity, tries)
	sample.CPU = polling.CPUTime()
	return sample
}

// watchTries finds the calls that the rank keeps trying, even if nobody has sampled it lately.
// It reports whether it saw the rank rest between them. A rank with no tries is not watched.
func (o observer) watchTries() (rests bool) {
	if tries := o.worker.TakeTries(); tries.Polls+tries.Waits > 0 {
		tries.First = nil // they may be from long ago
		o.sample(tries)
	} else if _, activity := o.activity(); !o.polling.Retries.Any(activity) {
		return false
	}
	rests = !polling.IsComputing()
	o.Sample()
	return rests
}

func (o observer) activity() (waiting bool, activity uint64) {
	blocked, activity := o.worker.Activity()
	o.dependents.each(Dependent.Watch)
	return blocked || len(o.polling.List()) > 0, activity + o.hub.Calls() + o.polling.Progress.Load()
}

func (o observer) noteTries(tries []engine.Blocked) {
	if len(tries) == 0 {
		return
	}
	comms := o.commsByContext()
	for _, try := range tries {
		if w := o.describeWait(try, comms[try.Context]); w.Call != "" {
			o.polling.Retries.Add(w)
		}
	}
}

func (o observer) Recording() report.Recording {
	if t := o.world.Tracer(); t != nil {
		return t.Recording()
	}
	return report.Recording{}
}

func (o observer) Snapshot() report.Snapshot {
	rests := o.watchTries()
	inspection, comms := o.worker.Inspect(), o.commsByContext()
	s := report.Snapshot{Waits: o.polling.List(), Outages: o.outages(), Failures: o.failed.list()}
	for _, b := range inspection.Blocked {
		// What is left out is the runtime's own business, such as a history query.
		if w := o.describeWait(b, comms[b.Context]); w.Call != "" || w.Operation != "" {
			s.Waits = append(s.Waits, w)
		}
	}
	_, activity := o.activity()
	s.Waits = joinCollectives(o.polling.Retries.Merge(s.Waits, activity, !rests))
	o.learnTypeNames(inspection.Unmatched)
	for _, m := range inspection.Unmatched {
		if c := comms[m.Context]; c != nil {
			s.Unmatched = append(s.Unmatched, report.Message{
				Source: c.WorldRank(m.Source), Tag: m.Tag, Comm: c.context.label(), Contents: o.describeContents(m),
			})
		}
	}
	return s
}

func (rt *Runtime) outages() (found []report.Outage) {
	for _, outage := range rt.worker.Outages() {
		if p := rt.peerOf(uint64(outage.Peer)); p != nil {
			found = append(found, report.Outage{Peer: p.Rank, Cause: outage.Cause.Error()})
		}
	}
	slices.SortFunc(found, func(a, b report.Outage) int { return a.Peer - b.Peer })
	return found
}

func (rt *Runtime) commsByContext() map[uint64]*Comm {
	rt.mu.Lock()
	defer rt.mu.Unlock()
	comms := map[uint64]*Comm{}
	for c := range rt.comms {
		comms[uint64(c.context)], comms[c.context.team()] = c, c
	}
	return comms
}

// describeWait takes the wait's communicator, or nil if it is on none.
func (rt *Runtime) describeWait(b engine.Blocked, c *Comm) report.Wait {
	w := report.Wait{Site: record.SiteOf(b.Stack), Peer: report.NoRank, Tag: report.NoTag, Waited: b.Waited}
	if p := rt.peerOf(b.Peer); p != nil {
		w.Peer = p.Rank
	}
	if c == nil {
		return w
	}
	w.Comm = c.context.label()
	if b.Context != uint64(c.context) {
		if call, running := c.team.Running(); running {
			w.Operation = call.String()
		}
		return w
	}
	w.Direction, w.Operation = report.Sending, "Isend"
	if b.Incoming {
		w.Direction, w.Operation = report.Receiving, "Irecv"
		if b.Source == AnySource {
			w.Peer = report.AnyRank
		}
	}
	if b.Call != "" || !b.IsRequest || !b.HasEnvelope { // a request with no name and no envelope is a mailbox's own
		w.Operation = b.Call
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
