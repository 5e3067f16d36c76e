package lane

import (
	"fmt"
	"strings"

	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Lane is a transport's endpoint, and the packets that wait for it. Until it is ready it
// only queues them. A stub is a lane with no transport, whose packets will move to another.
type Lane struct {
	// Link may be used directly on a lane that [Set.IdleFor] has found idle.
	Link uct.Endpoint
	// MaxCopy is the longest payload that the link takes whole, and MaxEager the longest that should leave unasked.
	MaxCopy, MaxEager int
	// Index is that of its interface, and Transport its name. A stub has none.
	Index     int
	Transport string

	set      *Set
	pairing  *wireup.Pairing // if it connects endpoint to endpoint
	deadline progress.Timer
	// watch follows the peer's answers, and hostWatch its host's too.
	watch, hostWatch silenceWatch
	beacon           *beaconWatch // during a silence

	connected, ready bool
	// isFallback says that it took the place of a lane that did not connect.
	isFallback bool
	// idle says that the lane is ready and has nothing queued.
	idle    bool
	failure error

	queue, bulk                  list.List[Item]
	current                      *Item // partly written
	batches, pushing, backlogged bool
	// burst is the driver's turn in which an Isend last left at once, plus 1.
	burst   uint64
	maxPack int
}

// MinEager is the eager limit of the fastest lanes. An eager message saves a round trip, and
// costs a copy if it is unexpected, so the limit grows with the round trip.
const MinEager = 64 << 10

func (s *Set) newLane(index int) *Lane {
	a := s.local.open[index].Attributes()
	inFlight := int(a.Latency.Seconds() * a.Bandwidth)
	l := &s.firstLane
	if l.set != nil {
		l = new(Lane)
	}
	*l = Lane{
		set: s, Index: index, Transport: s.local.Address.Entries[index].Transport, batches: a.Batches, maxPack: a.MaxPack,
		MaxCopy: min(a.MaxCopy, MinEager), MaxEager: min(max(MinEager, 16*inFlight), wire.MaxEager),
	}
	s.lanes[index] = l
	s.local.watch()
	return l
}

func (l *Lane) isStub() bool { return l.Transport == "" }

// IsLive reports that the lane exists and has not failed.
func (l *Lane) IsLive() bool { return l != nil && l.failure == nil }

// IsUp reports that it is live and connected.
func (l *Lane) IsUp() bool { return l.IsLive() && l.connected }

// IsReady reports that it takes packets now.
func (l *Lane) IsReady() bool { return l.ready }

// HasConnected reports that the lane exists and has connected, whatever became of it.
func (l *Lane) HasConnected() bool { return l != nil && l.connected }

// HasOutput reports that it is live, and has something left to push.
func (l *Lane) HasOutput() bool { return l.IsLive() && (l.backlogged || l.next() != nil) }

// Device returns the lane's means of remote access, if it has one and is ready.
func (l *Lane) Device() (uct.Registrar, uct.Accessor) {
	if link, ok := l.Link.(uct.Accessor); ok && l.ready {
		registrar, _ := l.set.local.open[l.Index].(uct.Registrar)
		return registrar, link
	}
	return nil, nil
}

// Connected implements [uct.Receiver], in part.
func (l *Lane) Connected() {
	l.connected = true
	l.deadline.Stop()
	l.checkReady()
	l.set.owner.OnConnected()
}

func (l *Lane) checkReady() {
	if l.IsUp() && (l.pairing == nil || l.pairing.Wired()) {
		l.ready = true
		l.push()
		l.set.owner.OnSent()
		l.set.owner.OnConnected()
	}
}

// Failed implements [uct.Receiver], in part.
func (l *Lane) Failed(err error) {
	l.Link = nil
	l.abort(err)
}

// abort gives a lane up. If it never connected another takes its place, and otherwise the set is broken.
func (l *Lane) abort(cause error) {
	if l.failure != nil {
		return
	}
	l.close(cause)
	switch s, reset := l.set, fmt.Errorf("%w (%w)", uct.ErrReset, l.named(cause)); {
	case s.owner.ExpectsLoss(l, reset):
	case l.connected:
		s.onBroken(reset)
	default:
		if l.pairing != nil {
			l.advancePairing(wire.Pairing{Step: wireup.GiveUp})
		}
		s.noteDialFailure(l)
		s.reroute(l)
	}
}

// named puts the transport's name before an error that lacks it.
func (l *Lane) named(err error) error {
	if strings.HasPrefix(err.Error(), l.Transport+": ") {
		return err
	}
	return fmt.Errorf("%s: %w", l.Transport, err)
}

func (l *Lane) close(cause error) {
	l.failure, l.ready, l.idle = cause, false, false
	l.deadline.Stop()
	if l.Link != nil {
		l.Link.Close()
		l.Link = nil
	}
}
