package bootstrap

import (
	"context"
	"fmt"
	"net"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/membership"
)

func TestMain(m *testing.M) { leak.Main(m) }

func addressOf(rank int) []byte { return fmt.Appendf(nil, "the address of rank %d", rank) }

func TestOverlongAddressIsAnErrorAndNotAPanic(t *testing.T) {
	_, err := underAgent(t).Exchange(t.Context(), make([]byte, 513))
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

func TestRankLooksUpFurtherEntriesByID(t *testing.T) {
	ours, theirs := net.Pipe()
	agent := control.NewConn(theirs)
	s := startSupervised(Self{Size: 2}, Welcome{}, control.NewConn(ours), nil, "gorun", nil)
	defer s.Close()
	var lookups errgroup.Group
	var asked []control.Message
	for _, id := range []int{5, 9} {
		lookups.Go(func() error {
			members, err := s.lookUp(t.Context(), []int{id})
			assert.Equal(t, []Member{{ID: id, Rank: 1, Host: 2, Address: addressOf(id)}}, members)
			return err
		})
		m, err := agent.Receive()
		require.NoError(t, err)
		asked = append(asked, m)
	}
	for _, m := range slices.Backward(asked) {
		id := membership.DecodeIDs(m.Data)[0]
		agent.Send(control.Message{Kind: control.Table, Value: m.Value, Data: membership.Encode(membership.Entry{ID: id, Rank: 1, Host: 2, Address: addressOf(id)})})
	}
	require.NoError(t, lookups.Wait())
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
			assert.Equal(t, []Member{{Address: addressOf(0)}, {ID: 1, Rank: 1, Address: addressOf(1)}, {ID: 2, Rank: 2, Address: addressOf(2)}}, members)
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
