package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func writeFile(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o755))
	return path
}

// fakeShell is a remote shell that stays here, with a bare environment and a chatty login.
func fakeShell(t *testing.T, login string) string {
	return "sh " + writeFile(t, "rsh", fmt.Sprintf(`
		echo Welcome; printf 'Last login: never'; echo 'You have mail' >&2
		%s
		cd / && exec env -i PATH="$PATH" HOME=%q GORACE="$GORACE" sh -c "$2"`, login, t.TempDir()))
}

func onFakeHosts(t *testing.T, login string, args ...string) *job {
	return gorun(t, append([]string{"-rsh", fakeShell(t, login), "-iface", "127.0.0.1"}, args...)...)
}

// placement returns each rank's host, as -dry-run prints them.
func placement(j *job) (hosts string) {
	for _, line := range lines(j.output()) {
		hosts += strings.TrimSuffix(strings.Fields(line)[3], ":")
	}
	return hosts
}

func TestDryRunShowsEachRankAndRunsNothing(t *testing.T) {
	assert.Equal(t, "rank 0 on a: x\nrank 1 on b: y\nrank 2 on b: y\n",
		gorun(t, "-dry-run", "-rsh", "false", "-host", "a,b:2", "-np", "1", "x", ":", "-np", "2", "y").output())
}

func TestSpellingsOfOtherLaunchersPlaceRanks(t *testing.T) {
	file := writeFile(t, "hosts", "a:2\nb slots=1\n")
	for flags, want := range map[string]string{
		"-H a,b -n 3":                               "aba",
		"--hosts=a,b -ppn 2 -np 6":                  "aabbaa",
		"-host a -host b:2 --oversubscribe":         "abb",
		"-f " + file:                                "aab",
		"-machinefile " + file + " -N 1":            "ab",
		"--hostfile " + file + " --npernode 3 -n 4": "aaab",
		"-ppn 2": "localhostlocalhost",
	} {
		assert.Equal(t, want, placement(gorun(t, append(strings.Fields(flags), "-dry-run", "x")...)), flags)
	}
}

func TestHostsComeFromTheAllocationUnlessNamed(t *testing.T) {
	const slurm = "SLURM_JOB_NODELIST=n[1-2] SLURM_TASKS_PER_NODE=2,1 "
	for script, want := range map[string]string{
		slurm + "$GORUN":         "n1n1n2",
		slurm + "$GORUN -host a": "a",
		slurm + "SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=3 $GORUN -np 1":    "localhost",
		"PBS_NODEFILE=" + writeFile(t, "nodes", "a\na\nb\n") + " $GORUN": "aab",
	} {
		assert.Equal(t, want, placement(shell(t, script+" -dry-run x")), script)
	}
}

func TestBadHostsAndNetworkFlagsAreUsageErrors(t *testing.T) {
	file := writeFile(t, "hosts", "a\nb slots=many\n")
	for flags, want := range map[string]string{
		"-f " + file:                                file + ":2: ",
		"-f /no/such/file":                          "/no/such/file",
		"-host -oProxyCommand=x":                    "gorun: -host: ",
		"-host z -f " + writeFile(t, "good", "a\n"): "z has no slot in the hostfile",
		"-host a -rsh 'ssh":                         "quote",
		"-np 1 -ports 9-1":                          "rising range",
		"-np 1 -iface 10.0.0.0/99":                  "10.0.0.0/99",
	} {
		r := gorun(t, append(strings.Fields(flags), "x")...).run()
		assert.Equal(t, 2, r.status, flags)
		assert.Contains(t, r.stderr, want)
	}
}

func TestNetworkFlagsReachTheRanks(t *testing.T) {
	out := gorun(t, "-np", "1", "-iface", "lo, 10.0.0.0/8", "-ports", "5000-5010", "-encrypt", rankPath, "placement", "all").output()
	assert.Contains(t, out, "[lo 10.0.0.0/8] {5000 5010} true\n")
}

var placementOnTwoHosts = []string{
	"rank=0 host=0 local=0 alone=false", "rank=1 host=0 local=1 alone=false",
	"rank=2 host=1 local=0 alone=false", "rank=3 host=1 local=1 alone=false",
}

// keepsItsPromises checks, on two hosts of two slots that are reached through a
// remote shell, what holds for a job on one.
func keepsItsPromises(t *testing.T, launch func(t *testing.T, args ...string) *job) {
	t.Run("ranks meet", func(t *testing.T) {
		assert.Equal(t, "ok\nok\nok\nok\n", launch(t, rankPath, "ring", "100000").output())
		assert.ElementsMatch(t, placementOnTwoHosts, lines(launch(t, rankPath, "placement").output()))
	})
	t.Run("arguments, environment and directory", func(t *testing.T) {
		value := strings.Join(awkward, "")
		j := launch(t, append([]string{"-np", "1", "-x", "SET=" + value, "sh", "-c", `printf '%s\0' "$@" "$SET" "$KEPT" "$(pwd -P)"`, "sh"}, awkward...)...)
		j.Dir, _ = filepath.EvalSymlinks(t.TempDir())
		j.Env = append(j.Env, "KEPT="+value)
		assert.Equal(t, strings.Join(awkward, "\x00")+"\x00"+value+"\x00"+value+"\x00"+j.Dir+"\x00", j.output())
	})
	t.Run("input and output", func(t *testing.T) {
		var input []byte
		for sum := sha256.Sum256(nil); len(input) < 3<<20; sum = sha256.Sum256(sum[:]) {
			input = append(input, sum[:]...)
		}
		j := launch(t, "cat")
		j.Stdin = strings.NewReader(string(input))
		assert.Equal(t, sha256.Sum256(input), sha256.Sum256([]byte(j.output())))
	})
	t.Run("the first failure", func(t *testing.T) {
		assert.Equal(t, result{7, "last words\n", "gorun: rank 3 exited with status 7\n"}, launch(t, rankPath, "fail", "exit", "7").run())
	})
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		t.Run("nothing is left when gorun is "+sig.String(), func(t *testing.T) {
			j := launch(t, "sh", "-c", `sleep 1000 & echo $$ $!; wait`).start()
			pids := j.pids(4)
			j.signal(sig)
			assert.NotZero(t, j.wait().status)
			awaitState(t, pids, dead)
		})
	}
	t.Run("a grace period", func(t *testing.T) {
		j := launch(t, "-np", "3", "-grace", "1h", rankPath, "checkpoint").start()
		j.pids(3)
		j.signal(syscall.SIGTERM)
		r := j.wait()
		assert.Equal(t, 2, strings.Count(r.stdout, "saved"), r.stderr)
		assert.Equal(t, 143, r.status)
	})
	t.Run("a lost agent", func(t *testing.T) {
		j := launch(t, "-np", "3", "sh", "-c", `[ $GORUN_RANK = 2 ] && echo $PPID $$; exec sleep 1000`).start()
		pids := j.pids(1)
		require.NoError(t, syscall.Kill(pids[0], syscall.SIGKILL))
		r := j.wait()
		assert.Equal(t, 1, r.status)
		assert.Regexp(t, `(?s)^gorun: lost the agent on \S*2: .*killed by SIGKILL`, r.stderr)
		if !strings.Contains(buildTags, "portable") && runtime.GOOS == "linux" {
			awaitState(t, pids, dead)
		} else {
			_ = syscall.Kill(pids[1], syscall.SIGKILL)
		}
	})
}

func TestPromisesOfOneHostHoldThroughARemoteShell(t *testing.T) {
	keepsItsPromises(t, func(t *testing.T, args ...string) *job {
		return onFakeHosts(t, "", append([]string{"-host", "fake1:2,fake2:2"}, args...)...)
	})
}

func TestEachHostGetsOneShellAndAllStartAtOnce(t *testing.T) {
	log := writeFile(t, "log", "")
	// No login ends before all three have begun.
	login := fmt.Sprintf(`echo "$1" >>%[1]q; until [ $(wc -l <%[1]q) -ge 3 ]; do sleep 0.01; done`, log)
	assert.Empty(t, onFakeHosts(t, login, "-host", "a:2,me@b,c,A,localhost", "true").output())
	logins, err := os.ReadFile(log)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"a", "me@b", "c"}, lines(string(logins)))
}

func TestFailedLoginEndsTheJobWithoutWaitingForOthers(t *testing.T) {
	r := onFakeHosts(t, `[ $1 = slow ] && exec sleep 1000; echo "$1: no entry" >&2; exit 255`, "-host", "localhost,slow,shut", "sleep", "1000").run()
	assert.Equal(t, 1, r.status)
	assert.Regexp(t, `(?s)^gorun: cannot start the agent on shut: sh ended with exit status 255\n.*  shut: no entry\n`, r.stderr)
}

func TestTimeoutNamesAHostThatNeverAnswered(t *testing.T) {
	r := onFakeHosts(t, `exec sleep 1000`, "-timeout", "50ms", "-host", "slow", "true").run()
	assert.Equal(t, 124, r.status)
	assert.Contains(t, r.stderr, "no answer yet from slow")
}

func TestInterruptWaitsForNoHostThatHasYetToAnswer(t *testing.T) {
	j := onFakeHosts(t, `exec sleep 1000`, "-grace", "1h", "-host", "localhost,slow", "sh", "-c", `trap '' INT; echo up; exec sleep 1000`).start()
	j.await("up", 1)
	j.signal(syscall.SIGINT)
	assert.Equal(t, result{130, "up\n", "gorun: interrupted while starting\n  no answer yet from slow\n"}, dropLoginOutput(j.wait()))
}

// dropLoginOutput removes what a login has said so far, which depends on timing.
func dropLoginOutput(r result) result {
	r.stderr = regexp.MustCompile(`(?m)^    .*\n`).ReplaceAllString(r.stderr, "")
	return r
}

func TestProgramMissingEverywhereNamesTheHost(t *testing.T) {
	r := onFakeHosts(t, "", "-host", "a", "./nothing").run()
	assert.Equal(t, result{status: 127, stderr: "gorun: a: cannot run ./nothing: no such file\n"}, r)
}
