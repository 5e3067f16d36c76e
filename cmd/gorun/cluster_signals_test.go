//go:build cluster

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

// A batchJob is a script of Slurm's, with two tasks. It finds the scene tally in $TALLY.
type batchJob struct {
	*tally
	id string
}

func submit(t *testing.T, nodes int, script string, flags ...string) batchJob {
	y := newTally(t, 2)
	file := writeFile(t, "script", fmt.Sprintf("#!/bin/bash\nTALLY='%s tally %s'\n%s\n", rankPath, y.folder, script))
	flags = append(flags, "--parsable", fmt.Sprint("-N", nodes), "-n2", "-D", y.folder, "-o", "out", file)
	return batchJob{y, strings.TrimSpace(command(t, "sbatch", flags...).output())}
}

func (b batchJob) scancel(flags ...string) { command(b.t, "scancel", append(flags, b.id)...).output() }

// output waits for the job's end.
func (b batchJob) output() string {
	require.Eventually(b.t, func() bool { return command(b.t, "squeue", "-h", "-j", b.id).output() == "" }, hangLimit, 200*time.Millisecond)
	return b.said()
}

func (b batchJob) said() string {
	text, _ := os.ReadFile(filepath.Join(b.folder, "out"))
	return strings.ReplaceAll(string(text), "saving\n", "")
}

// Where Slurm has cgroups, it kills all that the script has started once the script ends.
const killedAsInACgroup = `trap 'kill -KILL $(pgrep -P $!) $!' TERM; $GORUN $TALLY & wait`

func signalsAreAsUnderSrun(t *testing.T, tracking string) {
	if t.Parallel(); !enter(t, append(testbed.Bed{"env", "PROCTRACK=" + tracking}, testbed.Slurm()...)) {
		return
	}
	// Slurm looks at the clock twice a minute, so these two wait while the rest run.
	warned := submit(t, 2, `$GORUN $TALLY`, "--time=10", "--signal=USR2@600")
	limited := submit(t, 2, `exec $GORUN $TALLY`)
	limited.expect("up")
	command(t, "scontrol", "update", "job="+limited.id, "EndTime=now+1").output()

	var cases sync.WaitGroup
	for nodes := 1; nodes <= 2; nodes++ {
		cases.Go(func() {
			t.Run(fmt.Sprint(nodes, " nodes"), func(t *testing.T) { scancelReachesTheRanks(t, nodes, tracking) })
		})
	}
	cases.Wait()

	if tracking == "pgid" {
		limited.expect("SIGTERM saved")
	} else { // Slurm itself signals the ranks, twice, as under srun
		assert.Contains(t, limited.output(), "TIME LIMIT")
		assert.Regexp(t, `^(up( SIGTERM){1,2} saved){2}$`, command(t, "cat", limited.folder+"/0", limited.folder+"/1").output())
	}
	warned.expect("up SIGUSR2")
}

func scancelReachesTheRanks(t *testing.T, nodes int, tracking string) {
	b := submit(t, nodes, `trap : ALRM; $GORUN -forward-signals SIGUSR1 $TALLY; echo status $?`)
	b.expect("up")
	for _, flags := range [][]string{{"USR2"}, {"USR1"}, {"XCPU"}, {"ALRM", "--full"}} {
		b.scancel(append([]string{"-s"}, flags...)...)
		b.expect("SIG" + flags[0])
	}
	b.scancel("-s", "TERM")
	b.expect("SIGTERM saved")
	assert.Contains(t, b.output(), "status 0")

	b = submit(t, nodes, `exec $GORUN $TALLY`)
	b.expect("up")
	if b.scancel("-s", "USR1"); tracking != "pgid" {
		b.expect("SIGUSR1") // from Slurm itself
	}
	require.Eventually(t, func() bool { return strings.Contains(b.said(), "-forward-signals") }, hangLimit, 10*time.Millisecond)
	b.scancel("--batch", "-s", "USR2")
	b.expect("SIGUSR2")
	b.scancel()
	b.expect("SIGTERM saved")
	assert.Equal(t, 1, strings.Count(b.output(), "gorun: "), b.said())
	assert.Equal(t, "100000\n", command(t, "grep", "-c", "saving$", b.folder+"/out").output())

	for _, script := range []string{`$GORUN $TALLY; echo`, killedAsInACgroup} {
		b = submit(t, nodes, script)
		b.expect("up")
		b.scancel()
		b.expect("SIGTERM saved")
	}
}

func TestClusterSignalsAreAsUnderSrunWhereSlurmSignalsTasks(t *testing.T) {
	signalsAreAsUnderSrun(t, "pgid")
}

func TestClusterSignalsAreAsUnderSrunWhereSlurmSignalsDescendants(t *testing.T) {
	signalsAreAsUnderSrun(t, "linuxproc")
}

func TestClusterRanksInTheScriptsStepAreLikeGorunsChildren(t *testing.T) {
	if t.Parallel(); !enter(t, append(testbed.Bed{"env", "PROCTRACK=pgid"}, testbed.Slurm()...)) {
		return
	}
	const inherits = `printf 'one\ntwo\n' >in; cd /; umask 027; ulimit -S -s 4000
		{ taskset -c 0 $GORUN sh -c '[ $GORUN_RANK = 1 ] || { read -r line; echo $line $PWD $(umask) $(ulimit -s) $(nproc) $SLURM_NTASKS >&7; }'; cat; } <~-/in 7>&1`
	for nodes := 1; nodes <= 2; nodes++ {
		assert.Equal(t, "one / 0027 4000 1 2\ntwo\n", submit(t, nodes, inherits).output())
	}

	broken := filepath.Dir(writeFile(t, "srun", "#!/bin/sh\necho Step limit reached >&2; exit 1\n"))
	assert.Regexp(t, `^gorun: Slurm's signals will miss .*\n  Step limit reached\nok\nok\n$`, submit(t, 1, "PATH="+broken+" $GORUN $RANK ring 8").output())

	// With gorun gone, the ranks still hear of a death on their node, and Slurm's SIGKILL still ends them.
	b := submit(t, 1, `$GORUN -np 3 -grace 1h sh -c 'sleep 1000 & echo $! >>pids; exec $RANK checkpoint >>notes'; echo`)
	notes := func(pattern string) {
		require.Eventually(t, func() bool {
			text, _ := os.ReadFile(b.folder + "/notes")
			return regexp.MustCompile(pattern).Match(text)
		}, hangLimit, 10*time.Millisecond, pattern)
	}
	notes(`(\d+\n){3}`)
	b.scancel()
	notes(`(saved\n){2}`)

	b = submit(t, 1, `$GORUN -grace 1h sh -c 'trap "" TERM; sleep 1000 & echo $! >>notes; wait'; echo`)
	notes(`(\d+\n){2}`)
	b.scancel()
	awaitState(t, command(t, "cat", b.folder+"/notes").start().pids(2), dead)
}

func TestClusterShellOfSrunHasTheWholeAllocation(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Slurm()) {
		return
	}
	inShell := func(script string) []string {
		j := command(t, "srun", "--quiet", "-N2", "--ntasks-per-node=2", "-c2", "--pty", "sh", "-c", `[ $SLURM_PROCID != 0 ] || `+script)
		j.onTerminal()
		r := j.wait()
		require.Zero(t, r.status, r)
		return strings.Fields(strings.ReplaceAll(r.stdout, "\x00", ""))
	}
	assert.ElementsMatch(t, []string{"host1", "host1", "host2", "host2"}, inShell(`$GORUN hostname`))
	// The tasks of a step within that shell inherit its variables, and each has only its own node.
	assert.ElementsMatch(t, []string{"host1", "host1", "host2", "host2"}, inShell(`srun --overlap -n2 --ntasks-per-node=1 $GORUN -np 2 hostname </dev/null`))
}

func TestClusterJobOverSSHOutlivesASignalToEveryProcess(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	// host3 is behind a jump host, and host2 is reached through a connection that is shared.
	config := writeFile(t, "config", "Host host3\n ProxyJump 10.77.0.2\nHost host2\n ControlPath /run/master\nHost *\nInclude /etc/ssh/ssh_config\n")
	command(t, "ssh", "-F", config, "-M", "-N", "host2").start()
	shell(t, `until [ -S /run/master ]; do sleep 0.02; done`).output()
	y := newTally(t, 3)
	j := gorun(t, "-rsh", "ssh -F "+config, "-forward-signals", "SIGUSR1", "-grace", "1h", rankPath, "tally", y.folder)
	j.Env = append(j.Env, "PBS_NODEFILE="+writeFile(t, "nodes", "host1\nhost2\nhost3\n"))
	j.start()
	y.expect("up")
	pids := family(t, j.Process.Pid)
	for _, name := range []string{"SIGUSR1", "SIGUSR2", "SIGXCPU", "SIGINT"} {
		signalAll(pids, unix.SignalNum(name))
		y.expect(name)
	}
	signalAll(pids, syscall.SIGTERM) // as LSF does after SIGINT
	y.expect("SIGTERM saved")
	r := j.wait()
	assert.Equal(t, result{stdout: r.stdout}, r)
}
