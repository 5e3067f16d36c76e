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

func twoOutlived(dead string) string { return strings.Repeat("2 outlived ["+dead+"]\n", 2) }

func TestSurvivingJobNamesEachKindOfDeathAndEndsWell(t *testing.T) {
	for how, says := range map[string]string{
		"exit 7": "exited with status 7",
		"exit 0": "exited without calling Finalize",
		"kill":   "was killed by signal 9 (SIGKILL)",
		"error":  "failed: no input\nin two lines",
	} {
		for _, victim := range []string{"0", "2"} {
			r := ranks(t, 3, "exec $RANK outlive "+how, "-survive", "-x", "VICTIM="+victim).run()
			assert.Equal(t, result{0, twoOutlived(victim), "gorun: rank " + victim + " " + says + "\n"}, r)
		}
	}
}

func TestSurvivorsOnOtherHostsHearOfADeath(t *testing.T) {
	r := onFakeHosts(t, "", "-survive", "-host", "a,b:2", rankPath, "outlive", "kill").run()
	assert.Equal(t, result{0, twoOutlived("0"), "gorun: rank 0 was killed by signal 9 (SIGKILL)\n"}, r)
}

func TestAbortEndsEvenASurvivingJob(t *testing.T) {
	r := gorun(t, "-survive", "-np", "3", rankPath, "outlive", "abort", "7").run()
	assert.Equal(t, result{7, "", "gorun: rank 0 aborted with status 7\n"}, r)
}

func TestJobOutlivesADeathBeforeInit(t *testing.T) {
	for script, says := range map[string]string{
		`[ $GORUN_RANK = 0 ] && exit 3; sleep 0.1`:              "exited with status 3",
		`[ $GORUN_RANK = 0 ] && sleep 0.1 && exit 0`:            "exited without calling Init, while other ranks wait for it",
		`case $GORUN_RANK in 0) exit 0 ;; 1) sleep 0.1 ;; esac`: "exited without calling Init, while other ranks wait for it",
	} {
		r := ranks(t, 3, script+"; exec $RANK outlive never", "-survive").run()
		assert.Equal(t, result{0, twoOutlived("0"), "gorun: rank 0 " + says + "\n"}, r)
	}
}

func TestJobFailsIfNoRankSurvivesOrASurvivorFails(t *testing.T) {
	r := ranks(t, 2, "exit 5", "-survive").run()
	assert.Equal(t, 5, r.status)
	assert.Regexp(t, `^(gorun: rank \d exited with status 5\n){2}gorun: no rank survived\n$`, r.stderr)

	r = ranks(t, 2, `$RANK ring 8; exit $((GORUN_RANK * 5))`, "-survive").run()
	assert.Equal(t, result{5, "ok\nok\n", "gorun: rank 1 exited with status 5\n"}, r)
}

func TestDeadRanksWrapperDoesNotHoldASurvivingJobOpen(t *testing.T) {
	t.Parallel()
	r := ranks(t, 3, `$RANK outlive exit 7 || sleep 1000`, "-survive").run()
	assert.Equal(t, result{0, twoOutlived("0"), "gorun: rank 0 left the job without calling Finalize\n"}, r)
}

func TestJobOutlivesAnAgent(t *testing.T) {
	j := onFakeHosts(t, "", "-survive", "-host", "a,b:2", "sh", "-c", `[ $GORUN_RANK = 0 ] && echo agent $PPID >&2; exec "$0" outlive`, rankPath).start()
	j.pids(3)
	j.awaitError("\n")
	var agent int
	_, err := fmt.Sscanf(j.stderr.String(), "agent %d", &agent)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(agent, syscall.SIGKILL))
	r := j.wait()
	assert.Zero(t, r.status)
	assert.Contains(t, r.stdout, twoOutlived("0"))
	assert.Contains(t, r.stderr, "gorun: rank 0 died: lost the agent on a: ")
}

// With no port to spare for gossip, only its announcement speaks for a suspended gorun.
func TestSuspendedJobLosesNoHost(t *testing.T) {
	t.Parallel()
	j := onFakeHosts(t, "", "-survive", "-host-timeout", "2s", "-host", "a,b", "-ports", "1", "sh", "-c", "echo $$; read line || exec sleep 1000")
	release := j.startHeld()
	pids := j.pids(2)
	j.signal(syscall.SIGTSTP)
	awaitState(t, append(pids, j.Process.Pid), stopped)
	time.Sleep(3 * time.Second)
	for _, pid := range pids {
		assert.True(t, stopped(state(pid)))
	}
	j.signal(syscall.SIGCONT)
	release()
	j.signal(syscall.SIGTERM)
	r := j.wait()
	assert.Equal(t, 143, r.status)
	assert.NotContains(t, r.stderr, "lost")
}

func TestTooShortAHostTimeoutIsRefused(t *testing.T) {
	r := gorun(t, "-np", "1", "-host-timeout", "10ms", "true").run()
	assert.Equal(t, 2, r.status)
	assert.Contains(t, r.stderr, "give 1s or more")
}
