package bootstrap

import (
	"fmt"
	"strconv"

	"github.com/hashicorp/memberlist"
)

// A Seed is the member that every rank joins. Once all have, it pushes the
// table to each: gossip's own rounds would take a hundred times as long.
// It is not safe for concurrent use, which also keeps it clear of memberlist's
// limit on simultaneous joins.
type Seed struct {
	list   *memberlist.Memberlist
	tunnel *tunnel
	hosts  []int
	send   func(rank int, message []byte)
	lost   map[int]bool
	pushed bool
}

// NewSeed returns the seed of a job whose rank i runs on hosts[i]. It calls
// send, which must not block, with each encrypted message for a rank.
func NewSeed(key []byte, hosts []int, send func(rank int, message []byte)) (*Seed, error) {
	config, tunnel := gossipConfig(seedName, key, func(member string) *call {
		rank, _ := strconv.Atoi(member) // push has checked it
		return &call{send: func(message []byte) { send(rank, message) }}
	})
	list, err := memberlist.Create(config)
	if err != nil {
		return nil, err
	}
	return &Seed{list: list, tunnel: tunnel, hosts: hosts, send: send, lost: map[int]bool{}}, nil
}

// Receive handles a message from a rank. One that was not sealed with the
// job's key changes nothing.
func (s *Seed) Receive(rank int, message []byte) error {
	s.tunnel.deliver(message, func(reply []byte) { s.send(rank, reply) })
	return s.push()
}

// Lose has the table go out without a rank that has died, if it has not gone out yet.
func (s *Seed) Lose(rank int) error {
	s.lost[rank] = true
	return s.push()
}

// Whole reports whether the table has gone out, so that Init waits no more.
func (s *Seed) Whole() bool { return s.pushed }

// push sends the table once every rank has joined or died.
func (s *Seed) push() error {
	if s.pushed || s.list.NumMembers()+len(s.lost) <= len(s.hosts) {
		return nil
	}
	members := make(table, len(s.hosts))
	for rank, host := range s.hosts {
		members[rank].Host = host
	}
	var ranks []*memberlist.Node
	for _, node := range s.list.Members() {
		if node.Name == seedName {
			continue
		}
		rank, err := strconv.Atoi(node.Name)
		if err != nil || rank < 0 || rank >= len(members) {
			return fmt.Errorf("%q joined a job of %d ranks", node.Name, len(members))
		}
		members[rank].Address = node.Meta
		if !s.lost[rank] {
			ranks = append(ranks, node)
		}
	}
	if s.pushed = len(ranks)+len(s.lost) == len(members); !s.pushed {
		return nil
	}
	encoded := members.encode()
	for _, node := range ranks {
		if err := s.list.SendReliable(node, encoded); err != nil {
			return fmt.Errorf("sending rank %s the table of addresses: %w", node.Name, err)
		}
	}
	return nil
}

// Close frees the seed.
func (s *Seed) Close() { _ = s.list.Shutdown() }
