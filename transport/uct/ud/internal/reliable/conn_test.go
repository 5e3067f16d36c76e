package reliable

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestStreamsSurviveLossDuplicationAndReordering(t *testing.T) {
	for seed := range uint64(135) {
		rates := [...]float64{0, 0.05, 0.3}
		f := faults{loss: rates[seed%3], duplication: rates[seed/3%3], reordering: rates[seed/9%3]}
		config := Config{Size: [...]int{minSize, 1472, 1472, 8972, 65507}[seed/27], Window: MinWindow << (seed % 7)}
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			s := newSim(t, seed, config, f)
			for range 8 {
				s.transfer(s.random.IntN(1<<s.random.IntN(19)), s.random.IntN(1<<s.random.IntN(19)))
			}
			assert.Zero(t, s.pool.InUse(), "an idle connection holds memory")
			assert.Zero(t, s.ends[0].out.inFlight+s.ends[1].out.inFlight)
		})
	}
}

func TestOnlyWhatWasLostIsSentAgain(t *testing.T) {
	const size = 3 << 20
	s := newSim(t, 1, Config{}, faults{})
	s.transfer(size, 0)
	assert.Equal(t, size, s.ends[0].loaded)
	assert.Less(t, s.ends[1].datagrams, s.ends[0].datagrams/10, "acknowledgements")

	s = newSim(t, 1, Config{}, faults{loss: 0.05})
	s.transfer(size, 0)
	assert.InEpsilon(t, size/0.95, s.ends[0].loaded, 0.02)
}

func TestMoreGapsThanAnAcknowledgementListsLoseNothing(t *testing.T) {
	s := newSim(t, 1, Config{}, faults{})
	s.transfer(3<<20-1, 0) // opens the window
	s.loss, s.ends[0].wanted = 0.5, 4<<20
	require.True(t, s.run(time.Second, func() bool { return len(s.ends[1].in.early) == maxSpans }))
	s.loss = 0.05
	s.transfer(0, 0)
	assert.Zero(t, s.pool.InUse())
}

func TestSenderFillsABottleneckWithoutFloodingIt(t *testing.T) {
	const size, service = 4 << 20, 10 * time.Microsecond
	s := newSim(t, 1, Config{}, faults{service: service, queue: 30})
	took := s.transfer(size, 0)
	assert.Less(t, took, size/1422*service*5/4)
	assert.Less(t, s.ends[0].loaded, size*21/20)
}

func TestReplyCarriesTheAcknowledgement(t *testing.T) {
	s := newSim(t, 1, Config{}, faults{})
	const rounds = 10
	for i := range 2 * rounds {
		e := s.ends[i%2]
		e.wanted += 48
		s.run(time.Second, func() bool { return e.peer.received == e.wanted })
	}
	assert.Equal(t, rounds, s.ends[0].datagrams)
	assert.Equal(t, rounds, s.ends[1].datagrams)
}

func TestLastDatagramIsRecoveredWithinAFewRoundTrips(t *testing.T) {
	s := newSim(t, 1, Config{}, faults{})
	for range 20 {
		s.transfer(100, 0)
	}
	s.loss = 1
	s.ends[0].wanted += 100
	s.pass(0)
	s.loss = 0
	assert.Less(t, s.transfer(0, 0), 20*delay)
}

func TestStoppedPeerIsAwaitedForEverWithoutATimeout(t *testing.T) {
	s := newSim(t, 1, Config{}, faults{})
	a, b := s.ends[0], s.ends[1]
	b.stopped, a.wanted = true, 2<<20
	s.pass(10 * time.Minute)
	assert.False(t, a.Dead())
	assert.Equal(t, MaxWindow, a.written)
	assert.Less(t, a.datagrams, int(10*time.Minute/ProbeInterval)+50)

	b.stopped = false
	assert.Less(t, s.transfer(0, 0), time.Millisecond)
	assert.Equal(t, a.wanted, a.loaded, "nothing was lost")
	s.pass(time.Second)
	assert.Equal(t, Never, min(a.Deadline(), b.Deadline()), "an idle connection wakes nobody")
}

func TestSilentPeerTimesOut(t *testing.T) {
	const timeout = 30 * time.Second
	for _, unacknowledged := range []int{0, 100} {
		s := newSim(t, 1, Config{Timeout: timeout}, faults{loss: 0.3})
		a, b := s.ends[0], s.ends[1]
		require.False(t, s.run(5*time.Minute, func() bool { return a.Dead() || b.Dead() }), "an idle peer is alive")
		s.loss = 0
		s.transfer(1, 1)
		start := s.now
		b.stopped, a.wanted = true, a.wanted+unacknowledged
		require.True(t, s.run(time.Hour, a.Dead))
		assert.InDelta(t, timeout, s.now-start, float64(ProbeInterval))
		assert.False(t, a.LosesData())
	}
}

func TestPathThatPassesOnlyShortDatagramsTimesOut(t *testing.T) {
	const timeout = 10 * time.Second
	for _, chatter := range []int{0, 10} {
		s := newSim(t, 1, Config{Timeout: timeout}, faults{size: 600})
		a, b := s.ends[0], s.ends[1]
		a.wanted = 1000
		for s.now < 3*timeout && !s.run(100*time.Millisecond, a.Dead) {
			a.wanted, b.wanted = a.wanted+chatter, b.wanted+chatter
		}
		assert.True(t, a.Dead(), chatter)
		assert.True(t, a.LosesData(), chatter)
		b.stopped = true
		s.pass(4 * ProbeInterval)
		assert.False(t, a.LosesData(), "the peer may only be stopped")
	}
}

func TestSearchForASizeThatFitsDoesNotTimeOut(t *testing.T) {
	s := newSim(t, 1, Config{Size: 8972, Timeout: 3 * time.Second}, faults{})
	a, b := s.ends[0], s.ends[1]
	s.transfer(100_000, 0)
	s.size, a.wanted = 1300, 400_000
	require.True(t, s.run(time.Minute, func() bool { return a.Dead() || b.received == a.wanted }))
	assert.False(t, a.Dead())
}

func TestTimeSpentStoppedIsNotHeldAgainstThePeer(t *testing.T) {
	s := newSim(t, 1, Config{Timeout: time.Second}, faults{})
	s.now += time.Hour
	assert.False(t, s.run(time.Minute, s.ends[0].Dead))
}

func TestDatagramsShrinkToFitASilentPath(t *testing.T) {
	for _, size := range []int{1472, 1300} {
		for _, before := range []int{0, 100_000} {
			s := newSim(t, 1, Config{Size: 8972}, faults{})
			s.transfer(before, 0)
			s.size = size
			assert.Less(t, s.transfer(300_000, 0), 15*time.Second)
			assert.Equal(t, stepBelow(size-HeaderSize+1)-HeaderSize, s.ends[0].out.path.segment)
		}
	}
}

func TestLossAloneDoesNotShrinkDatagrams(t *testing.T) {
	s := newSim(t, 1, Config{}, faults{loss: 0.1})
	s.transfer(4<<20, 0)
	assert.Equal(t, 1472-HeaderSize, s.ends[0].out.path.segment)

	// A socket that is nearly full takes probes, and nothing large.
	s = newSim(t, 1, Config{Size: 65507, Local: true}, faults{size: 100})
	s.ends[0].wanted = 100_000
	s.pass(time.Minute)
	assert.Equal(t, 65507-HeaderSize, s.ends[0].out.path.segment)
}

func TestShrinkCutsRetransmissionsAnew(t *testing.T) {
	s := newSim(t, 1, Config{Size: 8972}, faults{size: 1372})
	s.ends[0].wanted = 300_000
	s.pass(0)
	s.ends[0].Shrink(s.size)
	s.transfer(0, 0)
	assert.Equal(t, s.size-HeaderSize, s.ends[0].out.path.segment)
}

func TestShrinkThatChangesNothingDoesNotHideASilentPath(t *testing.T) {
	s := newSim(t, 1, Config{Size: 8972}, faults{size: 1472})
	a, b := s.ends[0], s.ends[1]
	a.wanted = 100_000
	assert.True(t, s.run(time.Minute, func() bool {
		a.Shrink(8972)
		return b.received == a.wanted
	}))
}

func TestStoppedPeersCannotTakeAllTheMemory(t *testing.T) {
	var pool Pool
	const peers = 100
	var conns []*Conn
	for range peers {
		c := New(Config{Window: MaxWindow, Size: 1472, Pool: &pool}, 0)
		require.GreaterOrEqual(t, c.Room(), MinWindow)
		c.Write(text()[:c.Room()])
		conns = append(conns, c)
	}
	assert.LessOrEqual(t, pool.InUse(), (scarceChunks+peers)*chunkSize)
	for _, c := range conns {
		c.Close()
	}
	assert.Zero(t, pool.InUse())
	assert.Len(t, pool.free, keptChunks)
}

// The peer has the token, and still nothing that it says may panic or take memory without bound.
func FuzzReceive(f *testing.F) {
	for _, h := range []Header{
		{Kind: Plain, Serial: 1},
		{Kind: Urgent, Serial: 9, Offset: 5000, Acked: 1422, Seen: 8, Spans: []Span{{2844, 9000}, {9100, 9200}}},
		{Kind: Plain, Serial: 1, Offset: MaxWindow - 3, Acked: 700, Seen: 1},
		{Kind: Plain, Serial: 1, Offset: 1 << 61, Acked: 1 << 61, Seen: 1 << 63},
	} {
		f.Add(append(h.Append(nil), "abc"...), h.Append(nil)[:HeaderSize-1])
	}
	f.Fuzz(func(t *testing.T, first, second []byte) {
		var pool Pool
		c := New(Config{Window: MaxWindow, Size: 1472, Pool: &pool}, 0)
		c.Write(text()[:50_000])
		for i, datagram := range [][]byte{first, second, first} {
			c.Transmit(time.Duration(i), func(*Header, [][]byte) {})
			var h Header
			if payload, ok := h.Decode(datagram); ok {
				require.Equal(t, datagram, append(h.Append(nil), payload...))
				for b := c.Receive(&h, payload, time.Duration(i)); len(b) > 0; b = c.Read() {
					require.LessOrEqual(t, len(b), len(first)+len(second))
				}
			}
		}
		c.Close()
		require.Zero(t, pool.InUse())
	})
}
