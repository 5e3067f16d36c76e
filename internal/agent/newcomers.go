package agent

import (
	"syscall"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/roster"
)

// newcomers is an agent's part in Repair and Grow.
type newcomers struct {
	// expected keeps the agent though it has no rank left, since it may have to start a replacement.
	expected    bool
	joinersWait bool
	// unavailable says, by program, why this host cannot run it.
	unavailable map[int]error
	lastRequest int
}

// prepareToReplace gets the programs that only other hosts run so far. Fetching one later would hold up the link.
func (a *agent) prepareToReplace() {
	a.newcomers = newcomers{expected: a.plan.Respawns, unavailable: map[int]error{}}
	for i := range a.commands {
		if c := &a.commands[i]; c.path == "" && a.plan.Respawns {
			*c, a.newcomers.unavailable[i] = a.resolveCommand(i)
		}
	}
}

// passOnRequest spares gorun the copies that all this host's ranks send.
func (a *agent) passOnRequest(m control.Message) {
	if m.Value != a.newcomers.lastRequest {
		a.newcomers.lastRequest = m.Value
		a.link.Send(m)
	}
}

func (a *agent) handleNewcomers(m control.Message) {
	var err error
	switch m.Kind {
	case control.Finish:
		a.newcomers.expected = false
	case control.Waiting:
		a.newcomers.joinersWait = m.Value != 0
		a.sendAll(m)
	case control.Replace:
		err = a.replace(m)
	case control.Admitted:
		err = a.passOnAnswer(m)
	}
	if err != nil {
		a.fail(err)
	}
}

func (a *agent) replace(m control.Message) error {
	planned, err := control.DecodeGob[Rank](m.Data)
	if err != nil {
		return err
	}
	a.plan.Size = m.Value
	if a.add(planned).replaces = true; a.interrupted {
		a.endWaiting(syscall.SIGTERM)
	}
	return nil
}

// failReplacement reports a replacement that could not start as its own failure, which the job outlives.
func (a *agent) failReplacement(r *rank, err error) {
	f := asFailure(err)
	r.abort = &control.Message{Kind: control.Aborted, Rank: r.Number, Value: f.status, Data: []byte(f.text)}
	r.exit = r.abort
	a.checkEnd(r)
}

// passOnAnswer adds the addresses, once gossip has brought them all.
func (a *agent) passOnAnswer(m control.Message) error {
	answer, err := control.DecodeGob[roster.Answer](m.Data)
	if err != nil || !a.joinGossip() {
		return err
	}
	wanted := answer.IDs
	if answer.Number == 0 {
		wanted = nil
	}
	a.member.Await(wanted, func(entries []membership.Entry) {
		m.Data = control.EncodeGob(bootstrap.NewWorld(answer, entries))
		for _, id := range answer.IDs {
			if r := a.ranks[id]; r != nil {
				r.send(m)
			}
		}
	})
	return nil
}
