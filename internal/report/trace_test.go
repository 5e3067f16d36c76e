package report

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/perfetto"
)

func view(t *testing.T, recordings ...Recording) perfetto.View {
	t.Helper()
	var out bytes.Buffer
	_, err := Trace(&out, recordings)
	require.NoError(t, err)
	v, err := perfetto.Load(out.Bytes())
	require.NoError(t, err)
	return v
}

func TestTraceJoinsEachSendToItsReceive(t *testing.T) {
	v := view(t, sampleRecordings()...)
	var starts [][2]time.Duration
	for _, f := range v.Flows {
		assert.Equal(t, []string{"Send", "Recv"}, []string{f.From.Root().Name, f.To.Root().Name})
		starts = append(starts, [2]time.Duration{f.From.Root().Start, f.To.Root().Start})
	}
	assert.ElementsMatch(t, [][2]time.Duration{{1000, 500}, {3000, 600}}, starts)
	assert.Len(t, v.Named("trace full: later calls were dropped"), 1)
}

// A simulation is a job whose hosts' clocks are set apart, and run at different rates.
type simulation struct {
	ranks []Recording
	now   []time.Duration // by rank, in true time
	clock func(host int, now time.Duration) time.Duration
}

func newSimulation(hosts []int, clock func(host int, now time.Duration) time.Duration) *simulation {
	s := &simulation{now: make([]time.Duration, len(hosts)), clock: clock}
	for rank, host := range hosts {
		s.ranks = append(s.ranks, Recording{Rank: rank, Host: host, Sites: []SiteCost{{Site: Site{Call: "Send"}}, {Site: recvSite}}})
	}
	return s
}

// message adds a Send that lasts so long, and a Recv that waits for it.
func (s *simulation) message(from, to int, lasts, latency time.Duration) {
	call := func(rank, peer int, site int32, end time.Duration) MessageEnd {
		r := &s.ranks[rank]
		c := Call{Start: s.clock(r.Host, s.now[rank]), End: s.clock(r.Host, end), Site: site, Peer: int32(peer)}
		r.Calls, s.now[rank] = append(r.Calls, c), end+100
		return MessageEnd{Posted: c.Start, Call: int32(len(r.Calls) - 1), Peer: c.Peer}
	}
	arrival := s.now[from] + latency
	s.ranks[from].Sends = append(s.ranks[from].Sends, call(from, to, 0, s.now[from]+lasts))
	s.ranks[to].Receives = append(s.ranks[to].Receives, call(to, from, 1, max(arrival, s.now[to]+100)))
}

func TestEveryArrowRunsForwardFromSendToRecvWhateverTheClocks(t *testing.T) {
	const messages = 200
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		hosts, offsets, drifts := make([]int, 2+random.IntN(6)), [4]time.Duration{}, [4]float64{}
		for rank := range hosts {
			hosts[rank] = random.IntN(len(offsets))
			offsets[hosts[rank]], drifts[hosts[rank]] = time.Duration(random.IntN(5e6)), float64(seed%2)*random.Float64()/20
		}
		s := newSimulation(hosts, func(host int, now time.Duration) time.Duration {
			return now + offsets[host] + time.Duration(drifts[host]*float64(now))
		})
		for range messages {
			s.message(random.IntN(len(hosts)), random.IntN(len(hosts)), time.Duration(random.IntN(3))*3000, time.Duration(50+random.IntN(9000)))
		}
		v := view(t, s.ranks...)
		require.Len(t, v.Flows, messages, "seed %d", seed)
		for _, f := range v.Flows {
			require.Equal(t, []string{"Send", "Recv"}, []string{f.From.Root().Name, f.To.Root().Name}, "seed %d", seed)
			require.LessOrEqual(t, f.From.End, f.To.Start, "seed %d", seed)
		}
	}
}

func TestAClockThatIsOnlyOffsetDistortsNothing(t *testing.T) {
	const latency = 20 * time.Microsecond
	s := newSimulation([]int{0, 1}, func(host int, now time.Duration) time.Duration { return now + time.Duration(host)*3*time.Millisecond })
	for i := range 10 {
		s.message(i%2, 1-i%2, time.Microsecond, latency)
	}
	v := view(t, s.ranks...)
	require.Len(t, v.Flows, 10)
	for _, f := range v.Flows {
		assert.InDelta(t, latency, f.To.Root().End-f.From.Root().Start, 4)
	}
}

func TestADoubtfulSendGetsAnArrowOnlyIfAReceiveIsLeftForIt(t *testing.T) {
	for lost, want := range [][]time.Duration{{0, 1000, 2000, 3000}, {0, 1000, 3000}, {0, 3000}} {
		s := newSimulation([]int{0, 0}, func(_ int, now time.Duration) time.Duration { return now })
		for range 4 {
			s.message(0, 1, 900, 500)
		}
		s.ranks[0].Sends[1].Doubtful, s.ranks[0].Sends[2].Doubtful = true, true
		s.ranks[1].Receives = slices.Delete(s.ranks[1].Receives, 3-lost, 3)
		var starts []time.Duration
		for _, f := range view(t, s.ranks...).Flows {
			starts = append(starts, f.From.Root().Start)
		}
		assert.ElementsMatch(t, want, starts)
	}
}

func TestAnArrowThatNoClocksExplainIsLeftOut(t *testing.T) {
	rank := func(rank int) Recording { // each seems to receive before it sends
		return Recording{
			Rank: rank, Sites: []SiteCost{{Site: recvSite}}, Calls: []Call{{Start: 100, End: 200}, {Start: 300, End: 400}},
			Receives: []MessageEnd{{Peer: int32(1 - rank)}}, Sends: []MessageEnd{{Call: 1, Peer: int32(1 - rank)}},
		}
	}
	assert.Len(t, view(t, rank(0), rank(1)).Flows, 1)
}

func TestRequestsThatOverlapEachShowTheirLife(t *testing.T) {
	const requests = 200
	r := Recording{Sites: []SiteCost{{Site: Site{Call: "Irecv"}}}}
	for round := range 3 {
		for i := range requests {
			start := time.Duration(round)*time.Second + time.Duration(i)*time.Microsecond
			r.Calls = append(r.Calls, Call{Start: start, Done: start + time.Millisecond, End: start + 2*time.Millisecond, IsRequest: true})
		}
	}
	v := view(t, r)
	flights, threads := v.Named("in flight"), map[int]bool{}
	require.Len(t, flights, 3*requests)
	for _, flight := range flights {
		life := flight.Root()
		assert.Equal(t, "Irecv request", life.Name)
		assert.InDelta(t, time.Millisecond, flight.End-life.Start, 2)
		assert.InDelta(t, 2*time.Millisecond, life.End-life.Start, 2)
		threads[life.Thread] = true
	}
	assert.Len(t, threads, requests)
}
