package membership

import (
	"bytes"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

var key = []byte("the job's key")

// A job is a root and its members, with links in memory. Its time is synctest's.
type job struct {
	t       *testing.T
	root    *Member
	members []*Member
	done    chan struct{}
	links   sync.WaitGroup
	drops   atomic.Pointer[frameKind]

	rootBytes, frames, routed atomic.Int64
}

func run(t *testing.T, push bool, test func(*testing.T, *job)) {
	NoPush.Store(!push)
	defer NoPush.Store(false)
	synctest.Test(t, func(t *testing.T) {
		root, err := NewRoot(key)
		require.NoError(t, err)
		j := &job{t: t, root: root, done: make(chan struct{})}
		defer j.links.Wait()
		defer close(j.done)
		defer root.Close()
		test(t, j)
	})
}

func eitherWay(t *testing.T, test func(*testing.T, *job)) {
	t.Run("push", func(t *testing.T) { run(t, true, test) })
	t.Run("gossip", func(t *testing.T) { run(t, false, test) })
}

func (j *job) add(key []byte) *Member {
	number, up, down := len(j.members), make(chan []byte, 4096), make(chan []byte, 4096)
	over := func(link chan<- []byte) func([]byte) {
		return func(b []byte) {
			assert.NotContains(j.t, string(b), "the address")
			j.frames.Add(1)
			f, _ := decodeFrame(b)
			if link == down {
				j.rootBytes.Add(int64(len(b)))
			} else if f.to != Root {
				j.routed.Add(1)
			}
			if dropped := j.drops.Load(); dropped == nil || f.kind != *dropped {
				link <- bytes.Clone(b)
			}
		}
	}
	j.root.Connect(number, over(down))
	m, err := Join(number, key, over(up))
	require.NoError(j.t, err)
	j.t.Cleanup(m.Close)
	j.links.Go(func() { j.carry(up, j.root, number) })
	j.links.Go(func() { j.carry(down, m, Root) })
	j.members = append(j.members, m)
	synctest.Wait()
	return m
}

func (j *job) carry(link <-chan []byte, to *Member, from int) {
	for {
		select {
		case b := <-link:
			to.Receive(from, b)
		case <-j.done:
			return
		}
	}
}

func entryOf(id, host int) Entry {
	return Entry{ID: id, Rank: id + 7, Host: host, Address: fmt.Appendf(nil, "the address of %100d", id)}
}

// await begins to wait for ids, and returns a function that finishes it.
func (j *job) await(m *Member, ids []int) func() []Entry {
	var got []Entry
	m.Await(ids, func(entries []Entry) { got = entries })
	return func() []Entry {
		for limit := time.After(time.Minute); got == nil; m.RunDue() {
			select {
			case <-m.Due():
			case <-limit:
				require.FailNow(j.t, "the entries never came")
			}
		}
		return got
	}
}

// start has every member learn the table, and returns how long that took.
func (j *job) start(hosts, ranksPerHost int) time.Duration {
	began, ids := time.Now(), FirstIDs(hosts*ranksPerHost)
	waits := []func() []Entry{j.await(j.root, ids)}
	for range hosts {
		waits = append(waits, j.await(j.add(key), ids))
	}
	var want []Entry
	for _, id := range ids {
		want = append(want, entryOf(id, id%hosts))
		j.members[id%hosts].Enter(want[id])
	}
	for _, wait := range waits {
		require.Equal(j.t, want, wait())
	}
	return time.Since(began)
}

func TestPushWaitsForNoTimerAndLeavesNothingToGossip(t *testing.T) {
	run(t, true, func(t *testing.T, j *job) {
		assert.Zero(t, j.start(5, 3))
		time.Sleep(time.Second)
		assert.Equal(t, 6, j.root.list.NumMembers())
		frames := j.frames.Load()
		time.Sleep(time.Hour)
		assert.Equal(t, frames, j.frames.Load())
	})
}

func TestBroadcastsAloneCarryEntriesBetweenMembersByWayOfTheRoot(t *testing.T) {
	run(t, false, func(t *testing.T, j *job) {
		from, to := j.add(key), j.add(key)
		time.Sleep(time.Second)
		from.Sync() // so that it knows the other member
		synctest.Wait()
		j.drops.Store(new(request))
		from.Enter(entryOf(0, 0))
		for _, m := range []*Member{to, j.root} {
			assert.Equal(t, []Entry{entryOf(0, 0)}, j.await(m, []int{0})())
		}
		assert.Positive(t, j.routed.Load())
	})
}

func TestPushPullAloneCarriesEntriesToAll(t *testing.T) {
	run(t, false, func(_ *testing.T, j *job) {
		j.drops.Store(new(packet))
		j.start(5, 3)
		j.members[0].Enter(entryOf(99, 0)) // and this member waits for nothing
		j.await(j.members[1], []int{99})()
	})
}

func TestGossipAloneGetsThereAndThenFallsSilent(t *testing.T) {
	run(t, false, func(t *testing.T, j *job) {
		assert.Less(t, j.start(12, 2), 3*time.Second)
		time.Sleep(time.Minute)
		frames := j.frames.Load()
		time.Sleep(time.Hour)
		assert.Equal(t, frames, j.frames.Load())
		for _, m := range append(j.members, j.root) {
			assert.Zero(t, m.broadcasts.NumQueued())
			assert.False(t, m.needsSync())
		}
	})
}

func TestRootSendsEachHostOneTable(t *testing.T) {
	for _, shape := range [][2]int{{2, 8}, {2, 128}, {16, 8}} {
		run(t, true, func(t *testing.T, j *job) {
			hosts, ranks := shape[0], shape[0]*shape[1]
			j.start(hosts, shape[1])
			time.Sleep(time.Hour)
			assert.Less(t, int(j.rootBytes.Load()), hosts*(ranks*len(Encode(entryOf(0, 0)))+2*packetSize))
		})
	}
}

func TestLateMemberLearnsTheStateAndTheOthersLearnItsEntries(t *testing.T) {
	eitherWay(t, func(t *testing.T, j *job) {
		j.start(2, 2)
		time.Sleep(time.Minute)
		late, began := j.add(key), time.Now()
		late.Sync()
		assert.Equal(t, []Entry{entryOf(3, 1), entryOf(0, 0)}, j.await(late, []int{3, 0})())
		assert.Zero(t, time.Since(began))

		late.Enter(entryOf(4, 2))
		assert.Equal(t, []Entry{entryOf(4, 2)}, j.await(j.members[0], []int{4})())
		assert.Equal(t, late.pushes, time.Since(began) == 0)
	})
}

func TestAllAgreeOnAProcessThatDiedAsItGaveItsAddress(t *testing.T) {
	eitherWay(t, func(t *testing.T, j *job) {
		j.start(2, 1)
		time.Sleep(time.Minute) // so that no round is under way to carry the address
		want := Entry{ID: 2, Rank: 9}
		j.members[0].Enter(entryOf(2, 0))
		synctest.Wait()
		j.root.Enter(want)
		if j.root.pushes {
			want = entryOf(2, 0)
		} else { // broadcasts may miss a member, and one that holds an entry has no cause to pull
			for _, m := range j.members {
				m.Sync()
			}
		}
		time.Sleep(time.Minute)
		for _, m := range append(j.members, j.root) {
			assert.Equal(t, []Entry{want}, j.await(m, []int{2})())
		}
	})
}

func TestMemberWithAnotherKeyChangesAndLearnsNothing(t *testing.T) {
	run(t, true, func(t *testing.T, j *job) {
		j.start(1, 1)
		other := j.add([]byte("another"))
		other.Enter(entryOf(1, 1))
		other.Await([]int{0}, nil)
		j.root.Await([]int{1}, nil)
		time.Sleep(time.Minute)
		other.RunDue()
		j.root.RunDue()
		assert.Equal(t, 2, j.root.list.NumMembers())
	})
}

func TestCloseEndsAPushPullThatTheRootNeverAnswers(t *testing.T) {
	run(t, true, func(t *testing.T, j *job) {
		m := j.add(key)
		time.Sleep(time.Second)
		j.root.Disconnect(0)
		frames := j.frames.Load()
		m.Sync()
		synctest.Wait()
		assert.Equal(t, frames+1, j.frames.Load())
		m.Close()
	})
}

func FuzzFormats(f *testing.F) {
	f.Add(Encode(entryOf(1, 2), Entry{ID: 3}))
	f.Add(frame{answer, Root, []byte("x")}.encode())
	f.Fuzz(func(t *testing.T, b []byte) {
		if entries, err := Decode(b); err == nil {
			assert.Equal(t, string(b), string(Encode(entries...)))
		}
		if f, ok := decodeFrame(b); ok {
			assert.Equal(t, b, f.encode())
		}
		assert.Equal(t, string(b[:len(b)&^3]), string(EncodeIDs(DecodeIDs(b))))
	})
}
