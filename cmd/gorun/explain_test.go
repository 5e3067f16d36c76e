package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestStallIsExplainedOnceAndTheJobGoesOn(t *testing.T) {
	t.Parallel()
	// Init may stall too, on a busy machine.
	const headline = "gorun: stalled: every rank has waited for 200ms"
	j := onFakeHosts(t, "", "-stall", "200ms", "-host", "a,b:2", rankPath, "deadlock")
	input, err := j.StdinPipe()
	require.NoError(t, err)
	j.start().awaitError("near miss")
	time.Sleep(600 * time.Millisecond)
	fmt.Fprintln(input)
	r := j.wait()
	assert.Zero(t, r.status)
	assert.Equal(t, 1, strings.Count(r.stderr, headline), r.stderr)
	assert.Regexp(t, `rank 0: Recv from rank 1, tag 7, at rank/trouble.go:\d+`, r.stderr)
	assert.Contains(t, r.stderr, "deadlock cycle: ")
	assert.Contains(t, r.stderr, "near miss: rank 2 holds 3 float64 from rank 0 with tag 8, but waits for tag 7")
}

func TestRanksThatRetryHaveStalledToo(t *testing.T) {
	t.Parallel()
	j := gorun(t, "-np", "2", "-stall", "1200ms", rankPath, "retry").start()
	j.awaitError("deadlock cycle")
	assert.Regexp(t, `rank 0: Recv from rank 1, tag 7, at rank/trouble.go:\d+ \(retrying for `, j.stderr.String())
}

func TestAReportThatIsAskedForNamesTheCallThatARankSpinsOn(t *testing.T) {
	for _, stall := range []string{"0", "10s"} {
		j := gorun(t, "-np", "2", "-stall", stall, rankPath, "spin").start()
		j.pids(2)
		time.Sleep(200 * time.Millisecond)
		j.signal(syscall.SIGUSR1)
		j.awaitError("rank 1: ")
		j.signal(syscall.SIGINT)
		text := j.wait().stderr
		for _, call := range []string{"rank 0: Iprobe from rank 1", "rank 1: Test for Irecv from rank 0"} {
			assert.Regexp(t, call+`, tag 7, at rank/trouble.go:\d+ \(polling, or computing between tries, for `, text)
		}
		assert.NotContains(t, text, "deadlock")
	}
}

func TestFailedRequestIsLoggedOnceTheWaitIsSlowAndLeadsTheReport(t *testing.T) {
	t.Parallel()
	j := gorun(t, "-np", "2", "-stall", "300ms", rankPath, "badtag").start()
	j.awaitError("nothing is moving; the job goes on\n" +
		"  ranks 0-1: 2 requests have failed, such as rank 0's Isend to 1, tag -1: tags are 0 to 2147483647\n")
	j.awaitError(`a failed request" rank=1 request="Isend to 0, tag -1" error="tags are 0 to 2147483647"`)
}

func TestOneDeathIsLoggedAndReportedOnce(t *testing.T) {
	t.Parallel()
	j := gorun(t, "-np", "3", "-survive", "-stall", "300ms", rankPath, "many").start()
	j.awaitError("  ranks 0-1: 200 requests have failed, such as rank 0's Irecv from 2, tag ")
	j.awaitError(`a failed request" rank=0`)
	j.awaitError(`a failed request" rank=1`)
	assert.Equal(t, 3, strings.Count(j.stderr.String(), "world rank 2 has died"), j.stderr.String())
}

func TestStallLeavesOutTheDead(t *testing.T) {
	t.Parallel()
	j := ranks(t, 3, `[ $GORUN_RANK = 0 ] && exit 1; VICTIM=$((3 - GORUN_RANK)) exec $RANK outlive`, "-survive", "-stall", "100ms").start()
	j.awaitError("deadlock cycle")
	assert.Contains(t, j.stderr.String(), "  rank 0: has died\n")
}

func TestWaitInInitIsExplained(t *testing.T) {
	t.Parallel()
	j := ranks(t, 3, `[ $GORUN_RANK = 1 ] && exec sleep 1000; exec $RANK ring 8`, "-stall", "100ms").start()
	j.awaitError("gorun: stalled: ranks have waited in Init for 100ms; the job goes on\n" +
		"  rank 1: has not called Init\n  ranks 0, 2: Init, waiting for the other ranks to join\n")
}

func TestNoStallIsReportedWhileARankIsOutsideMPIOrIfTurnedOff(t *testing.T) {
	t.Parallel()
	outside, off := gorun(t, "-np", "2", "-stall", "100ms", rankPath, "wait"), gorun(t, "-np", "2", "-stall", "0", rankPath, "deadlock").start()
	release := outside.startHeld()
	outside.pids(2)
	off.pids(2)
	time.Sleep(500 * time.Millisecond)
	release()
	assert.NotContains(t, outside.wait().stderr, "every rank")
	assert.Empty(t, off.stderr.String())
}

func TestSIGUSR1NamesARankThatDoesNotAnswerAndIsNotPassedOn(t *testing.T) {
	t.Parallel()
	j := ranks(t, 2, `trap 'echo passed on' USR1; $RANK wait; exit $?`, "-tag-output")
	release := j.startHeld()
	j.await("\n", 2)
	var pid int
	_, second, _ := strings.Cut(j.stdout.String(), "[1]")
	_, err := fmt.Sscan(second, &pid)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(pid, syscall.SIGSTOP))
	awaitState(t, []int{pid}, stopped)
	j.signal(syscall.SIGUSR1)
	j.awaitError("rank 1: does not answer")
	require.NoError(t, syscall.Kill(pid, syscall.SIGCONT))
	release()
	r := j.wait()
	assert.Zero(t, r.status)
	assert.Contains(t, r.stderr, "gorun: where the ranks stand, at SIGUSR1\n")
	assert.Contains(t, r.stderr, "  rank 0: in no MPI call")
	assert.NotContains(t, r.stdout, "passed on")
}

func TestTimeoutExplainsTheWaitsAndLeavesAProfile(t *testing.T) {
	t.Parallel()
	profile := writeFile(t, "profile", "")
	r := gorun(t, "-np", "2", "-timeout", "3s", "-profile", profile, rankPath, "deadlock").run()
	assert.Equal(t, 124, r.status)
	assert.Regexp(t, `(?s)^gorun: timed out after 3s\n  rank 0: Recv from rank 1, tag 7.*deadlock cycle`, r.stderr)
	assert.Contains(t, readFile(t, profile), "trouble.go")
}
