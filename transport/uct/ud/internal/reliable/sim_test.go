package reliable

import (
	"bytes"
	"cmp"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const delay = 20 * time.Microsecond

var text = sync.OnceValue(func() []byte {
	b := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// faults are what a simulated network does to each datagram. The zero value only delays it.
type faults struct {
	loss, duplication, reordering float64
	size                          int           // larger datagrams vanish, unless it is 0
	service                       time.Duration // each takes so long at a bottleneck,
	queue                         int           // where so many can wait
}

// A sim is two ends of a connection, and the network between them.
type sim struct {
	*testing.T
	faults
	random *rand.Rand
	now    time.Duration
	pool   Pool
	ends   [2]*end
	flying []flight // by time of arrival
}

type flight struct {
	at       time.Duration
	to       *end
	datagram []byte
}

// An end sends the start of text, and checks that it receives the same.
type end struct {
	*Conn
	sim               *sim
	peer              *end
	wanted, written   int
	received          int
	stopped           bool
	arrived           [][]byte
	freeAt            time.Duration // of the bottleneck on its way out
	datagrams, loaded int           // sent, and their bytes of payload
}

func newSim(t *testing.T, seed uint64, config Config, f faults) *sim {
	s := &sim{T: t, faults: f, random: rand.New(rand.NewPCG(seed, 0))}
	config.Pool, config.Window, config.Size = &s.pool, cmp.Or(config.Window, MaxWindow), cmp.Or(config.Size, 1472)
	a, b := &end{Conn: New(config, 0), sim: s}, &end{Conn: New(config, 0), sim: s}
	a.peer, b.peer, s.ends = b, a, [2]*end{a, b}
	return s
}

func (s *sim) chance(p float64) bool { return s.random.Float64() < p }

func (e *end) output(h *Header, payload [][]byte) {
	s := e.sim
	datagram := append(h.Append(nil), slices.Concat(payload...)...)
	e.datagrams++
	e.loaded += len(datagram) - HeaderSize - len(h.Spans)*spanSize
	e.freeAt = max(e.freeAt, s.now)
	if s.chance(s.loss) || s.size > 0 && len(datagram) > s.size || e.freeAt-s.now > time.Duration(s.queue)*s.service {
		return
	}
	e.freeAt += s.service
	for again := true; again; again = s.chance(s.duplication) {
		f := flight{e.freeAt + delay, e.peer, datagram}
		if s.chance(s.reordering) {
			f.at += time.Duration(s.random.Int64N(int64(20 * delay)))
		}
		i, _ := slices.BinarySearchFunc(s.flying, f.at+1, func(f flight, at time.Duration) int { return cmp.Compare(f.at, at) })
		s.flying = slices.Insert(s.flying, i, f)
	}
}

func (e *end) drive() {
	for _, datagram := range e.arrived {
		var h Header
		payload, ok := h.Decode(datagram)
		if !ok {
			e.sim.Fatalf("a datagram does not decode: %+v", h)
		}
		for b := e.Receive(&h, payload, e.sim.now); len(b) > 0; b = e.Read() {
			if !bytes.HasPrefix(text()[e.received:e.peer.written], b) {
				e.sim.Fatalf("wrong bytes at offset %d", e.received)
			}
			e.received += len(b)
		}
	}
	e.arrived = nil
	n := min(e.Room(), e.wanted-e.written)
	e.Write(text()[e.written:][:n])
	e.written += n
	e.Transmit(e.sim.now, e.output)
}

// run moves from event to event, so a missing deadline stalls it. It reports whether done came before limit had passed.
func (s *sim) run(limit time.Duration, done func() bool) bool {
	for limit += s.now; ; {
		for ; len(s.flying) > 0 && s.flying[0].at <= s.now; s.flying = s.flying[1:] {
			s.flying[0].to.arrived = append(s.flying[0].to.arrived, s.flying[0].datagram)
		}
		next := Never
		for _, e := range s.ends {
			if !e.stopped {
				e.drive()
				next = min(next, e.Deadline())
			}
		}
		if done() {
			return true
		}
		if len(s.flying) > 0 {
			next = min(next, s.flying[0].at)
		}
		if s.now = min(next, limit); next > limit {
			return false
		}
	}
}

func (s *sim) pass(d time.Duration) { s.run(d, func() bool { return false }) }

// transfer has the ends send so many more bytes, and returns how long that took.
func (s *sim) transfer(fromA, fromB int) time.Duration {
	s.Helper()
	a, b, start := s.ends[0], s.ends[1], s.now
	a.wanted, b.wanted = a.wanted+fromA, b.wanted+fromB
	require.True(s, s.run(time.Hour, func() bool {
		return b.received == a.wanted && a.received == b.wanted && a.Flushed() && b.Flushed()
	}), "stalled at %d of %d, and %d of %d", b.received, a.wanted, a.received, b.wanted)
	return s.now - start
}
