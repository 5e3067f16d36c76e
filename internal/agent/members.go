package agent

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
)

// A lookup is a rank's request for entries, with the number that it gave it.
type lookup struct {
	rank   *rank
	number int
}

// joinGossip makes this agent a member, and reports whether it is one. That waits for
// the first need, so a job that never calls Init does not pay for it.
func (a *agent) joinGossip() bool {
	if a.member != nil {
		return true
	}
	var err error
	if a.member, err = membership.Join(a.plan.Host, bootstrap.KeyFromSecret(a.plan.Secret), bootstrap.GossipOver(a.link)); err != nil {
		a.fail(fmt.Errorf("cannot join the job's gossip: %w", err))
		return false
	}
	if a.plan.Late {
		a.member.Sync()
	}
	return true
}

func (a *agent) takeGossip(frame []byte) {
	if a.joinGossip() {
		a.member.Receive(membership.Root, frame)
		a.member.RunDue() // so that a table goes ahead of the news that followed it
	}
}

// enter publishes a rank's address. Once its end is reported, it is for gorun to enter the rank.
func (a *agent) enter(r *rank, address []byte) {
	if !r.reported && len(address) <= membership.MaxAddress && a.joinGossip() {
		a.member.Enter(membership.Entry{ID: r.Number, Rank: r.WorldRank, Host: a.plan.Machine, Address: address})
	}
}

// lookUp sends a rank the entries that it asks for, once all are known. Ranks that ask alike share the work.
func (a *agent) lookUp(r *rank, m control.Message) {
	ids := string(m.Data)
	a.lookups[ids] = append(a.lookups[ids], lookup{r, m.Value})
	if len(a.lookups[ids]) > 1 || !a.joinGossip() {
		return
	}
	a.member.Await(membership.DecodeIDs(m.Data), func(entries []membership.Entry) {
		table := membership.Encode(entries...)
		for _, l := range a.lookups[ids] {
			l.rank.send(control.Message{Kind: control.Table, Value: l.number, Data: table})
		}
		delete(a.lookups, ids)
	})
}
