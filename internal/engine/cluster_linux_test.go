//go:build cluster && !portable

package engine

import (
	"context"
	"encoding/hex"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/testbed"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// envFarWorker lists transports, and makes the test the worker on host2.
const envFarWorker = "TEST_FAR_WORKER"

func TestClusterEndpointTellsAVanishedHostFromAStoppedPeer(t *testing.T) {
	if !enterAsNearWorker(t) {
		return
	}
	for _, transport := range []string{"tcp", "ud"} {
		for _, stops := range []bool{false, true} {
			pid, address := startFarWorker(t, transport)
			s := connectTo(t, address, Config{Allowed: []string{transport}, PeerTimeout: time.Second})
			s.send(1, nil)
			require.NoError(t, s.peer.Flush(s.ctx))

			answer := s.irecv(1, 0)
			if stops {
				require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
				for range 64 {
					s.isend(1, content(0, lane.MinEager))
				}
				time.Sleep(2500 * time.Millisecond)
				require.True(t, isPending(answer), transport)
			}
			firewall(t, "drop")
			if transport == "ud" { // or else the peer would give up first, and say so
				onHost2(t, `nft 'table inet fault { chain out { type filter hook output priority 0; oif eth0 drop; }; }'`)
			}
			s.isend(1, nil)
			err := s.result(answer)
			require.ErrorIs(t, err, uct.ErrTimedOut, transport)
			t.Log(err)
			onHost2(t, "nft delete table inet fault")
			require.NoError(t, s.Close())
		}
	}
}

func TestClusterEitherProtocolSpeaksForAStoppedPeerOnUD(t *testing.T) {
	if !enterAsNearWorker(t) {
		return
	}
	for _, dropped := range []string{"tcp", "udp"} {
		pid, address := startFarWorker(t, "ud")
		require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
		firewall(t, "meta l4proto "+dropped+" drop")
		warnings := make(logLines, 8)
		s := connectTo(t, address, Config{Allowed: []string{"ud"}, PeerTimeout: 2 * time.Second, Logger: slog.New(slog.NewTextHandler(warnings, nil))})
		sent := s.isend(1, nil)
		time.Sleep(4 * time.Second)
		require.Regexp(t, "still waiting .* a firewall may be dropping UDP", warnings.next(s))
		require.Empty(t, warnings)
		onHost2(t, "nft delete table inet fault")
		require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
		s.finish(sent)
	}
}

func TestClusterFallbackWaitsForAStoppedPeerButNotForAFirewall(t *testing.T) {
	if !enterAsNearWorker(t) {
		return
	}
	config := Config{Allowed: []string{"tcp", "ud"}, PeerTimeout: 2 * time.Second, ConnectTimeout: time.Second}
	pid, address := startFarWorker(t, "tcp,ud")
	firewall(t, "meta l4proto tcp reject with tcp reset")
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	s := connectTo(t, address, config)
	sent := s.isend(1, nil)
	time.Sleep(4 * time.Second)
	require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
	s.finish(sent)

	firewall(t, "meta l4proto udp drop")
	s = connectTo(t, address, config)
	err := s.result(s.isend(1, nil))
	require.ErrorIs(t, err, uct.ErrUnreachable)
	require.ErrorContains(t, err, "a firewall may be dropping UDP")
}

func TestClusterDialWaitsForAFullBacklogButNotForAFirewall(t *testing.T) {
	if !enterAsNearWorker(t) {
		return
	}
	config := Config{Allowed: []string{"tcp"}, PeerTimeout: time.Second}
	onHost2(t, "sysctl -qw net.core.somaxconn=1")
	pid, address := startFarWorker(t, "tcp")
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	sent := map[*side]*Request{}
	for range 5 {
		s := connectTo(t, address, config)
		sent[s] = s.isend(1, nil)
		time.Sleep(50 * time.Millisecond)
	}
	time.Sleep(3 * time.Second)
	require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
	for s, request := range sent {
		s.finish(request)
	}

	firewall(t, "tcp dport >= 1024 drop")
	s := connectTo(t, address, config)
	require.ErrorIs(t, s.result(s.isend(1, nil)), uct.ErrUnreachable)
}

func TestClusterPeerThatRunsBehindAFirewallIsGivenUpThoughItsHostAnswers(t *testing.T) {
	if !enterAsNearWorker(t) {
		return
	}
	for _, c := range []struct {
		transport, listeners string
		connected            bool
	}{{"ud", "udp", false}, {"ud", "udp", true}, {"tcp", "tcp", false}} {
		pid, address := startFarWorker(t, c.transport)
		// The transport's own port alone is closed.
		drop := fmt.Sprintf(`port=$(ss -Hnlp --%s | grep pid=%d, | awk '{print $4}' | sed 's/.*://')
			nft "table inet fault { chain in { type filter hook input priority 0; iif eth0 %[1]s dport $port drop; }; }"`, c.listeners, pid)
		if !c.connected {
			onHost2(t, drop)
		}
		s := connectTo(t, address, Config{Allowed: []string{c.transport}, PeerTimeout: time.Second})
		if c.connected {
			s.send(1, nil)
			require.NoError(t, s.peer.Flush(s.ctx))
			onHost2(t, drop)
		}
		s.isend(1, nil)
		require.ErrorContains(t, s.peer.Flush(s.ctx), "its process runs, so a firewall is in the way", c)
		onHost2(t, "nft delete table inet fault")
	}
}

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func (l logLines) next(s *side) string {
	select {
	case line := <-l:
		return line
	case <-s.ctx.Done():
		return ""
	}
}

// enterAsNearWorker reports whether the test is on host1 of its bed. On host2 it never returns.
func enterAsNearWorker(t *testing.T) bool {
	if transports := os.Getenv(envFarWorker); transports != "" {
		w, err := NewWorker(Config{Allowed: strings.Split(transports, ",")})
		require.NoError(t, err)
		_, err = w.OpenChannel(1, ChannelConfig{})
		require.NoError(t, err)
		fmt.Println(os.Getpid(), hex.EncodeToString(w.Address()))
		time.Sleep(time.Hour)
	}
	return testbed.Hosts(2).Enter(t)
}

func onHost2(t *testing.T, script string) {
	said, err := exec.CommandContext(t.Context(), "ip", "netns", "exec", "host2", "sh", "-ec", script).CombinedOutput()
	require.NoError(t, err, "%s", said)
}

// firewall adds a rule of nftables for what comes to host2.
func firewall(t *testing.T, rule string) {
	onHost2(t, "nft 'table inet fault { chain in { type filter hook input priority 0; iif eth0 "+rule+"; }; }'")
}

func connectTo(t *testing.T, address []byte, config Config) *side {
	w, err := NewWorker(config)
	require.NoError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), enginetest.Patience)
	t.Cleanup(func() {
		cancel()
		_ = w.Close()
	})
	s := &side{Worker: w, t: t, ctx: ctx}
	s.ch = s.channel(1, Metered)
	s.peer, err = w.Connect(address)
	require.NoError(t, err)
	return s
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
