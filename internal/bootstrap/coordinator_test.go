package bootstrap

import (
	"context"
	"errors"
	"math/big"
	"net"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
)

func TestRanksOfARootCoordinatorMeetAndLeaveNothingBehind(t *testing.T) { meetAtCoordinator(t) }

func TestRanksOfARootCoordinatorMeetByGossipAlone(t *testing.T) {
	membership.NoPush.Store(true)
	defer membership.NoPush.Store(false)
	meetAtCoordinator(t)
}

func meetAtCoordinator(t *testing.T) {
	for _, name := range []string{EnvRank, EnvSize, EnvLocalRank} {
		t.Setenv(name, "")
	}
	const size = 3
	self := Self{Size: size, Key: randomKey()}
	sockets, addresses, err := listenAnywhere(self, true)
	require.NoError(t, err)
	var ranks errgroup.Group
	var meeting sync.WaitGroup // stands for the vote that Finalize begins with
	meeting.Add(size)
	for self.Rank = range size {
		self := self
		ranks.Go(func() (err error) {
			c := new(coordinated)
			var conn *control.Conn
			if self.Rank == 0 {
				c.coordinator, conn = openCoordinator(self, sockets)
			} else if conn, err = dialAny(t.Context(), append([]string{"127.0.0.1:0"}, addresses...), self.Key, self.Rank); err != nil {
				return err
			}
			if err := c.join(t.Context(), self, conn); err != nil {
				return err
			}
			members, err := c.Exchange(t.Context(), []byte{byte(self.Rank)})
			assert.Equal(t, []Member{{Address: []byte{0}}, {Address: []byte{1}, ID: 1, Rank: 1}, {Address: []byte{2}, ID: 2, Rank: 2}}, members)
			meeting.Done()
			meeting.Wait()
			assert.True(t, c.Self().OneHost)
			return errors.Join(err, c.Finalize())
		})
	}
	require.NoError(t, ranks.Wait())
}

func TestWaitForOtherRanksEndsWithItsContextAndSaysForWhom(t *testing.T) {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, socket.Close())
	t.Setenv(EnvSeed, socket.Addr().String())
	t.Setenv(EnvSize, "3")
	t.Setenv(EnvKey, "sixteen letters!")
	for rank, want := range map[string]string{"0": "1, 2", "1": "rank 0 at 127.0.0.1:"} {
		t.Setenv(EnvRank, rank)
		ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
		_, err := Find(ctx)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.ErrorContains(t, err, want)
	}
}

func TestRankZeroListensWithinTheAllowedInterfacesAndPorts(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	port := taken.Addr().(*net.TCPAddr).Port
	self := Self{Devices: []string{"127.0.0.1/32"}}
	self.Ports.Low, self.Ports.High = port, port
	_, _, err = listenAnywhere(self, false)
	require.ErrorContains(t, err, "widen the range")

	self.Ports.High = min(port+200, 65535)
	sockets, addresses, err := listenAnywhere(self, false)
	require.NoError(t, err)
	defer closeAll(sockets)
	require.Equal(t, []string{sockets[0].Addr().String()}, addresses)
	at := netip.MustParseAddrPort(addresses[0])
	assert.True(t, at.Addr().IsLoopback() && port < int(at.Port()) && int(at.Port()) <= self.Ports.High, at)

	_, _, err = listenAnywhere(Self{Devices: []string{"nosuch0"}}, false)
	assert.ErrorContains(t, err, "nosuch0")
}

func TestRanksAreOversubscribedOnlyIfTheyOutnumberAllTheirCores(t *testing.T) {
	at := func(kernel, host byte, cpus int64) locality {
		return locality{[8]byte{kernel}, [8]byte{host}, big.NewInt(cpus)}
	}
	// One machine binds each rank to a core. On the other, two containers share one.
	hostOf, welcomes := mapRanks([]locality{at(1, 9, 0b01), at(2, 5, 1), at(1, 9, 0b10), at(2, 3, 1)})
	assert.Equal(t, []int{0, 1, 0, 2}, hostOf)
	welcome := func(host, rank, ranks uint32, cores Cores) Welcome {
		return Welcome{Host: host, LocalRank: rank, LocalRanks: ranks, Cores: cores, Timeout: defaultTimeout}
	}
	assert.Equal(t, []Welcome{welcome(0, 0, 2, Dedicated), welcome(1, 0, 1, Oversubscribed), welcome(0, 1, 2, Dedicated), welcome(2, 0, 1, Oversubscribed)}, welcomes)
}

func TestLauncherThatCannotBeJoinedIsAnErrorUnlessItHasOneRank(t *testing.T) {
	for env, want := range map[string]string{
		"OMPI_COMM_WORLD_SIZE=2 PMIX_RANK=0":                                "Open MPI",
		"SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2 PMIX_RANK=0":                "--mpi=pmi2",
		"PMI_SIZE=2 PMI_RANK=0":                                             "PMI_FD",
		"RANK=0 WORLD_SIZE=2 MASTER_ADDR=a":                                 "GORUN_SEED",
		"GORUN_PORTS=2-1":                                                   "GORUN_PORTS",
		"GORUN_ENCRYPT=please":                                              "GORUN_ENCRYPT",
		"GORUN_SEED=a GORUN_RANK=0 GORUN_SIZE=2 GORUN_KEY=0123456789abcdef": "host:port",
		"OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0":                                "",
		"SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=1":                            "",
		"SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_STEP_ID=4294967290":            "",
		"OMPI_COMM_WORLD_SIZE=2 GORUN_SIZE=1":                               "",
	} {
		t.Run(env, func(t *testing.T) {
			for entry := range strings.FieldsSeq(env) {
				name, value, _ := strings.Cut(entry, "=")
				t.Setenv(name, value)
			}
			job, err := Find(t.Context())
			if want != "" {
				require.ErrorContains(t, err, want)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, 1, job.Self().Size)
		})
	}
}

func FuzzWelcomesAndSettings(f *testing.F) {
	f.Add(Welcome{LocalRank: 1, LocalRanks: 2, Cores: Oversubscribed, Mode: Mode{Trace: true}}.Message().Data)
	f.Add(locality{cpus: big.NewInt(5)}.encode())
	f.Add([]byte("10-20"))
	f.Fuzz(func(t *testing.T, b []byte) {
		if w, ok := decodeWelcome(b); ok {
			assert.Equal(t, b, w.Message().Data)
		}
		if w, ok := decodeLocality(b); ok {
			assert.Equal(t, b[:16], w.encode()[:16])
		}
		if ports, err := ParsePorts(string(b)); err == nil {
			assert.True(t, 1 <= ports.Low && ports.Low <= ports.High && ports.High <= 65535)
		}
		if rules, err := ParseInterfaces(string(b)); err == nil {
			assert.NotContains(t, rules, "")
		}
	})
}
