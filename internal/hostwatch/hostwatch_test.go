package hostwatch

import (
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// ticksUntilLost returns 0 if the peer outlasts a hundred timeouts.
func ticksUntilLost(s *silence, e signs) int {
	for tick := 1; tick <= 100*ticksPerTimeout; tick++ {
		if s.tick(e) == lost {
			return tick
		}
	}
	return 0
}

func TestPeerIsLostOnlyWithoutASignOfLife(t *testing.T) {
	for e, want := range map[signs]int{
		{}:                           ticksPerTimeout,
		{link: true}:                 0,
		{kernel: true}:               0,
		{gossip: true}:               brokenTicks,
		{gossip: true, kernel: true}: brokenTicks,
	} {
		assert.Equal(t, want, ticksUntilLost(new(silence), e), "%+v", e)
	}
}

func TestPeerThatWasStoppedHasTimeToSpeak(t *testing.T) {
	var s silence
	require.Zero(t, ticksUntilLost(&s, signs{kernel: true}))
	assert.Equal(t, ticksPerTimeout-suspectTicks, ticksUntilLost(&s, signs{}))
}

func onLoopback(t *testing.T, name, key string) *gossip {
	g := &gossip{members: map[string]member{}, Config: Config{
		Name: name, Timeout: 2 * time.Second, Key: []byte(key), Restricted: true,
		Addresses: func() ([]netip.Addr, error) { return []netip.Addr{netip.MustParseAddr("127.0.0.1")}, nil },
	}}
	t.Cleanup(g.close)
	return g
}

func TestGossipAdmitsOnlyTheJobsKeyAndNoticesSilence(t *testing.T) {
	root, agent, wrongKey := onLoopback(t, Root, "key"), onLoopback(t, "1", "key"), onLoopback(t, "2", "another")
	root.openRoot()
	wrongKey.join(root.rootAddresses)
	assert.Nil(t, wrongKey.list)
	require.Eventually(t, func() bool {
		agent.join(root.rootAddresses)
		return root.member("1").alive && agent.member(Root).alive
	}, time.Minute, 10*time.Millisecond)
	assert.Zero(t, root.member("2"))

	agent.close() // which says no goodbye
	assert.Eventually(t, func() bool { return !root.member("1").alive }, time.Minute, 10*time.Millisecond)
}

func TestPeerThatIsAddedLaterIsWatchedAndThenForgotten(t *testing.T) {
	stop, peers := make(chan struct{}), new(Peers)
	late := &Peer{Beat: func([]byte) {}, Lost: func() { close(stop) }}
	late.TakeBeat(nil)
	first := new(Peer)
	first.Beat = func([]byte) {
		first.Unwatch()
		peers.Add(late)
	}
	first.TakeBeat(nil)
	peers.Add(first)
	Run(Config{Name: Root, Timeout: 10 * time.Millisecond}, peers, stop)
	assert.Empty(t, peers.watched())
}

func TestRunLosesOnlyThePeerThatBeganAndWasNotSuspended(t *testing.T) {
	stop := make(chan struct{})
	spared := func() { t.Error("a peer was lost without cause") }
	absent, suspended := &Peer{Lost: spared}, &Peer{Beat: func([]byte) {}, Lost: spared}
	silent := &Peer{Beat: func([]byte) {}, Lost: func() { close(stop) }}
	suspended.TakeBeat(nil)
	suspended.SetSuspended(true)
	silent.TakeBeat(nil)
	peers := &Peers{list: []*Peer{absent, suspended, silent}}
	Run(Config{Name: Root, Timeout: 10 * time.Millisecond}, peers, stop)
	assert.True(t, silent.unwatched.Load())
}

func TestExpectLosesOnlyAPeerThatSaysNothing(t *testing.T) {
	Expect(time.Hour, func() { t.Error("a peer was lost without cause") })()
	lost := make(chan struct{})
	defer Expect(10*time.Millisecond, func() { close(lost) })()
	<-lost
}
