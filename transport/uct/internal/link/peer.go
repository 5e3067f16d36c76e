package link

import (
	"context"
	"slices"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A peerState is what the goroutines and the driver share about one Peer. Connector.mu guards it.
type peerState struct {
	tieBreak
	peer    uct.Peer
	users   int           // goroutines, results and links that hold it
	token   uint64        // names the PairedEndpoint, if there is one
	unready bool          // that endpoint has not called Pair yet
	session *session      // of the chosen connection
	changed chan struct{} // closed at the next change, if anyone waits
	// offered are the sessions whose confirmation may have been lost. The last need not be the peer's, since a dial that it has
	// given up may be answered late. offers counts all that there have been.
	offered []*session
	offers  int
}

// sessionNamed returns the chosen session or an offered one, or nil.
func (s *peerState) sessionNamed(t ticket) *session {
	for _, known := range append(slices.Clip(s.offered), s.session) {
		if known != nil && known.ticket.session == t.session {
			return known
		}
	}
	return nil
}

// hold returns peer's state, which lasts until the matching drop.
func (c *Connector[T]) hold(peer uct.Peer) *peerState {
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.peers[peer]
	if s == nil {
		s = &peerState{peer: peer, tieBreak: tieBreak{lower: c.config.Worker < peer.Worker}}
		c.peers[peer] = s
	}
	s.users++
	return s
}

func (c *Connector[T]) drop(s *peerState) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s.users--; s.users == 0 && s.session == nil && s.offered == nil {
		delete(c.peers, s.peer)
	}
}

// unlink gives up the chosen connection, and its session.
func (s *peerState) unlink() {
	s.release()
	if s.session != nil {
		s.session.release()
		s.session = nil
	}
}

// update changes s, and wakes those who wait on it.
func (c *Connector[T]) update(s *peerState, change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
}

// await tries step after each change of s, until it succeeds or ctx ends. It
// wakes nobody, since no step that has to wait enables another.
func (c *Connector[T]) await(ctx context.Context, s *peerState, step func() bool) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for {
		if err := ctx.Err(); err != nil || step() {
			return err
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		c.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		}
		c.mu.Lock()
	}
}
