package bootstrap

import (
	"bytes"
	"errors"
	"fmt"
	"strconv"

	"github.com/hashicorp/memberlist"
)

// A Seed is the member that every rank joins. Once all have, it pushes the
// table: gossip's own rounds would take a hundred times as long. Each join costs
// it the same, whatever the size of the job, and it seals the table once for all.
//
// It is not safe for concurrent use, which also keeps it clear of memberlist's
// limit on simultaneous joins.
type Seed struct {
	list       *memberlist.Memberlist
	tunnel     *tunnel
	joinFilter joinFilter
	reply      func(rank int, message []byte)

	members table
	settled []bool // by rank: it has joined or died
	missing int
}

// A joinFilter takes a member's name and address, and keeps it out of memberlist's own
// list, all of which would go out in answer to each later join.
type joinFilter struct {
	name    string // set during tunnel.deliver, as is address
	address []byte
}

var errNotKept = errors.New("the seed keeps its own table")

func (f *joinFilter) NotifyAlive(peer *memberlist.Node) error {
	if peer.Name == seedName {
		return nil
	}
	f.name, f.address = peer.Name, bytes.Clone(peer.Meta)
	return errNotKept
}

// NewSeed returns the seed of a job whose rank i runs on hosts[i]. It calls reply
// with the answer to each rank's join, and then push, once, with the table that
// every rank must get. Both messages are encrypted, and neither function may block.
func NewSeed(key []byte, hosts []int, reply func(rank int, message []byte), push func(message []byte)) (s *Seed, err error) {
	s = &Seed{reply: reply, members: make(table, len(hosts)), settled: make([]bool, len(hosts)), missing: len(hosts)}
	for rank, host := range hosts {
		s.members[rank].Host = host
	}
	config, tunnel := gossipConfig(seedName, key, &stream{send: push})
	config.Alive, s.tunnel = &s.joinFilter, tunnel
	if s.list, err = memberlist.Create(config); err != nil {
		return nil, err
	}
	return s, nil
}

// Receive handles a message from a rank. One that was not sealed with the
// job's key changes nothing.
func (s *Seed) Receive(rank int, message []byte) error {
	s.joinFilter = joinFilter{}
	s.tunnel.deliver(message, func(answer []byte) { s.reply(rank, answer) })
	switch s.joinFilter.name {
	case "":
		return nil
	case strconv.Itoa(rank):
		s.members[rank].Address = s.joinFilter.address
		return s.settle(rank)
	}
	return fmt.Errorf("rank %d joined under the name %q", rank, s.joinFilter.name)
}

// Lose has the table go out without a rank that has died, if it has not gone out yet.
func (s *Seed) Lose(rank int) error { return s.settle(rank) }

// Whole reports whether the table has gone out, so that Init waits no more.
func (s *Seed) Whole() bool { return s.missing == 0 }

// settle waits no more for a rank, and sends the table if that was the last.
func (s *Seed) settle(rank int) error {
	if s.settled[rank] {
		return nil
	}
	s.settled[rank] = true
	if s.missing--; s.missing > 0 {
		return nil
	}
	// A user's message does not name its receiver, so any member can open this one.
	if err := s.list.SendReliable(&memberlist.Node{Name: "every rank"}, s.members.encode()); err != nil {
		return fmt.Errorf("sending the table of addresses: %w", err)
	}
	return nil
}

// Close frees the seed.
func (s *Seed) Close() { _ = s.list.Shutdown() }
