package agent

import (
	"net/netip"
	"strconv"
	"time"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/hostwatch"
)

// A Watch says how gorun and the agents of other hosts watch each other.
type Watch struct {
	// Timeout is how long either may be silent. Zero means for ever.
	Timeout time.Duration
	Devices []string
	Ports   struct{ Low, High int }
}

// MemberName is what the agent with this plan is called in the host watch.
func (p Plan) MemberName() string { return strconv.Itoa(p.Host) }

// Member describes a member of the host watch that shares its host with so many ranks.
func (p Plan) Member(name string, localRanks int) hostwatch.Config {
	w := p.Watch
	c := hostwatch.Config{Name: name, Timeout: w.Timeout, Key: bootstrap.KeyFromSecret(p.Secret), Restricted: len(w.Devices) > 0, Ports: w.Ports}
	portToSpare := w.Ports.High == 0 || w.Ports.High-w.Ports.Low >= localRanks // the ranks' need comes first
	if !p.OneHost && portToSpare {
		c.Addresses = func() ([]netip.Addr, error) { return bootstrap.AllowedAddresses(w.Devices) }
	}
	return c
}

// earlyBeat suits the shortest timeout, since the plan that states the job's may be yet to come.
const earlyBeat = 100 * time.Millisecond

// beatUntilPrepared shows gorun that this host lives while it waits for its plan or copies a program.
func (a *agent) beatUntilPrepared() {
	a.beating.Do(func() {
		go func() {
			for ticks := time.Tick(earlyBeat); ; {
				a.link.Send(control.Message{Kind: control.Beat})
				select {
				case <-a.prepared:
					return
				case <-ticks:
				}
			}
		}()
	})
}

// watchGorun has the ranks killed if this host is cut off from gorun's.
func (a *agent) watchGorun() {
	if a.plan.Remote == nil && !a.plan.Late || a.plan.Watch.Timeout == 0 {
		return
	}
	a.gorun.Name = hostwatch.Root
	a.gorun.Beat = func([]byte) { a.link.Send(control.Message{Kind: control.Beat}) }
	a.gorun.Lost = func() {
		close(a.cutOff)
		a.tasks <- func() { a.loseGorun(0) }
	}
	a.gorun.TakeBeat(nil)
	a.gorun.Beat(nil)
	peers := new(hostwatch.Peers)
	peers.Add(&a.gorun)
	go hostwatch.Run(a.plan.Member(a.plan.MemberName(), len(a.plan.Ranks)), peers, nil)
}

// noteHeard takes each message from gorun, on any goroutine.
func (a *agent) noteHeard(m control.Message) {
	a.gorun.Heard()
	switch m.Kind {
	case control.Beat:
		a.gorun.TakeBeat(m.Data)
	case control.Signal:
		a.gorun.SetSuspended(string(m.Data) == "SIGSTOP") // gorun stops itself next
	}
}

// sendDone sends the last message, unless nobody is there to take it.
func (a *agent) sendDone() {
	select {
	case <-a.cutOff:
		return // should the link come back, gorun must not think that all went well
	default:
	}
	a.link.Send(control.Message{Kind: control.Done})
	flushed := make(chan struct{})
	go func() {
		defer close(flushed)
		_ = a.link.Flush() // nobody is left to tell
	}()
	select {
	case <-flushed:
	case <-a.cutOff:
	}
}
