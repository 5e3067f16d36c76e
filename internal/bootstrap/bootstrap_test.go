package bootstrap

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

func addressOf(rank int) []byte { return fmt.Appendf(nil, "the address of rank %d", rank) }

func TestGossipGivesEveryRankTheTableAndShowsNoAddress(t *testing.T) {
	const size = 130 // more than memberlist lets join at once
	key, hosts, want := randomKey(), make([]int, size), make([]Member, size)
	inboxes := make([]chan []byte, size)
	for rank := range size {
		hosts[rank], inboxes[rank] = rank%3, make(chan []byte, 2)
		want[rank] = Member{Address: addressOf(rank), Host: rank % 3}
	}
	sealed := func(message []byte) []byte {
		assert.False(t, bytes.Contains(message, []byte("the address")))
		return bytes.Clone(message)
	}
	answerSizes, pushes := map[int]bool{}, 0
	seed, err := NewSeed(key, hosts, func(rank int, message []byte) {
		answerSizes[len(message)] = true
		inboxes[rank] <- sealed(message)
	}, func(table []byte) {
		pushes++
		for _, inbox := range inboxes {
			inbox <- sealed(table)
		}
	})
	require.NoError(t, err)
	defer seed.Close()

	joins := make(chan control.Message)
	var ranks errgroup.Group
	for rank := range size {
		ranks.Go(func() error {
			got, err := exchangeByGossip(Self{Rank: rank, Size: size, Key: key}, addressOf(rank),
				func(message []byte) { joins <- control.Message{Rank: rank, Data: sealed(message)} },
				func() ([]byte, error) { return <-inboxes[rank], nil })
			assert.Equal(t, want, got)
			return err
		})
	}
	for range size {
		join := <-joins
		require.NoError(t, seed.Receive(join.Rank, join.Data))
	}
	require.NoError(t, ranks.Wait())
	require.NoError(t, seed.Lose(0))
	assert.Len(t, answerSizes, 1, "the last join costs what the first did")
	assert.Equal(t, 1, pushes)
}

func TestSeedRefusesAJoinUnderAnotherRanksName(t *testing.T) {
	key := randomKey()
	seed, err := NewSeed(key, []int{0, 0}, func(int, []byte) {}, nil)
	require.NoError(t, err)
	defer seed.Close()
	_, err = exchangeByGossip(Self{Rank: 1, Size: 2, Key: key}, nil,
		func(message []byte) { assert.ErrorContains(t, seed.Receive(0, message), `under the name "1"`) },
		func() ([]byte, error) { return nil, io.EOF })
	require.Error(t, err)
}

func TestSeedIgnoresAJoinWithAnotherKey(t *testing.T) {
	seed, err := NewSeed(randomKey(), []int{0}, func(int, []byte) {}, nil)
	require.NoError(t, err)
	defer seed.Close()
	_, err = exchangeByGossip(Self{Size: 1, Key: randomKey()}, nil,
		func(message []byte) { assert.NoError(t, seed.Receive(0, message)) },
		func() ([]byte, error) { return nil, io.EOF })
	require.Error(t, err)
	assert.False(t, seed.Whole())
}

func TestOverlongAddressIsAnErrorAndNotAPanic(t *testing.T) {
	_, err := exchangeByGossip(Self{Size: 1, Key: randomKey()}, make([]byte, 513), nil, nil)
	assert.ErrorContains(t, err, "513 bytes, and the limit is 512")
}

// underAgent joins an agent that welcomes rank 0 of 2, sends news, and does no more.
func underAgent(t *testing.T, news ...control.Message) Job {
	const secret = "sixteen letters!"
	listener, err := control.Listen(KeyFromSecret(secret))
	require.NoError(t, err)
	t.Cleanup(listener.Close)
	go func() {
		assert.NoError(t, listener.Serve(func(_ int, conn *control.Conn) {
			defer conn.Close()
			conn.Send(Welcome{LocalRanks: 2, Cores: Oversubscribed}.Message())
			for _, m := range news {
				conn.Send(m)
			}
			for _, err := conn.Receive(); err == nil; {
				_, err = conn.Receive()
			}
		}))
	}()
	for name, value := range map[string]string{EnvControl: listener.Address(), EnvKey: secret, EnvRank: "0", EnvSize: "2"} {
		t.Setenv(name, value)
	}
	job, err := Find(t.Context())
	require.NoError(t, err)
	t.Cleanup(job.Close)
	return job
}

func TestExchangeEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, job := range []Job{underAgent(t), InProcess(2, nil)[0]} {
		_, err := job.Exchange(ctx, nil)
		require.ErrorIs(t, err, context.Canceled)
	}
}

func TestWorldOfOneWaitsForNobodyAndSoIgnoresItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 {
		members, err := newAlone().Exchange(ctx, addressOf(0))
		require.NoError(t, err)
		require.Equal(t, []Member{{Address: addressOf(0)}}, members)
	}
}

func TestDeathFailsAPendingExchangeAndReachesALateWatcher(t *testing.T) {
	local := InProcess(2, nil)
	go local[1].Close()
	for _, job := range []Job{underAgent(t, control.Message{Kind: control.Died, Rank: 1}), local[0]} {
		_, err := job.Exchange(t.Context(), nil)
		require.ErrorContains(t, err, "rank 1")
		died := make(chan int)
		job.Watch(func(rank int) { died <- rank })
		assert.Equal(t, 1, <-died)
	}
}

func TestRanksInOneProcessMeetAndHearOfDeathsAlone(t *testing.T) {
	jobs := InProcess(3, nil)
	var ranks errgroup.Group
	for rank, job := range jobs {
		ranks.Go(func() error {
			members, err := job.Exchange(t.Context(), addressOf(rank))
			assert.Equal(t, []Member{{Address: addressOf(0)}, {Address: addressOf(1)}, {Address: addressOf(2)}}, members)
			return err
		})
	}
	require.NoError(t, ranks.Wait())
	died := make(chan int)
	jobs[0].Watch(func(rank int) { died <- rank })
	require.NoError(t, jobs[1].Finalize())
	jobs[1].Close()
	jobs[2].Close()
	assert.Equal(t, 2, <-died) // any other call would be a leaked goroutine
}

func TestAbortInOneProcessEndsOnlyItsGoroutine(t *testing.T) {
	said := make(chan string, 2)
	jobs := InProcess(2, func(rank, status int, reason string) { said <- DescribeAbort(rank, status, reason) })
	go func() {
		defer close(said)
		jobs[1].Abort(7, "")
		said <- "Abort returned"
	}()
	assert.Equal(t, "rank 1 aborted with status 7", <-said)
	assert.Empty(t, <-said)
}

func TestWithoutALauncherEachJobIsANewWorldOfOne(t *testing.T) {
	t.Setenv(EnvTransports, "shm, tcp,")
	t.Setenv(EnvIface, "eth0,10.0.0.0/8")
	first, err := Find(t.Context())
	require.NoError(t, err)
	second, err := Find(t.Context())
	require.NoError(t, err)
	assert.NotEqual(t, first.Self().Key, second.Self().Key)
	assert.Equal(t, Self{
		Size: 1, Key: first.Self().Key, OneHost: true,
		Transports: []string{"shm", "tcp"}, Devices: []string{"eth0", "10.0.0.0/8"},
	}, first.Self())
}

func TestBrokenEnvironmentIsNeverASilentWorldOfOne(t *testing.T) {
	for _, step := range [][3]string{
		{EnvSize, "4", "GORUN_CONTROL is not set"},
		{EnvControl, "@gorun-test-nobody", "name no rank"},
		{EnvRank, "4", "name no rank"},
		{EnvRank, "3", "GORUN_KEY has 0 characters"},
		{EnvKey, "sixteen letters!", "cannot reach gorun"},
	} {
		t.Setenv(step[0], step[1])
		_, err := Find(t.Context())
		require.ErrorContains(t, err, step[2])
	}
}

func FuzzTable(f *testing.F) {
	f.Add(table{{Address: []byte("a")}, {Host: 1}}.encode(), uint8(2))
	f.Add([]byte{0, 0, 0, 0, 0xff, 0xff}, uint8(1))
	f.Fuzz(func(t *testing.T, b []byte, size uint8) {
		if members, err := decodeTable(b, int(size)); err == nil {
			assert.Equal(t, string(b), string(members.encode()))
		}
	})
}
