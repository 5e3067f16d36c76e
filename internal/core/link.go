package core

import (
	"errors"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// A broken link is not a death, and no rank decides that another is dead. One that waits in
// vain for a peer pings it through the job. A peer that is stopped or dead does not answer. If
// it does, and the link stays bad, the rank tells the job, which ends one of the two.
// The calls that need the peer stay pending all the while.

var errPeerOutOfDescriptors = errors.New("the peer has no descriptor for a connection")

// onOutage is the worker's supervisor.
func (rt *Runtime) onOutage(ep *engine.Endpoint, outage engine.Outage) {
	<-rt.joined
	p := rt.peerOf(uint64(outage.Peer))
	if p == nil {
		ep.Abort(outage.Cause)
		return
	}
	if outage.Final {
		rt.giveUpLink(p, ep, outage.Cause)
	}
	if p.pinged.Swap(ep) == nil {
		rt.tell(p, bootstrap.Ping, nil)
	}
}

func (rt *Runtime) giveUpLink(p *process, ep *engine.Endpoint, cause error) {
	if rt.departed.Load() {
		rt.tell(p, bootstrap.Departed, nil)
		ep.Abort(engine.ErrPeerClosed)
	} else {
		rt.tell(p, bootstrap.Unreachable, []byte(cause.Error()))
	}
}

func (rt *Runtime) tell(p *process, kind bootstrap.NoteKind, data []byte) {
	rt.job.Tell(p.ID, bootstrap.Note{Kind: kind, OutOfDescriptors: proc.OutOfDescriptors(), Data: data})
}

// onNote hears from another rank by way of the job.
func (rt *Runtime) onNote(id int, n bootstrap.Note) {
	rt.processes.with(id, func(p *process) { rt.readNote(p, n) })
}

func (rt *Runtime) readNote(p *process, n bootstrap.Note) {
	switch n.Kind {
	case bootstrap.Ping:
		rt.answerPing(p)
	case bootstrap.Pong:
		var trouble error
		if n.OutOfDescriptors {
			trouble = errPeerOutOfDescriptors
		}
		if ep := p.pinged.Swap(nil); ep != nil {
			ep.Vouch(trouble)
		}
	case bootstrap.Departed:
		if ep := p.pinged.Swap(nil); ep != nil {
			ep.Abort(engine.ErrPeerClosed)
		}
		rt.closing.onDeparture(p)
	case bootstrap.Vote:
		rt.agreements.onPacket(path{process: p}, n.Data)
	case bootstrap.Unreachable: // the job keeps these
	}
}

func (rt *Runtime) answerPing(p *process) {
	rt.worker.PollOnce()
	if rt.departed.Load() {
		rt.tell(p, bootstrap.Departed, nil)
	} else if !rt.closed.Load() { // or else the job will tell of a death
		rt.tell(p, bootstrap.Pong, nil)
	}
}
