package launcher

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
)

const (
	envNoPush = "TEST_NO_PUSH"
	envDies   = "TEST_DIES" // the rank that exits before it gives an address
	rankFlag  = "-test-rank"
)

func addressOf(rank int) []byte { return bytes.Repeat([]byte{byte(rank)}, membership.MaxAddress) }

// serveIfRank swaps addresses, and prints each rank's host, or a dash if it lacks that rank's address.
func serveIfRank() {
	if len(os.Args) != 2 || os.Args[1] != rankFlag {
		return
	}
	job, err := bootstrap.Find(context.Background())
	if err != nil {
		panic(err)
	}
	if os.Getenv(envDies) == strconv.Itoa(job.Self().Rank) {
		os.Exit(3)
	}
	members, err := job.Exchange(context.Background(), addressOf(job.Self().Rank))
	if err != nil {
		panic(err)
	}
	for rank, m := range members {
		if m.ID == rank && m.Rank == rank && bytes.Equal(m.Address, addressOf(rank)) {
			fmt.Print(m.Host)
		} else {
			fmt.Print("-")
		}
	}
	fmt.Println()
	if err := job.Finalize(); err != nil {
		panic(err)
	}
	os.Exit(0)
}

// swapping returns a job of serveIfRank, in which gossip has no port.
func swapping(t *testing.T, ranks int, hosts string) Job {
	self, err := os.Executable()
	require.NoError(t, err)
	job := shell(t, ranks, "")
	job.Programs[0].Args, job.Programs[0].Env = []string{self, rankFlag}, []string{"GORACE=atexit_sleep_ms=0"}
	if hosts != "" {
		job = elsewhere(t, job)
	}
	job.Hosts, job.Timeout, job.Ports.Low, job.Ports.High = hosts, time.Minute, 1, 1
	return job
}

func tablesOf(t *testing.T, job Job) string {
	var tables, said bytes.Buffer
	job.Stdout, job.Stderr = &tables, &said
	require.Equal(t, success, finish(t, job), "%s", &said)
	return tables.String()
}

func TestJobStartsByGossipAlone(t *testing.T) {
	t.Setenv(envNoPush, "1")
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	membership.NoPush.Store(true)
	t.Cleanup(func() { membership.NoPush.Store(false) })
	assert.Equal(t, strings.Repeat("000\n", 3), tablesOf(t, swapping(t, 3, "")))
	assert.Equal(t, strings.Repeat("00112\n", 5), tablesOf(t, swapping(t, 5, "a:2,b:2,c")))

	job := swapping(t, 3, "a:2,b")
	job.Survive, job.Programs[0].Env = true, append(job.Programs[0].Env, envDies+"=1")
	assert.Equal(t, strings.Repeat("0-1\n", 2), tablesOf(t, job))
}

func TestGorunSendsAHostTheTableOnceAndNotForEachRank(t *testing.T) {
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	const ranks = 24
	job, sent := swapping(t, ranks, "a:24"), filepath.Join(t.TempDir(), "sent")
	job.RemoteShell = []string{"sh", "-c", fmt.Sprintf(`tee %q | HOME=%q sh -c "$1"`, sent, t.TempDir())}
	require.Equal(t, strings.Repeat(strings.Repeat("0", ranks)+"\n", ranks), tablesOf(t, job))
	file, err := os.Stat(sent)
	require.NoError(t, err)
	table, plan := ranks*membership.MaxAddress, len(strings.Join(os.Environ(), " "))
	t.Log(file.Size(), table, plan)
	// A slow start adds broadcasts and a few pulls. A copy for each rank would be 24.
	assert.Less(t, int(file.Size())-plan, 12*table)
}

func TestRanksCanBeAskedAsSoonAsTheirAddressesHaveCome(t *testing.T) {
	const secret = "secret"
	near, far := net.Pipe()
	h := &host{link: control.NewConn(near)}
	defer h.link.Close()
	defer far.Close()
	s := &supervisor{hosts: []*host{h}, layout: layout{hostOf: []int{0}}, ranks: rankTable{processes: make([]process, 1)}}
	require.NoError(t, s.openGossip(secret))
	defer s.member.Close()

	frames := make(chan []byte, 64)
	agent, err := membership.Join(0, bootstrap.KeyFromSecret(secret), func(frame []byte) { frames <- bytes.Clone(frame) })
	require.NoError(t, err)
	agent.Enter(membership.Entry{Address: addressOf(0)})
	agent.Close()
	for len(frames) > 0 {
		s.handleEvent(event{from: h, message: control.Message{Kind: control.Gossip, Data: <-frames}})
	}
	assert.True(t, s.allEntered)
}
