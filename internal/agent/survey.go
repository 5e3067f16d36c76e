package agent

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/cores"
)

// A Machine is an agent's answer to a [control.Survey].
type Machine struct {
	ID       string // see [bootstrap.Machine]
	User     int
	Session  int            // that of the agent's parent, which the remote shell has started
	Topology cores.Topology // only if it was asked for
}

// DescribeMachine answers for this process.
func DescribeMachine(withTopology bool) Machine {
	m := Machine{ID: bootstrap.Machine(), User: os.Geteuid()}
	m.Session, _ = unix.Getsid(os.Getppid())
	if withTopology {
		m.Topology = cores.Available().Topology()
	}
	return m
}

// awaitPlan answers a survey, if one comes first. Other orders are kept for later.
func (a *agent) awaitPlan() error {
	for {
		m, err := a.link.Receive()
		if err == nil && m.Kind == control.Start {
			a.plan, err = control.DecodeGob[Plan](m.Data)
		}
		switch {
		case err != nil:
			return fmt.Errorf("the agent cannot read its plan: %w", err)
		case m.Kind == control.Start:
			return nil
		case m.Kind == control.Kill:
			return errors.New("the job has ended")
		case m.Kind == control.Survey:
			a.link.Send(control.Message{Kind: control.Survey, Data: control.EncodeGob(DescribeMachine(m.Value != 0))})
			a.beatUntilPrepared()
		default:
			a.deferred = append(a.deferred, m)
		}
	}
}
