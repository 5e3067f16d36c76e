package main

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/keyproof"
)

// helloBody is the part of a hello before its proof. It starts with the version, in every release.
const helloBody = 24

func helloOfALaterRelease(body []byte, sender keyproof.Purpose, secret string) []byte {
	binary.LittleEndian.PutUint32(body, 1000)
	return append(body, sender.Sum(bootstrap.KeyFromSecret(secret), body)...)
}

func TestJoinSaysThatTheJobSpeaksAnotherProtocolVersion(t *testing.T) {
	h := newHealing(t)
	later, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer later.Close()
	invitation := bootstrap.Invitation{Secret: "secret", Addresses: []string{later.Addr().String()}}
	require.NoError(t, invitation.Write(h.invitation))
	joiner := gorun(t, "-join", h.invitation, "-np", "1", "echo", "started").start()

	conn, err := later.Accept()
	require.NoError(t, err)
	defer conn.Close()
	hello := make([]byte, helloBody+keyproof.Size)
	_, err = io.ReadFull(conn, hello)
	require.NoError(t, err)
	_, err = conn.Write(helloOfALaterRelease(hello[:helloBody], keyproof.ControlAgent, invitation.Secret))
	require.NoError(t, err)

	r := joiner.wait()
	assert.Equal(t, result{1, "", r.stderr}, r)
	assert.Regexp(t, `(?s)speaks another protocol version.*protocol 1000.*same release`, r.stderr)
}

func TestAJobTellsAJoinerOfAnotherProtocolVersionItsOwnAndGoesOn(t *testing.T) {
	h := newHealing(t)
	j := h.open()
	invitation, err := bootstrap.ReadInvitation(h.invitation)
	require.NoError(t, err)
	conn, err := net.Dial("tcp", invitation.Addresses[0])
	require.NoError(t, err)
	defer conn.Close()
	_, err = conn.Write(helloOfALaterRelease(make([]byte, helloBody), keyproof.ControlRank, invitation.Secret))
	require.NoError(t, err)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Len(t, answer, helloBody+keyproof.Size)
	assert.True(t, keyproof.ControlAgent.Verify(answer[helloBody:], bootstrap.KeyFromSecret(invitation.Secret), answer[:helloBody]))
	assert.Less(t, binary.LittleEndian.Uint32(answer), uint32(1000))

	h.order("end")
	r := j.wait()
	assert.Equal(t, result{0, r.stdout, ""}, r)
}

// outlastingWrapper runs a rank, shows its process id, and lives on without it.
const outlastingWrapper = `$RANK heal & echo $!; exec sleep 1000`

func TestAJoinerThatDiesWhileItWaitsIsNamedByItsGorun(t *testing.T) {
	h := newHealing(t)
	j := gorun(t, "-np", "1", "-survive", "-iface", "127.0.0.1", "-open", h.invitation, "cat")
	release := j.startHeld()
	h.awaitInvitation()
	joiner := ranks(t, 1, outlastingWrapper, "-join", h.invitation).start()
	j.awaitError("waiting to join")
	require.NoError(t, syscall.Kill(joiner.pids(1)[0], syscall.SIGKILL))
	r := joiner.wait()
	assert.Equal(t, result{1, r.stdout, "gorun: rank 1 left the job without calling Finalize\n"}, r)
	release()
	assert.Zero(t, j.wait().status)
}

func TestAJoinerThatHasDiedBehindItsWrapperIsNotAdmitted(t *testing.T) {
	h := newHealing(t)
	j := ranks(t, 1, "cat; exec $RANK heal "+h.orders, "-iface", "127.0.0.1", "-open", h.invitation)
	release := j.startHeld()
	h.awaitInvitation()
	joiner := ranks(t, 1, outlastingWrapper, "-join", h.invitation).start()
	j.awaitError("waiting to join")
	pids := joiner.pids(1)
	require.NoError(t, syscall.Kill(pids[0], syscall.SIGKILL))
	awaitState(t, pids, dead)
	release()
	assert.Equal(t, 1, joiner.wait().status)
	h.order("end")
	r := j.wait()
	assert.Zero(t, r.status)
	assert.NotContains(t, r.stderr, "admitted")
}

func TestAReportShowsJoinersThatWaitAndLeavesOutThoseThatGaveUp(t *testing.T) {
	h := newHealing(t)
	h.order("hang")
	j := h.open("-stall", "0")
	require.NotZero(t, gorun(t, "-join", h.invitation, "-np", "1", "false").run().status)
	h.join("-np", "1").start()
	j.awaitError("waiting to join: rank 3")
	j.signal(syscall.SIGUSR1)
	j.awaitError("where the ranks stand")
	j.awaitError("rank 3: Init")
	assert.Contains(t, j.stderr.String(), "rank 3: Init, waiting for Repair or Grow to admit it")
	assert.NotContains(t, j.stderr.String(), "rank 2")
}

func TestRanksShrinkWhenNoHostWouldTakeAReplacement(t *testing.T) {
	h := newHealing(t)
	noted := h.orders + ".agent"
	j := ranks(t, 1, fmt.Sprintf("echo $PPID >%s; exec $RANK heal %s", noted, h.orders), "-respawn", "50", "-iface", "127.0.0.1", "-open", h.invitation).start()
	h.awaitInvitation()
	// A command in the background ignores SIGINT.
	joiner := ranks(t, 1, "trap 'echo leaving' INT; $RANK heal "+h.orders+" & wait; wait", "-grace", "1h", "-join", h.invitation).start()
	joiner.await("of 2,", 1)
	joiner.signal(syscall.SIGINT)
	joiner.await("leaving", 1)

	text, err := os.ReadFile(noted)
	require.NoError(t, err)
	agent, err := strconv.Atoi(strings.TrimSpace(string(text)))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(agent, syscall.SIGKILL))
	joiner.await("of 1,", 1)
	h.order("end")
	r := j.wait()
	assert.Zero(t, r.status)
	assert.LessOrEqual(t, strings.Count(r.stderr, "replacing"), 1, "one may be asked for before the joiner's word has come")
}
