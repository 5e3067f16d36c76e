package main

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoSignalLeavesARankAChildOrAFile(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL} {
		for name, script := range map[string]string{
			"no Init": `sleep 1000 & echo $$ $! $PPID; echo; exec sleep 1000`,
			"wrapper": `sleep 1000 & echo $$ $! $PPID; $RANK wait; exit $?`,
		} {
			t.Run(sig.String()+"/"+name, func(t *testing.T) {
				t.Parallel()
				j := ranks(t, 2, script)
				j.Dir = t.TempDir()
				j.Env = append(j.Env, "TMPDIR="+j.Dir, "HOME="+j.Dir)
				j.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
				j.startHeld()
				pids := j.pids(4)
				require.NoError(t, syscall.Kill(-j.Process.Pid, sig)) // the whole group, as timeout(1) does
				if r := j.wait(); sig != syscall.SIGKILL {
					assert.Equal(t, 128+int(sig), r.status)
				}
				awaitState(t, pids, dead)
				files, err := os.ReadDir(j.Dir)
				require.NoError(t, err)
				assert.Empty(t, files)
			})
		}
	}
}

func TestChildNeitherHoldsTheJobOpenNorOutlivesIt(t *testing.T) {
	t.Parallel()
	j := ranks(t, 2, `trap '' TERM INT HUP; sleep 1000 & echo $!`)
	r := j.run()
	assert.Zero(t, r.status)
	assert.Regexp(t, "^gorun: killed what the ranks left running: .*\n$", r.stderr)
	for _, pid := range j.pids(2) {
		assert.Contains(t, r.stderr, fmt.Sprintf("sleep (pid %d)", pid))
	}
	awaitState(t, j.pids(2), dead)
}

func TestCtrlCReachesEachRankOnce(t *testing.T) {
	j := gorun(t, "-np", "3", "-grace", "1h", rankPath, "count")
	keyboard := j.onTerminal()
	j.pids(3)
	fmt.Fprint(keyboard, "\x03")
	j.await("got interrupt", 3)
	j.signal(syscall.SIGUSR2)
	r := j.wait()
	assert.Zero(t, r.status)
	assert.Equal(t, 3, strings.Count(r.stdout, "got"))
}

func TestSecondSignalKillsAtOnce(t *testing.T) {
	j := gorun(t, "-np", "2", "-grace", "1h", rankPath, "count").start()
	j.pids(2)
	j.signal(syscall.SIGINT)
	j.await("got interrupt", 2)
	j.signal(syscall.SIGINT)
	r := j.wait()
	assert.Equal(t, result{137, r.stdout, "gorun: killed ranks 0-1, still running at a second signal\n"}, r)
}

func TestRanksThatOutstayTheGracePeriodAreKilled(t *testing.T) {
	j := gorun(t, "-np", "2", "-grace", "50ms", rankPath, "count").start()
	j.pids(2)
	j.signal(syscall.SIGTERM)
	r := j.wait()
	assert.Equal(t, result{137, r.stdout, "gorun: killed ranks 0-1, still running 50ms after SIGTERM\n"}, r)
}

func TestRanksSaveTheirWorkDuringTheGracePeriod(t *testing.T) {
	t.Parallel()
	for _, script := range []string{`exec $RANK checkpoint`, `$RANK checkpoint; exit $?`} {
		j := ranks(t, 3, script, "-grace", "1h").start()
		j.pids(3)
		j.signal(syscall.SIGTERM)
		r := j.wait()
		assert.Equal(t, 2, strings.Count(r.stdout, "saved\n"), r)
		assert.Equal(t, 143, r.status)
		assert.Regexp(t, `^gorun: rank \d was killed by signal 15 \(SIGTERM\)\n$`, r.stderr)
	}
}

func TestCtrlZStopsTheRanksToo(t *testing.T) {
	j := gorun(t, "-np", "2", rankPath, "wait")
	release := j.startHeld()
	pids := append(j.pids(2), j.Process.Pid)
	j.signal(syscall.SIGTSTP)
	awaitState(t, pids, stopped)
	j.signal(syscall.SIGCONT)
	release()
	assert.Zero(t, j.wait().status)
}

func TestCtrlZHoldsBackTheRanksThatHaveYetToStart(t *testing.T) {
	const size = 60
	j := ranks(t, size, `echo $PPID; exec sleep 1000`).start()
	agent := fmt.Sprint(j.pids(1)[0])
	j.signal(syscall.SIGTSTP)
	require.Eventually(t, func() bool {
		processes, err := exec.Command("ps", "-A", "-o", "ppid=", "-o", "state=").Output()
		return err == nil && !regexp.MustCompile(`(?m)^ *`+agent+` +[^T ]`).Match(processes)
	}, hangLimit, 10*time.Millisecond, "a rank runs on")
	awaitState(t, []int{j.Process.Pid}, stopped)
	j.signal(syscall.SIGCONT)
	j.await("\n", size)
	j.signal(syscall.SIGTERM)
	assert.Equal(t, 143, j.wait().status)
}

func TestNohupIsRespected(t *testing.T) {
	j := shell(t, `trap '' HUP; exec $GORUN -np 2 $RANK count`).start()
	j.pids(2)
	j.signal(syscall.SIGHUP)
	j.signal(syscall.SIGUSR2)
	assert.Zero(t, j.wait().status)
}

func TestRanksEndThemselvesWhenNothingSupervisesThem(t *testing.T) {
	j := ranks(t, 2, `echo $PPID; $RANK count; exit`).start()
	pids := j.pids(4)
	j.signal(syscall.SIGSTOP)
	awaitState(t, []int{j.Process.Pid}, stopped)
	require.NoError(t, syscall.Kill(pids[0], syscall.SIGKILL)) // the agent
	awaitState(t, pids, dead)

	j.signal(syscall.SIGCONT)
	r := j.wait()
	assert.Equal(t, result{1, r.stdout, "gorun: lost the agent that runs the ranks: it was killed by SIGKILL\n"}, r)
}

// A batch system, or killall, signals every process. Only gorun may act on that.
func TestSignalToAnAgentDoesNotEndTheJob(t *testing.T) {
	const script = `for pid in $PPID $(ps -o ppid= -p $PPID | grep -vx " *$GORUN_PID"); do
		for name in INT TERM HUP QUIT USR1 USR2; do kill -$name $pid; done
	done; exec "$0" ring 8`
	j := shell(t, `GORUN_PID=$$ exec $GORUN -rsh "$RSH" -iface 127.0.0.1 -host localhost,a sh -c "$SCRIPT" $RANK`)
	j.Env = append(j.Env, "RSH="+fakeShell(t, ""), "SCRIPT="+script)
	assert.Equal(t, "ok\nok\n", j.output())
}
