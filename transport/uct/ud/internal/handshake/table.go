package handshake

import (
	"errors"
	"net/netip"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// maxChallenges bounds what requests that go no further can cost. To forget a challenge only delays its peer.
const maxChallenges = 16 << 10

// Config describes the local side.
type Config struct {
	Worker uct.WorkerID
	Key    []byte
	// Window is how many unacknowledged bytes each peer may send.
	Window int
	// FirstID is random, so that an outsider cannot guess an id.
	FirstID uint64
	// Timeout is how long a request may go unanswered, or 0 for ever.
	Timeout time.Duration
}

// A Table holds an interface's links. Its driver guards it.
type Table struct {
	config     Config
	key        key
	issued     uint64 // how many ids
	links      map[uct.Peer]*Link
	challenges map[uct.Peer]uint64
}

// An Outcome is what a datagram asks of the table's owner, in the order of the fields.
type Outcome struct {
	// Replaced is a link that its peer has given up for a new one. The owner closes
	// it, and then passes the datagram again.
	Replaced *Link
	// Answer goes back to where the datagram came from.
	Answer []byte
	// Echoed is a link that is connecting, and whose Answer may connect the peer.
	// To close it now is to roll that back, with a reset to the same address.
	Echoed *Link
	// Stale is the token of a connection that the peer has and this side never will, or 0.
	Stale uint64
	// Established is a link that is connected now: a new one, unless Connect made it.
	Established *Link
	// Refused is a link that is connecting, and whose Err may be set now.
	Refused *Link
}

var (
	errTaken       = errors.New("there is an endpoint for this peer already")
	errWrongKey    = errors.New("the peer has another key")
	errWrongWorker = errors.New("another worker answers there")
)

// NewTable returns a table with no links.
func NewTable(config Config) *Table {
	config.FirstID >>= 1 // so that no id wraps round to 0, which echoes nothing
	return &Table{config: config, key: config.Key, links: map[uct.Peer]*Link{}, challenges: map[uct.Peer]uint64{}}
}

func (t *Table) newID() uint64 {
	t.issued++
	return t.config.FirstID + t.issued
}

// Issued says whether id is or was one of this side's.
func (t *Table) Issued(id uint64) bool { return id-t.config.FirstID-1 < t.issued }

// Connect returns a link to a peer that is at one of the candidates. Its first Retry is due at once.
func (t *Table) Connect(peer uct.Peer, candidates []netip.AddrPort) (*Link, error) {
	if t.links[peer] != nil {
		return nil, errTaken
	}
	l := &Link{Peer: peer, ID: t.newID(), table: t}
	for _, address := range candidates {
		l.candidates = append(l.candidates, candidate{address: address})
	}
	t.links[peer] = l
	delete(t.challenges, peer)
	return l, nil
}

// Receive takes a datagram from the network, whatever is in it.
func (t *Table) Receive(datagram []byte) Outcome {
	h, ok := decodeHello(datagram)
	switch {
	case !ok:
		return Outcome{}
	case h.step == wrongKey:
		return Outcome{Refused: t.Undelivered(datagram, errWrongKey)}
	case h.step == wrongWorker:
		return Outcome{Refused: t.Undelivered(datagram, errWrongWorker)}
	}
	proven, addressed := t.key.verify(datagram), h.to == t.config.Worker
	switch {
	case proven && addressed:
		return t.advance(h)
	case h.step != request || !proven && !addressed:
		return Outcome{} // whoever knows neither the key nor the worker hears nothing
	case proven:
		h.step = wrongWorker
	default:
		h.step = wrongKey
	}
	return Outcome{Answer: h.encode()}
}

// Undelivered takes a request of this side's that did not get through, and why. It
// returns the link that has one candidate less to try, or nil.
func (t *Table) Undelivered(datagram []byte, cause error) *Link {
	h, ok := decodeHello(datagram)
	l := t.links[uct.Peer{Worker: h.to, Link: h.link}]
	if !ok || l == nil || h.from != t.config.Worker || h.id != l.ID || int(h.candidate) >= len(l.candidates) {
		return nil
	}
	l.candidates[h.candidate].failure = cause
	return l
}

// Answered says whether a request of this side's is for a peer that has been heard, and so may hold the connection.
func (t *Table) Answered(datagram []byte) bool {
	h, _ := decodeHello(datagram)
	l := t.links[uct.Peer{Worker: h.to, Link: h.link}]
	return l != nil && l.PeerID != 0
}

// advance takes a hello that has proved the key.
func (t *Table) advance(h hello) Outcome {
	peer := uct.Peer{Worker: h.from, Link: h.link}
	l := t.links[peer]
	connecting := l != nil && !l.Connected
	switch {
	case connecting && h.echo == l.ID && h.step != challenge:
		return t.establish(l, h)
	case connecting && (h.step == request || h.echo == l.ID):
		l.learn(h)
		return Outcome{Answer: l.say(request, noCandidate), Echoed: l}
	case l != nil && l.Connected && h.id == l.PeerID && h.step == request:
		return Outcome{Answer: l.say(done, noCandidate)}
	case h.step == request:
		return t.consider(peer, h)
	case h.step == done && (l == nil || h.echo != l.ID || h.id != l.PeerID):
		return Outcome{Stale: t.key.token(h)}
	}
	return Outcome{}
}

// consider takes a request that no link awaits. It may be an old one, so it changes nothing until it echoes a challenge.
func (t *Table) consider(peer uct.Peer, h hello) Outcome {
	id, challenged := t.challenges[peer]
	if !challenged {
		for other := range t.challenges {
			if len(t.challenges) < maxChallenges {
				break
			}
			delete(t.challenges, other)
		}
		id = t.newID()
		t.challenges[peer] = id
	}
	l := &Link{Peer: peer, ID: id, PeerID: h.id, table: t}
	if h.echo != id {
		return Outcome{Answer: l.say(challenge, noCandidate)}
	}
	if old := t.links[peer]; old != nil {
		return Outcome{Replaced: old}
	}
	t.links[peer] = l
	return t.establish(l, h)
}

func (t *Table) establish(l *Link, h hello) Outcome {
	delete(t.challenges, l.Peer)
	l.learn(h)
	l.Connected, l.candidates = true, nil
	if h.step == done {
		return Outcome{Established: l}
	}
	return Outcome{Answer: l.say(done, noCandidate), Established: l}
}
