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

// mixedCalls makes the same steps and broadcasts on every rank, and reports whether all that it read was right.
func mixedCalls(s *shared.Segment) bool {
	random := rand.New(rand.NewPCG(1, 2))
	for call := range 400 {
		hash, size := uint64(call)<<32|1, []int{0, 8, 40, 41, 48, 49, 3000, shared.MaxBuffered}[random.IntN(8)]
		dataOf := func(rank int) []byte { return bytes.Repeat([]byte{byte(call*7 + rank)}, size) }
		switch root := random.IntN(s.Ranks); {
		case random.IntN(20) == 0 || !s.CanBuffer(size):
			copy(s.Next(size), dataOf(s.Rank))
			if s.Post(hash); !s.Collect(hash) {
				return false
			}
			for rank := range s.Ranks {
				if !bytes.Equal(dataOf(rank), s.Posted(rank, size)) {
					return false
				}
			}
		case root == s.Rank:
			s.Broadcast(dataOf(root), hash)
		default:
			if got, ok := s.AwaitBroadcast(root, size, hash); !ok || !bytes.Equal(dataOf(root), got) {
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

func TestARankThatMadeAnotherCallIsNamed(t *testing.T) {
	segments, sleepers := newSegments(shared.Config{Ranks: 3})
	segments[1].Broadcast(nil, 5)
	_, ok := segments[0].AwaitBroadcast(1, 0, 3)
	require.False(t, ok)
	for rank, hash := range []uint64{7, 7, 9} {
		segments[rank].Post(hash)
	}
	require.False(t, segments[0].Collect(7))
	assert.Equal(t, []int{1, 2}, sleepers[0].mismatched)
}

func TestAWaitForADeadRankFails(t *testing.T) {
	segments, sleepers := newSegments(shared.Config{Ranks: 3})
	sleepers[0].dead = 2
	segments[0].Post(7)
	segments[1].Post(7)
	assert.False(t, segments[0].Collect(7))
	_, ok := segments[0].AwaitBroadcast(2, 0, 9)
	assert.False(t, ok)
	assert.Empty(t, sleepers[0].mismatched)
}
