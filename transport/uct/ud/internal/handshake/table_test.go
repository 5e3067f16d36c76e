package handshake

import (
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestMain(m *testing.M) { leak.Main(m) }

var candidates = []netip.AddrPort{netip.MustParseAddrPort("192.0.2.1:7"), netip.MustParseAddrPort("[2001:db8::1]:7")}

// A side is a table that has at most one link, to the other side.
type side struct {
	*Table
	other   *side
	link    *Link
	inbox   [][]byte // on their way here
	accepts int
	tokens  []uint64 // of every connection that it has had
}

func newSide(worker uct.WorkerID, key string, timeout time.Duration) *side {
	return &side{Table: NewTable(Config{Worker: worker, Key: []byte(key), Window: 1000 * int(worker), FirstID: 1<<64 - 3, Timeout: timeout})}
}

func newSides() (a, b *side) {
	a, b = newSide(1, "key", 0), newSide(2, "key", 0)
	a.other, b.other = b, a
	return a, b
}

func (s *side) connect() {
	s.link, _ = s.Connect(uct.Peer{Worker: s.other.config.Worker, Link: 7}, candidates[:1])
	s.retry()
}

func (s *side) retry() {
	if s.link != nil && !s.link.Connected {
		s.link.Retry(s.link.Deadline(), func(_ netip.AddrPort, b []byte) { s.other.inbox = append(s.other.inbox, b) })
	}
}

func (s *side) close() {
	if s.link != nil {
		s.link.Close()
		s.link = nil
	}
}

func (s *side) take(i int) []byte {
	datagram := s.inbox[i]
	s.inbox = slices.Delete(s.inbox, i, i+1)
	return datagram
}

func (s *side) receive(datagram []byte) Outcome {
	outcome := s.Receive(datagram)
	if outcome.Replaced != nil {
		s.close()
		outcome = s.Receive(datagram)
	}
	if outcome.Answer != nil {
		s.other.inbox = append(s.other.inbox, outcome.Answer)
	}
	if l := outcome.Established; l != nil {
		if l != s.link {
			s.accepts++
		}
		s.link, s.tokens = l, append(s.tokens, l.Token)
	}
	return outcome
}

// settle delivers everything, which must come to an end.
func settle(t *testing.T, a, b *side) {
	for i := 0; len(a.inbox)+len(b.inbox) > 0; i++ {
		require.Less(t, i, 1000, "the sides answer each other for ever")
		if a, b = b, a; len(a.inbox) > 0 {
			a.receive(a.take(0))
		}
	}
}

func joined(a, b *side) bool {
	return a.link != nil && b.link != nil && a.link.Connected && b.link.Connected &&
		a.link.Token == b.link.Token && a.link.ID == b.link.PeerID && b.link.ID == a.link.PeerID
}

func TestRequestIsAcceptedOnce(t *testing.T) {
	a, b := newSides()
	a.connect()
	a.retry()
	settle(t, a, b)
	require.True(t, joined(a, b))
	assert.Equal(t, []int{0, 1}, []int{a.accepts, b.accepts})
	assert.Equal(t, uct.Peer{Worker: 1, Link: 7}, b.link.Peer)
	assert.Equal(t, []int{2000, 1000}, []int{a.link.Window, b.link.Window})
	assert.Empty(t, b.challenges)
	assert.True(t, b.Issued(b.link.ID))
	assert.False(t, b.Issued(b.link.ID+1) || b.Issued(b.link.ID-1))
	_, err := a.Connect(a.link.Peer, candidates)
	assert.ErrorIs(t, err, errTaken)
}

// explore plays every sequence of choices that play can make.
func explore(play func(choose func(n int) int)) (plays int) {
	var path, widths []int
	for {
		depth := 0
		play(func(n int) int {
			if depth++; depth > len(path) {
				path, widths = append(path, 0), append(widths, n)
			}
			return path[depth-1]
		})
		for plays++; len(path) > 0 && path[len(path)-1]+1 == widths[len(path)-1]; {
			path, widths = path[:len(path)-1], widths[:len(path)-1]
		}
		if len(path) == 0 {
			return plays
		}
		path[len(path)-1]++
	}
}

func TestCrossingRequestsShareOneConnectionInEveryOrder(t *testing.T) {
	plays := explore(func(choose func(int) int) {
		a, b := newSides()
		a.connect()
		crossed, losses := false, 1
		for {
			var moves []func()
			if b.link == nil {
				moves = append(moves, func() { crossed = true; b.connect() })
			}
			for _, s := range []*side{a, b} {
				for i := range s.inbox {
					moves = append(moves, func() { s.receive(s.take(i)) })
					if losses > 0 {
						moves = append(moves, func() { losses--; s.take(i) })
					}
				}
			}
			if len(moves) == 0 {
				break
			}
			moves[choose(len(moves))]()
		}
		if losses == 0 {
			a.retry()
			b.retry()
			settle(t, a, b)
		}
		require.True(t, joined(a, b))
		require.Zero(t, a.accepts)
		require.Equal(t, crossed, b.accepts == 0)
	})
	assert.Greater(t, plays, 100)
}

func TestNoOldDatagramMakesOrBreaksAConnection(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		a, b := newSides()
		history := map[*side][][]byte{}
		for range 80 {
			s := []*side{a, b}[random.IntN(2)]
			switch n := random.IntN(12); {
			case n == 0:
				s.close()
			case n < 3 && s.link == nil:
				s.connect()
			case n < 4:
				s.retry()
			case n < 6 && len(history[s]) > 0:
				s.receive(history[s][random.IntN(len(history[s]))])
			case len(s.inbox) > 0:
				if history[s] = append(history[s], s.take(random.IntN(len(s.inbox)))); n > 6 {
					s.receive(history[s][len(history[s])-1])
				}
			}
		}
		settle(t, a, b)

		// Whatever b is left with, a new request gets through.
		if a.close(); b.link != nil && !b.link.Connected {
			b.close()
		}
		a.connect()
		settle(t, a, b)
		require.True(t, joined(a, b), "seed %d", seed)

		token := a.link.Token
		for _, s := range []*side{a, b, a, b} {
			for _, old := range history[s] {
				require.NotEqual(t, token, s.receive(old).Stale, "seed %d", seed)
			}
			settle(t, a, b)
			require.True(t, joined(a, b) && a.link.Token == token, "seed %d", seed)
			require.Len(t, slices.Compact(slices.Sorted(slices.Values(s.tokens))), len(s.tokens), "seed %d used a token twice", seed)
		}
	}
}

func TestAbandonedRequestIsRolledBack(t *testing.T) {
	a, b := newSides()
	a.connect()
	b.receive(b.take(0))
	assert.Empty(t, b.links, "a first request makes no link")
	assert.Same(t, a.link, a.receive(a.take(0)).Echoed)
	token := a.link.Token
	a.close()
	b.receive(b.take(0))
	assert.Equal(t, token, b.link.Token, "a reset on closing names the connection")
	assert.Equal(t, token, a.receive(a.take(0)).Stale, "and so does the answer, should that be lost")
}

func TestRefusalSaysWhy(t *testing.T) {
	for want, other := range map[error]*side{errWrongKey: newSide(2, "other", 0), errWrongWorker: newSide(3, "key", 0), nil: newSide(3, "other", 0)} {
		a, b := newSides()
		a.connect()
		other.other, other.inbox, a.other = a, b.inbox, other
		settle(t, a, other)
		require.ErrorIs(t, a.link.Err(), want)
		assert.Zero(t, other.issued, "the request left a trace")
	}
}

func TestNoBitOfAHelloCanChange(t *testing.T) {
	a, b := newSides()
	a.connect()
	b.receive(b.take(0))
	a.receive(a.take(0))
	good := b.take(0)
	for bit := range 8 * len(good) {
		bad := slices.Clone(good)
		bad[bit/8] ^= 1 << (bit % 8)
		require.Nil(t, b.receive(bad).Established, "bit %d", bit)
	}
	assert.NotNil(t, b.receive(good).Established)
}

func TestErrorListsEveryCandidateThatWasTried(t *testing.T) {
	a := newSide(1, "key", 30*time.Second)
	l, err := a.Connect(uct.Peer{Worker: 2}, candidates)
	require.NoError(t, err)
	now, sent := time.Hour, map[netip.AddrPort]int{}
	for ; l.Err() == nil; now = l.Deadline() {
		l.Retry(now, func(to netip.AddrPort, request []byte) {
			if sent[to]++; to == candidates[1] {
				assert.Same(t, l, a.Undelivered(request, errors.New("refused")))
			}
		})
	}
	require.EqualError(t, l.Err(), "192.0.2.1:7: no answer in 30s; a firewall may be dropping UDP; [2001:db8::1]:7: refused")
	assert.InDelta(t, time.Hour+30*time.Second, now, float64(2*lastRetry))
	assert.Equal(t, 1, sent[candidates[1]])
}

func TestRequestWithoutATimeoutGoesOn(t *testing.T) {
	a, _ := newSides()
	for a.connect(); a.link.Deadline() < 10*time.Minute; a.retry() {
		require.NoError(t, a.link.Err())
	}
}

func TestChallengesAreBoundedAndMayBeForgotten(t *testing.T) {
	a, b := newSides()
	a.connect()
	b.receive(b.take(0))
	clear(b.challenges)
	for link := range uint64(maxChallenges) {
		b.challenges[uct.Peer{Worker: 9, Link: link}] = 0
	}
	settle(t, a, b)
	assert.True(t, joined(a, b))
	assert.Len(t, b.challenges, maxChallenges-1)
}

func TestProofsAreThoseOfTheLastRelease(t *testing.T) {
	h := hello{step: request, from: 2, to: 1, link: 7, id: 5, echo: 6}
	assert.Equal(t, "875a68b82637aaa4ccd0a05ec8a53043", hex.EncodeToString(key("key").sign(h)[proofAt:]))
	assert.Equal(t, uint64(0xe6ec0ffc83f8f627), key("key").token(h))
}

func FuzzReceiveWithoutTheKey(f *testing.F) {
	for s := request; s <= wrongWorker; s++ {
		f.Add(key("other").sign(hello{step: s, from: 2, to: 1, link: 7, id: 5, echo: 1<<63 - 1}))
		f.Add(hello{step: s, from: 1, to: 2, link: 7, id: 1<<63 - 1, candidate: 1}.encode())
	}
	f.Fuzz(func(t *testing.T, datagram []byte) {
		a, _ := newSides()
		a.connect()
		outcome := a.Receive(datagram)
		require.LessOrEqual(t, len(outcome.Answer), len(datagram))
		outcome.Answer, outcome.Refused = nil, nil
		require.Zero(t, outcome)
		require.Empty(t, a.challenges)
	})
}
