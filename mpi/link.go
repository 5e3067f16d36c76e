package mpi

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/proc"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A broken link is not a death, and no rank decides that another is dead. One that waits in
// vain for a peer pings it through the job. A peer that is stopped or dead does not answer. If
// it does, and the link stays bad, the rank tells the job, which ends one of the two.
// The calls that need the peer stay pending all the while.

// links is a rank's part in that.
type links struct {
	// departed says that this rank has passed the last vote of Finalize, and so needs no link any more.
	departed atomic.Bool
	// pinged holds the *engine.Endpoint of each world rank that owes an answer.
	pinged sync.Map
}

var errPeerOutOfDescriptors = errors.New("the peer has no descriptor for a connection")

// onOutage is the worker's supervisor.
func (p *process) onOutage(ep *engine.Endpoint, outage engine.Outage) {
	<-p.joined
	rank, known := p.rankOfWorker(uct.WorkerID(outage.Peer))
	if !known {
		ep.Abort(outage.Cause)
		return
	}
	if outage.Final {
		p.giveUpLink(rank, ep, outage.Cause)
	}
	if _, owed := p.links.pinged.Swap(rank, ep); !owed {
		p.tell(rank, bootstrap.Ping, nil)
	}
}

func (p *process) giveUpLink(rank int, ep *engine.Endpoint, cause error) {
	if p.links.departed.Load() {
		p.tell(rank, bootstrap.Departed, nil)
		ep.Abort(engine.ErrPeerClosed)
	} else {
		p.tell(rank, bootstrap.Unreachable, []byte(cause.Error()))
	}
}

func (p *process) tell(rank int, kind bootstrap.NoteKind, data []byte) {
	p.job.Tell(rank, bootstrap.Note{Kind: kind, OutOfDescriptors: proc.OutOfDescriptors(), Data: data})
}

// onNote hears from another rank by way of the job.
func (p *process) onNote(rank int, n bootstrap.Note) {
	switch n.Kind {
	case bootstrap.Ping:
		p.answerPing(rank)
	case bootstrap.Pong:
		var trouble error
		if n.OutOfDescriptors {
			trouble = errPeerOutOfDescriptors
		}
		if ep, owed := p.links.pinged.LoadAndDelete(rank); owed {
			ep.(*engine.Endpoint).Vouch(trouble)
		}
	case bootstrap.Departed:
		if ep, owed := p.links.pinged.LoadAndDelete(rank); owed {
			ep.(*engine.Endpoint).Abort(engine.ErrPeerClosed)
		}
		p.closing.onDeparture(rank)
	case bootstrap.Vote:
		p.election.onPacket(path{rank: rank}, n.Data)
	case bootstrap.Unreachable: // the job keeps these
	}
}

func (p *process) answerPing(rank int) {
	p.worker.PollOnce()
	if p.links.departed.Load() {
		p.tell(rank, bootstrap.Departed, nil)
	} else if !p.closed.Load() { // or else the job will tell of a death
		p.tell(rank, bootstrap.Pong, nil)
	}
}
