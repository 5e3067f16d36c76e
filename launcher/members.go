package launcher

import (
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/membership"
)

// openGossip makes gorun the root of the job's membership.
func (s *supervisor) openGossip(secret string) (err error) {
	if s.member, err = membership.NewRoot(bootstrap.KeyFromSecret(secret)); err != nil {
		return err
	}
	for _, h := range s.hosts {
		s.gossipWith(h)
	}
	s.member.Await(membership.FirstIDs(len(s.layout.hostOf)), func([]membership.Entry) { s.allEntered = true })
	return nil
}

// gossipWith lets a host's agent be a member. A host may come at any time.
func (s *supervisor) gossipWith(h *host) { s.member.Connect(h.number, bootstrap.GossipOver(h.link)) }

// enterDead lets the others go on without a rank that has died, if it gave no address.
func (s *supervisor) enterDead(id int) {
	s.member.Enter(membership.Entry{ID: id, Rank: s.ranks.processes[id].WorldRank, Host: s.hostOf(id).machine})
}
