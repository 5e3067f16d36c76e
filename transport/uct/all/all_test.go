package all

import (
	"bufio"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/testbed"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// These tests need what the contract suite has not: another process, or a limit on this one.

const echoVariable = "UCT_TEST_ECHO"

func TestMain(m *testing.M) {
	if name := os.Getenv(echoVariable); name != "" {
		echo(name)
	}
	leak.Main(m)
}

// A receiver counts messages.
type receiver struct {
	connected bool
	messages  int
	failure   error
	deliver   func()
}

func (r *receiver) Connected()                              { r.connected = true }
func (r *receiver) Announce(uct.MessageID, uct.Header, int) {}
func (r *receiver) Buffer(int) []byte                       { return nil }
func (r *receiver) Deliver(uct.MessageID, uct.Header, []byte) {
	r.Complete()
}
func (r *receiver) Failed(err error) { r.failure = err }

func (r *receiver) Complete() {
	if r.messages++; r.deliver != nil {
		r.deliver()
	}
}

func config(id uct.WorkerID, bell *uct.Bell) uct.Config {
	return uct.Config{Worker: id, Key: []byte("key"), LoopbackOnly: true, Bell: bell,
		Accept: func(uct.Peer, uct.Endpoint) uct.Receiver { return new(receiver) }}
}

// echo is the other process. It answers the first message, and kills itself with
// the answer to the second.
func echo(name string) {
	time.AfterFunc(time.Minute, func() { os.Exit(1) })
	bell, _ := uct.NewBell()
	c := config(2, bell)
	c.Accept = func(_ uct.Peer, endpoint uct.Endpoint) uct.Receiver {
		r := new(receiver)
		r.deliver = func() {
			_, _ = endpoint.Stream(0, uct.Header{}, make([]byte, 20_000), 0)
			if r.messages == 2 {
				_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
			}
		}
		return r
	}
	for _, transport := range Transports() {
		if transport.Name() != name {
			continue
		}
		iface, err := transport.Open(c)
		if err != nil {
			panic(err)
		}
		fmt.Printf("%x\n", iface.Address())
		for {
			if iface.Progress() == 0 && iface.Arm() {
				bell.Sleep()
			}
		}
	}
}

// overSockets runs test for each usable transport that reaches other workers.
func overSockets(t *testing.T, test func(*testing.T, uct.Transport, *uct.Bell)) {
	for _, transport := range Transports()[1:] {
		if transport.Name() == "rdma" {
			continue // it cannot Connect, and has such tests of its own
		}
		t.Run(transport.Name(), func(t *testing.T) {
			if _, err := transport.Devices(); errors.Is(err, errors.ErrUnsupported) {
				t.Skip(err)
			}
			bell, err := uct.NewBell()
			require.NoError(t, err)
			defer bell.Close()
			test(t, transport, bell)
		})
	}
}

func open(t *testing.T, transport uct.Transport, id uct.WorkerID, bell *uct.Bell) uct.Interface {
	iface, err := transport.Open(config(id, bell))
	require.NoError(t, err)
	return iface
}

func spin(t *testing.T, iface uct.Interface, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(100 * time.Microsecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting")
		for range 100 {
			iface.Progress()
		}
	}
}

func TestNamesFollowTheTransports(t *testing.T) {
	want := []string{"self", "shm", "tcp", "ud"}
	if len(rdmaTransports) > 0 {
		want = slices.Insert(want, 2, "rdma")
	}
	assert.Equal(t, want, Names())
}

func TestStoppedPeerIsAwaitedAndKilledPeerFails(t *testing.T) {
	testbed.SkipIfShort(t)
	overSockets(t, func(t *testing.T, transport uct.Transport, bell *uct.Bell) {
		child := exec.CommandContext(t.Context(), os.Args[0])
		child.Env, child.Stderr = append(os.Environ(), echoVariable+"="+transport.Name()), os.Stderr
		output, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		t.Cleanup(func() { _ = child.Wait() })
		line, err := bufio.NewReader(output).ReadString('\n')
		require.NoError(t, err)
		address, err := hex.DecodeString(strings.TrimSpace(line))
		require.NoError(t, err)

		iface, r := open(t, transport, 1, bell), new(receiver)
		defer iface.Close()
		require.NoError(t, child.Process.Signal(syscall.SIGSTOP))
		endpoint, err := iface.Connect(uct.Peer{Worker: 2}, address, r)
		require.NoError(t, err)
		resume := time.Now().Add(50 * time.Millisecond)
		spin(t, iface, func() bool { return time.Now().After(resume) })
		require.NoError(t, child.Process.Signal(syscall.SIGCONT))
		spin(t, iface, func() bool { return r.connected || r.failure != nil })

		require.NoError(t, r.failure)
		require.NoError(t, endpoint.Send(0, uct.Header{}, nil))
		spin(t, iface, func() bool { return r.messages == 1 })
		require.NoError(t, endpoint.Send(0, uct.Header{}, nil))
		spin(t, iface, func() bool { return r.failure != nil }) // with no Arm
		require.ErrorIs(t, r.failure, uct.ErrClosed)
		assert.Equal(t, 2, r.messages, "the peer's last words")
	})
}

// withDescriptors runs f while the process can open only so many more.
func withDescriptors(t *testing.T, free int, f func()) {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: 100, Max: limit.Max}))
	var taken []int
	release := func(fds []int) {
		for _, fd := range fds {
			_ = syscall.Close(fd)
		}
	}
	defer func() {
		release(taken[free:])
		require.NoError(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	}()
	for fd, err := syscall.Dup(2); err == nil; fd, err = syscall.Dup(2) {
		taken = append(taken, fd)
	}
	release(taken[:free])
	f()
}

func TestEveryShortageOfDescriptorsNamesUlimit(t *testing.T) {
	overSockets(t, func(t *testing.T, transport uct.Transport, bell *uct.Bell) {
		var failures, connections int
		for free := range 10 {
			withDescriptors(t, free, func() {
				if iface, err := transport.Open(config(1, bell)); err == nil {
					require.NoError(t, iface.Close())
				} else {
					require.ErrorContains(t, err, "ulimit -n")
				}
			})
			a, b, r := open(t, transport, 1, bell), open(t, transport, 2, bell), new(receiver)
			withDescriptors(t, free, func() {
				defer a.Close()
				defer b.Close()
				_, err := a.Connect(uct.Peer{Worker: 2}, b.Address(), r)
				require.NoError(t, err)
				spin(t, a, func() bool {
					if transport.Name() == "ud" {
						b.Progress() // only its driver answers
					}
					return r.connected || r.failure != nil
				})
				if r.failure == nil {
					connections++
					return
				}
				failures++
				require.ErrorContains(t, r.failure, "ulimit -n", "with %d descriptors", free)
			})
		}
		if transport.Name() == "ud" {
			assert.Zero(t, failures, "its connections take no descriptor")
		} else {
			assert.GreaterOrEqual(t, failures, 2)
		}
		assert.Positive(t, connections)
	})
}
