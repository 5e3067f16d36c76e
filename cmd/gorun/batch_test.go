package main

import (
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
	"golang.org/x/sys/unix"
)

// A tally is the folder in which the ranks of that scene note their signals.
type tally struct {
	t      *testing.T
	folder string
	ranks  int
	want   string
}

func newTally(t *testing.T, ranks int) *tally { return &tally{t: t, folder: t.TempDir(), ranks: ranks} }

// expect waits until each rank has noted these words next, and no others.
func (y *tally) expect(words string) {
	y.t.Helper()
	y.want = strings.TrimSpace(y.want + " " + words)
	for rank := range y.ranks {
		var notes []byte
		for began := time.Now(); len(notes) < len(y.want) && time.Since(began) < hangLimit; time.Sleep(5 * time.Millisecond) {
			notes, _ = os.ReadFile(fmt.Sprint(y.folder, "/", rank))
		}
		require.Equal(y.t, y.want, string(notes), "rank %d", rank)
	}
}

// family returns a process and its descendants, parents first.
func family(t *testing.T, pid int) []int {
	table, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "ppid=").Output()
	require.NoError(t, err)
	children := map[int][]int{}
	for _, line := range lines(string(table)) {
		var child, parent int
		_, err := fmt.Sscan(line, &child, &parent)
		require.NoError(t, err)
		children[parent] = append(children[parent], child)
	}
	pids := []int{pid}
	for i := 0; i < len(pids); i++ {
		pids = append(pids, children[pids[i]]...)
	}
	return pids
}

// signalAll does as PBS, LSF and Grid Engine do.
func signalAll(pids []int, sig syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, sig) // some end of it
	}
}

func TestOnlyTheListedSignalsAreForwarded(t *testing.T) {
	t.Parallel()
	for list, want := range map[string]string{"SIGUSR2": "SIGALRM SIGXCPU", "SIGUSR1,6": "SIGUSR1 SIGABRT SIGALRM", "none": ""} {
		y := newTally(t, 2)
		j := gorun(t, "-np", "2", "--forward-signals", list, rankPath, "tally", y.folder).start()
		if y.expect("up"); list == "none" {
			j.signal(syscall.SIGUSR2)
		}
		if !strings.Contains(list, "USR1") {
			j.signal(syscall.SIGUSR1)
			j.awaitError("run gorun with -forward-signals SIGUSR1\n")
		}
		for name := range strings.FieldsSeq(want + " SIGINT") {
			j.signal(unix.SignalNum(name))
			y.expect(name)
		}
		j.signal(syscall.SIGINT)
		assert.Equal(t, 137, j.wait().status)
	}
}

func TestSignalToEveryProcessOfABatchJobReachesEachRankOnce(t *testing.T) {
	t.Parallel()
	y := newTally(t, 2)
	j := onFakeHosts(t, "", "-host", "localhost,a", "-grace", "1h", rankPath, "tally", y.folder)
	j.Env = append(j.Env, "PBS_JOBID=1")
	j.start()
	y.expect("up")
	pids := family(t, j.Process.Pid)
	signalAll(pids, syscall.SIGUSR2)
	y.expect("SIGUSR2")
	signalAll(pids, syscall.SIGTERM)
	y.expect("SIGTERM saved")
	r := j.wait()
	assert.Equal(t, result{stdout: r.stdout}, r)
}

func TestRankThatDiesOfABatchSignalFirstCostsNoOtherItsGrace(t *testing.T) {
	t.Parallel()
	j := gorun(t, "-np", "3", "-grace", "1h", rankPath, "checkpoint")
	j.Env = append(j.Env, "LSB_JOBID=1")
	j.start().pids(3)
	pids := family(t, j.Process.Pid)
	slices.Reverse(pids)
	signalAll(pids[:len(pids)-1], syscall.SIGTERM) // gorun's own turn is yet to come
	r := j.wait()
	assert.Equal(t, 2, strings.Count(r.stdout, "saved\n"), r)
	assert.Equal(t, 143, r.status)
}

func TestHangUpInTheGracePeriodOfABatchJobDisturbsNoRank(t *testing.T) {
	t.Parallel()
	y := newTally(t, 2)
	j := gorun(t, "-np", "2", "-grace", "1h", rankPath, "tally", y.folder)
	j.Env = append(j.Env, "PBS_JOBID=1")
	j.start()
	y.expect("up")
	j.signal(syscall.SIGINT)
	y.expect("SIGINT")
	j.signal(syscall.SIGHUP) // it would kill them
	j.signal(syscall.SIGUSR2)
	y.expect("SIGUSR2")
	j.signal(syscall.SIGINT)
	assert.Equal(t, 137, j.wait().status)
}

func TestRemoteShellTakesSignalsOutsideABatchJob(t *testing.T) {
	t.Parallel()
	r := onFakeHosts(t, "kill -TERM $$", "-host", "a", "true").start().wait()
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.stderr, "ended with signal: terminated")
}
