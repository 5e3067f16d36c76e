package launcher

// What Run shares with Start is tested in cmd/gorun, through the real binary.

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/proc"
)

func TestMain(m *testing.M) {
	membership.NoPush.Store(os.Getenv(envNoPush) != "")
	ServeIfAgent()
	serveIfRank()
	leak.Main(m)
}

func shell(t *testing.T, ranks int, script string) Job {
	if testing.Short() {
		t.Skip("it starts a Go program")
	}
	return Job{Programs: []Program{{Ranks: ranks, Args: []string{"sh", "-c", script}}}, Grace: time.Minute}
}

// elsewhere puts a job on another host, whose remote shell stays here.
func elsewhere(t *testing.T, job Job) Job {
	job.RemoteShell = []string{"sh", "-c", fmt.Sprintf(`HOME=%q exec sh -c "$1"`, t.TempDir())}
	job.Hosts, job.Interfaces, job.HostTimeout = "elsewhere:2", []string{"127.0.0.1"}, time.Minute
	return job
}

func finish(t *testing.T, job Job) Result {
	r, err := Start(t.Context(), job)
	require.NoError(t, err)
	return r.Wait()
}

// startTalking returns a function that waits for the job's next line.
func startTalking(ctx context.Context, t *testing.T, job Job) (*Running, func() string) {
	from, to, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { _, _ = from.Close(), to.Close() })
	job.Stdout = to
	r, err := Start(ctx, job)
	require.NoError(t, err)
	lines := bufio.NewScanner(from)
	return r, func() string {
		require.True(t, lines.Scan())
		return lines.Text()
	}
}

var success = Result{Rank: -1}

func TestAJobUsesItsOwnStreams(t *testing.T) {
	here := shell(t, 2, `wc -c; echo e$GORUN_RANK >&2`)
	for _, job := range []Job{here, elsewhere(t, here)} {
		var stdout, stderr bytes.Buffer
		job.Stdin, job.Stdout, job.Stderr = bytes.NewReader(make([]byte, 3<<20)), &stdout, &stderr
		require.Equal(t, success, finish(t, job))
		assert.ElementsMatch(t, []string{"3145728", "0"}, strings.Fields(stdout.String()))
		assert.ElementsMatch(t, []string{"e0", "e1"}, strings.Fields(stderr.String()))
	}
}

func TestOneWriterMayTakeBothStreamsAndNoInputIsEmpty(t *testing.T) {
	var both bytes.Buffer
	job := shell(t, 2, `cat; echo out; echo err >&2`)
	job.Stdout, job.Stderr = &both, &both
	require.Equal(t, success, finish(t, job))
	assert.ElementsMatch(t, []string{"out", "out", "err", "err"}, strings.Fields(both.String()))
}

func TestInputThatIsNeverReadHoldsNothingUp(t *testing.T) {
	here := shell(t, 1, `true`)
	for _, job := range []Job{here, elsewhere(t, here)} {
		job.Stdin = bytes.NewReader(make([]byte, 8<<20))
		assert.Equal(t, success, finish(t, job))
	}
}

func TestInputThatFailsDoesNotPassForItsEnd(t *testing.T) {
	job := shell(t, 1, `cat`)
	job.Stdin = iotest.ErrReader(errors.New("disk on fire"))
	r, err := Start(t.Context(), job)
	if err == nil {
		err = r.Wait().Err
	}
	assert.EqualError(t, err, "cannot read the job's input: disk on fire")
}

func TestTheResultNamesTheFirstRankToFail(t *testing.T) {
	result := finish(t, shell(t, 4, `[ $GORUN_RANK = 2 ] && exit 3; sleep 100`))
	assert.Equal(t, []int{3, 2}, []int{result.Status, result.Rank})
	assert.EqualError(t, result.Err, "rank 2 exited with status 3")
}

func TestAJobThatCannotStartIsAnError(t *testing.T) {
	missing, unreachable := shell(t, 2, ""), elsewhere(t, shell(t, 2, "true"))
	missing.Programs[0].Args, unreachable.RemoteShell = []string{filepath.Join(t.TempDir(), "absent")}, []string{"false"}
	for want, job := range map[string]Job{"no program to run": {}, "absent": missing, "cannot start the agent on elsewhere": unreachable} {
		r, err := Start(t.Context(), job)
		assert.Nil(t, r)
		require.ErrorContains(t, err, want)
	}
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := Start(ended, shell(t, 1, "true"))
	assert.ErrorIs(t, err, context.Canceled)
}

func TestADryRunWritesToTheJobsOutput(t *testing.T) {
	var stdout bytes.Buffer
	assert.Equal(t, success, finish(t, Job{Programs: []Program{{Ranks: 1, Args: []string{"x"}}}, DryRun: true, Stdout: &stdout}))
	assert.Equal(t, "rank 0 on localhost: x\n", stdout.String())
}

func TestTheEndOfTheContextIsASIGTERM(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	r, line := startTalking(ctx, t, shell(t, 1, `trap 'echo saved; exit 9' TERM; echo ready; while :; do sleep 0.01; done`))
	require.Equal(t, "ready", line())
	cancel()
	assert.Equal(t, "saved", line())
	assert.Equal(t, 9, r.Wait().Status)
	assert.ErrorIs(t, r.Wait().Err, context.Canceled)
}

func TestSignalsReachTheRanksAndNotThisProcess(t *testing.T) {
	r, line := startTalking(t.Context(), t, shell(t, 1, `trap 'echo alarm' ALRM; echo ready; while :; do sleep 0.01; done`))
	require.Equal(t, "ready", line())
	for _, sig := range []os.Signal{syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGALRM} {
		require.NoError(t, r.Signal(sig))
	}
	assert.Equal(t, "alarm", line())
	require.ErrorContains(t, r.Signal(syscall.Signal(999)), "no signal")
	require.NoError(t, r.Signal(os.Kill))
	assert.Equal(t, 137, r.Wait().Status)
	assert.ErrorIs(t, r.Signal(os.Interrupt), os.ErrProcessDone)
}

func TestRanksInheritNoOtherDescriptor(t *testing.T) {
	fd, err := syscall.Open(os.DevNull, syscall.O_RDONLY, 0)
	require.NoError(t, err)
	defer syscall.Close(fd)
	script := fmt.Sprintf(`[ ! -e /dev/fd/%d ]`, fd)
	require.Error(t, exec.Command("sh", "-c", script).Run(), "any other child has it")
	assert.Equal(t, success, finish(t, shell(t, 1, script)))
}

var jobsInARow = flag.Int("jobs", 8, "how many jobs to run in a row")

// TestMain looks for goroutines.
func TestJobsInARowLeakNothing(t *testing.T) {
	const atOnce = 4
	before := leak.Descriptors()
	var runners sync.WaitGroup
	for status := range atOnce {
		job := shell(t, 1, fmt.Sprint("exit ", status))
		runners.Go(func() {
			for range *jobsInARow / atOnce {
				if r, err := Start(t.Context(), job); assert.NoError(t, err) {
					assert.Equal(t, status, r.Wait().Status)
				}
			}
		})
	}
	runners.Wait()
	assert.LessOrEqual(t, leak.Descriptors(), before)
	assert.Empty(t, proc.Children())
}
