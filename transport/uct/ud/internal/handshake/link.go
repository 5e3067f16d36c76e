package handshake

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

const (
	firstRetry = 2 * time.Millisecond
	lastRetry  = 500 * time.Millisecond
)

// A Link is one side of a connection, from its first request on.
type Link struct {
	Peer      uct.Peer
	ID        uint64
	Connected bool

	// Until the link is connected these are from the peer's last hello, or 0.
	PeerID uint64
	Token  uint64
	Window int

	table      *Table
	candidates []candidate
	retryAt    time.Duration
	wait       time.Duration // what retryAt was last set ahead by
	silence    time.Duration // the sum of the waits, which leaves out any time that this side was stopped
}

// A candidate is an address that may lead to the peer.
type candidate struct {
	address netip.AddrPort
	failure error
}

func (l *Link) hello(s step, candidate uint8) hello {
	config := &l.table.config
	return hello{
		step: s, candidate: candidate, window: uint32(config.Window),
		from: config.Worker, to: l.Peer.Worker, link: l.Peer.Link, id: l.ID, echo: l.PeerID,
	}
}

func (l *Link) say(s step, candidate uint8) []byte { return l.table.key.sign(l.hello(s, candidate)) }

func (l *Link) learn(h hello) {
	l.PeerID, l.Window = h.id, int(h.window)
	l.Token = l.table.key.token(l.hello(request, noCandidate))
}

// Deadline returns when Retry is next due on a link that is connecting.
func (l *Link) Deadline() time.Duration { return l.retryAt }

// Retry sends a request, if one is due, to every candidate that has not failed. The best has a head start.
func (l *Link) Retry(now time.Duration, send func(to netip.AddrPort, datagram []byte)) {
	if now < l.retryAt {
		return
	}
	l.silence += l.wait
	l.wait = min(max(2*l.wait, firstRetry), lastRetry)
	l.retryAt = now + l.wait
	timeout := l.table.config.Timeout
	for i := range l.candidates {
		switch p := &l.candidates[i]; {
		case p.failure != nil, i > 0 && l.silence == 0:
		case timeout > 0 && l.silence >= timeout:
			p.failure = fmt.Errorf("no answer in %v; a firewall may be dropping UDP", timeout)
		default:
			send(p.address, l.say(request, uint8(i)))
		}
	}
}

// Silence returns how long a link that is connecting has asked, and where it still does.
func (l *Link) Silence() (length time.Duration, candidates []netip.AddrPort) {
	for _, p := range l.candidates {
		if p.failure == nil {
			candidates = append(candidates, p.address)
		}
	}
	return l.silence, candidates
}

// Err returns nil while there is a candidate left to try, and then what became of each.
func (l *Link) Err() error {
	var all error
	for _, p := range l.candidates {
		switch {
		case p.failure == nil:
			return nil
		case all == nil:
			all = fmt.Errorf("%v: %w", p.address, p.failure)
		default:
			all = fmt.Errorf("%w; %v: %w", all, p.address, p.failure)
		}
	}
	return all
}

// Close lets the Peer have a new link. If Token is set, the peer may hold the connection, and should be told.
func (l *Link) Close() { delete(l.table.links, l.Peer) }
