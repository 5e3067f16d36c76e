//go:build cluster && !portable

package engine

import (
	"context"
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/testbed"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// envFarWorker names a transport, and makes the test the worker on host2.
const envFarWorker = "TEST_FAR_WORKER"

func TestClusterEndpointTellsAVanishedHostFromAStoppedPeer(t *testing.T) {
	if transport := os.Getenv(envFarWorker); transport != "" {
		w, err := NewWorker(Config{Allowed: []string{transport}})
		require.NoError(t, err)
		_, err = w.OpenChannel(1, ChannelConfig{})
		require.NoError(t, err)
		fmt.Println(os.Getpid(), hex.EncodeToString(w.Address()))
		time.Sleep(time.Hour)
	}
	if !testbed.Hosts(2).Enter(t) {
		return
	}
	onHost2 := func(script string) {
		said, err := exec.CommandContext(t.Context(), "ip", "netns", "exec", "host2", "sh", "-ec", script).CombinedOutput()
		require.NoError(t, err, "%s", said)
	}
	for _, transport := range []string{"tcp", "ud"} {
		for _, stops := range []bool{false, true} {
			pid, address := startFarWorker(t, transport)
			w, err := NewWorker(Config{Allowed: []string{transport}, PeerTimeout: time.Second})
			require.NoError(t, err)
			ctx, cancel := context.WithTimeout(t.Context(), enginetest.Patience)
			s := &side{Worker: w, t: t, ctx: ctx}
			s.ch = s.channel(1, Metered)
			s.peer, err = w.Connect(address)
			require.NoError(t, err)
			s.send(1, nil)
			require.NoError(t, s.peer.Flush(ctx))

			answer := s.irecv(1, 0)
			if stops {
				require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
				for range 64 {
					s.isend(1, content(0, lane.MinEager))
				}
				time.Sleep(2500 * time.Millisecond)
				require.True(t, isPending(answer), transport)
			}
			onHost2(`nft 'table inet fault { chain in { type filter hook input priority 0; iif eth0 drop; }; }'`)
			if transport == "ud" { // or else the peer would give up first, and say so
				onHost2(`nft 'table inet fault { chain out { type filter hook output priority 0; oif eth0 drop; }; }'`)
			}
			s.isend(1, nil)
			err = s.result(answer)
			require.ErrorIs(t, err, uct.ErrTimedOut, transport)
			t.Log(err)
			onHost2("nft delete table inet fault")
			cancel()
			require.NoError(t, w.Close())
		}
	}
}

func startFarWorker(t *testing.T, transport string) (pid int, address []byte) {
	self, err := os.Executable()
	require.NoError(t, err)
	far := exec.CommandContext(t.Context(), "ip", "netns", "exec", "host2", self, "-test.run=^"+t.Name()+"$")
	far.Env = append(os.Environ(), envFarWorker+"="+transport)
	said, err := far.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, far.Start())
	t.Cleanup(func() { _ = far.Wait() })
	_, err = fmt.Fscanf(said, "%d %x\n", &pid, &address)
	require.NoError(t, err)
	return pid, address
}
