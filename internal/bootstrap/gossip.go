package bootstrap

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
)

// GossipOver returns what a [membership.Member] needs to send over a stream or a link.
func GossipOver(conn *control.Conn) func(frame []byte) {
	return func(frame []byte) { conn.Send(control.Message{Kind: control.Gossip, Data: frame}) }
}

// joinGossip makes a rank that has no agent a member itself. Rank 0 is the root, as its coordinator.
func (c *coordinated) joinGossip(self Self, conn *control.Conn) (*membership.Member, error) {
	if c.coordinator != nil {
		return c.coordinator.member, nil
	}
	return membership.Join(self.Rank, self.Key, GossipOver(conn))
}

func (c *coordinated) Exchange(ctx context.Context, address []byte) (members []Member, err error) {
	if err := checkAddress(address); err != nil {
		return nil, err
	}
	c.member.Await(membership.FirstIDs(c.self.Size), func(entries []membership.Entry) { members = membersOf(entries) })
	c.member.Enter(membership.Entry{ID: c.self.Rank, Rank: c.self.Rank, Host: c.host, Address: address})
	if _, err := await(ctx, c.supervised, c.member.Due()); err != nil {
		return nil, fmt.Errorf("waiting for the other ranks to join: %w", err)
	}
	c.member.RunDue()
	return members, nil
}
