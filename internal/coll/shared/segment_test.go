package shared_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/coll/shared"
	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

// A sleeper is a Progress whose waits turn slow at once, and which looks again only when it is woken.
type sleeper struct {
	bells      []chan struct{} // by rank
	rank       int
	dead       int // a rank that Sleep fails for, or -1
	mismatched []int
}

func (*sleeper) Poll(int, uint64, func() bool) bool { return true }
func (s *sleeper) Mismatch(rank int)                { s.mismatched = append(s.mismatched, rank) }

func (s *sleeper) Sleep(rank int, ready func() bool) bool {
	for !ready() {
		if rank == s.dead {
			return false
		}
		select {
		case <-s.bells[s.rank]:
		case <-time.After(40 * time.Second):
			panic("a wake-up was lost")
		}
	}
	return true
}

func (s *sleeper) WakeUp(rank int) {
	select {
	case s.bells[rank] <- struct{}{}:
	default:
	}
}

func newSegments(config shared.Config) (segments []*shared.Segment, sleepers []*sleeper) {
	memory, bells := make([]byte, shared.Size(config.Ranks)), make([]chan struct{}, config.Ranks)
	for rank := range bells {
		bells[rank] = make(chan struct{}, 1)
		sleepers = append(sleepers, &sleeper{bells: bells, rank: rank, dead: -1})
		config.Rank, config.Progress = rank, sleepers[rank]
		segments = append(segments, shared.New(memory, config))
	}
	return segments, sleepers
}

func broadcast(s *shared.Segment, data []byte, hash uint64) {
	entry, buffered := s.NextBroadcast(s.Rank, len(data))
	copy(buffered, data)
	s.Post(entry, hash)
}

func awaitBroadcast(s *shared.Segment, root, size int, hash uint64) ([]byte, bool) {
	entry, buffered := s.NextBroadcast(root, size)
	return buffered, s.Collect(entry, hash)
}

// gathers has all ranks but root post at once.
func gathers(s *shared.Segment, root int, hash uint64, dataOf func(rank int) []byte) bool {
	if s.Rank != root {
		broadcast(s, dataOf(s.Rank), hash)
		return true
	}
	size := len(dataOf(root))
	s.NextBroadcast(root, size)
	for rank := range s.Ranks {
		if entry, got := s.SameBroadcast(rank, size); rank != root && (!s.Collect(entry, hash) || !bytes.Equal(dataOf(rank), got)) {
			return false
		}
	}
	return true
}

// mixedCalls makes the same steps and broadcasts on every rank, and reports whether all that it read was right.
func mixedCalls(s *shared.Segment) bool {
	random := rand.New(rand.NewPCG(1, 2))
	for call := range 400 {
		hash, size := uint64(call)<<32|1, []int{0, 8, 40, 41, 48, 49, 105, 3000, shared.MaxBuffered}[random.IntN(9)]
		dataOf := func(rank int) []byte { return bytes.Repeat([]byte{byte(call*7 + rank)}, size) }
		switch root := random.IntN(s.Ranks); {
		case random.IntN(20) == 0 || !s.CanBuffer(size):
			copy(s.Next(size), dataOf(s.Rank))
			step := s.Advance()
			if s.Post(step, hash); !s.Collect(step, hash) {
				return false
			}
			for rank := range s.Ranks {
				if !bytes.Equal(dataOf(rank), s.Posted(rank, size)) {
					return false
				}
			}
		case call%3 == 0:
			if !gathers(s, root, hash, dataOf) {
				return false
			}
		case root == s.Rank:
			broadcast(s, dataOf(root), hash)
		default:
			if got, ok := awaitBroadcast(s, root, size, hash); !ok || !bytes.Equal(dataOf(root), got) {
				return false
			}
		}
	}
	return true
}

func TestStepsAndBroadcastsDeliverTheirDataAndLoseNoWakeUp(t *testing.T) {
	for _, config := range []shared.Config{{Ranks: 2}, {Ranks: 5}, {Ranks: 3, Oversubscribed: true}, {Ranks: 3, Oversubscribed: true, Processes: true}} {
		t.Run(fmt.Sprint(config.Ranks, config.Oversubscribed, config.Processes), func(t *testing.T) {
			segments, _ := newSegments(config)
			var ranks sync.WaitGroup
			for _, s := range segments {
				ranks.Go(func() { assert.True(t, mixedCalls(s), "rank %d", s.Rank) })
			}
			ranks.Wait()
		})
	}
}

func TestARankThatPostsAheadOverwritesNothingUnread(t *testing.T) {
	const steps, size = 200, 32 << 10
	segments, _ := newSegments(shared.Config{Ranks: 3})
	var ranks sync.WaitGroup
	for rank, ahead := range []int{1, 5, shared.MaxAhead} {
		s := segments[rank]
		ranks.Go(func() {
			var flags [steps]shared.Flags
			var posted [steps][3][]byte
			for step := -ahead + 1; step < steps; step++ {
				if next := step + ahead - 1; next < steps {
					copy(s.Next(size), bytes.Repeat([]byte{byte(next + rank)}, size))
					flags[next] = s.Advance()
					s.PostAndWake(flags[next], 7)
					for other := range posted[next] {
						posted[next][other] = s.Posted(other, size)
					}
				}
				if step >= 0 && assert.True(t, s.Collect(flags[step], 7)) {
					for other, got := range posted[step] {
						assert.Equal(t, size, bytes.Count(got, []byte{byte(step + other)}))
					}
				}
			}
			assert.False(t, s.Exclusive)
		})
	}
	ranks.Wait()
}

func TestARankThatMadeAnotherCallIsNamed(t *testing.T) {
	segments, sleepers := newSegments(shared.Config{Ranks: 3})
	broadcast(segments[1], nil, 5)
	_, ok := awaitBroadcast(segments[0], 1, 0, 3)
	require.False(t, ok)
	step := segments[0].Advance()
	for rank, hash := range []uint64{7, 7, 9} {
		segments[rank].Post(step, hash)
	}
	require.False(t, segments[0].Collect(step, 7))
	assert.Equal(t, []int{1, 2}, sleepers[0].mismatched)
}

func TestAWaitForADeadRankFails(t *testing.T) {
	segments, sleepers := newSegments(shared.Config{Ranks: 3})
	sleepers[0].dead = 2
	step := segments[0].Advance()
	segments[0].Post(step, 7)
	segments[1].Post(step, 7)
	assert.False(t, segments[0].Collect(step, 7))
	_, ok := awaitBroadcast(segments[0], 2, 0, 9)
	assert.False(t, ok)
	assert.Empty(t, sleepers[0].mismatched)
}
