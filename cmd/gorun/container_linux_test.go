//go:build !portable

package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/cores"
)

// need skips a test if this machine cannot run script.
func need(t *testing.T, script string) {
	t.Helper()
	if said, err := exec.Command("sh", "-c", script).CombinedOutput(); err != nil {
		t.Skipf("this machine cannot run %q: %v: %s", script, err, said)
	}
}

func TestJobRunsInATightContainer(t *testing.T) {
	t.Parallel()
	// Only loopback, 1 MB of /dev/shm, a read-only /tmp, and then a user with no capabilities.
	const container = `unshare -Urmn sh -ec 'ip link set lo up
		mount -t tmpfs -o size=1m none /dev/shm
		mount --rbind /tmp /tmp; mount -o remount,bind,ro /tmp
		exec unshare --map-user=1000 --map-group=1000 "$@"' sh `
	need(t, container+"true")
	// Sibling user namespaces may not ptrace each other, nor open each other's descriptors.
	for _, wrapper := range []string{"", "unshare -Ur"} {
		for _, transport := range []string{"shm", "tcp"} {
			out := shell(t, container+`$GORUN -np 4 -transports `+transport+` `+wrapper+` $RANK ring 4000000`).output()
			assert.Equal(t, strings.Repeat("ok\n", 4), out)
		}
	}
}

func TestSharedMemoryJobNeedsNoNetworkAtAll(t *testing.T) {
	need(t, "unshare -Urn true")
	assert.Equal(t, "ok\nok\n", shell(t, `unshare -Urn $GORUN -np 2 $RANK ring 8`).output())
}

func TestGorunCanBeAContainersFirstProcess(t *testing.T) {
	need(t, "unshare -Urpf --mount-proc true")
	assert.Equal(t, "ok\nok\n", shell(t, `unshare -Urpf --mount-proc $GORUN -np 2 $RANK ring 8`).output())
}

func TestWrapperMayCloseDescriptorsAndChangeSession(t *testing.T) {
	need(t, "python3 -c pass")
	const wrapper = `import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], close_fds=True, start_new_session=True))`
	assert.Equal(t, "ok\nok\n", gorun(t, "-np", "2", "python3", "-c", wrapper, rankPath, "ring", "8").output())
}

func TestDaemonDiesWhicheverOfGorunAndItsAgentIsKilled(t *testing.T) {
	need(t, "setsid true")
	for _, victim := range []string{"gorun", "agent"} {
		j := ranks(t, 1, `echo $PPID $$; (setsid sh -c 'sleep 1000 & echo $$ $!; wait' &); exec sleep 1000`).start()
		pids := j.pids(2)
		require.NoError(t, syscall.Kill(map[string]int{"gorun": j.Process.Pid, "agent": pids[0]}[victim], syscall.SIGKILL))
		j.wait()
		awaitState(t, pids, dead)
	}
}

// listeners returns the local addresses in a /proc/net table that pids hold in the given state.
func listeners(t *testing.T, table, state string, pids []int) (addresses []string) {
	held := map[string]bool{}
	for _, pid := range pids {
		descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
		for _, descriptor := range descriptors {
			target, _ := os.Readlink(descriptor)
			held[target] = true
		}
	}
	text, err := os.ReadFile("/proc/net/" + table)
	if !os.IsNotExist(err) {
		require.NoError(t, err)
	}
	for line := range strings.Lines(string(text)) {
		if f := strings.Fields(line); f[3] == state && held["socket:["+f[9]+"]"] {
			addresses = append(addresses, f[1])
		}
	}
	return addresses
}

func TestOneHostJobListensOnLoopbackAlone(t *testing.T) {
	j := ranks(t, 2, `echo $PPID; exec $RANK wait`, "-transports", "tcp")
	release := j.startHeld()
	pids := append(j.pids(4), j.Process.Pid)
	var all []string
	for table, state := range map[string]string{"tcp": "0A", "tcp6": "0A", "udp": "07", "udp6": "07"} {
		all = append(all, listeners(t, table, state, pids)...)
	}
	assert.NotEmpty(t, all)
	for _, address := range all {
		assert.Regexp(t, `^(0100007F|0{24}01000000):`, address)
	}
	release()
	assert.Zero(t, j.wait().status)
}

func TestCallersWithoutTheKeyDisturbNothing(t *testing.T) {
	j := shell(t, `ulimit -n 64; exec $GORUN -np 2 sh -c '[ $GORUN_RANK = 1 ] && echo $GORUN_CONTROL; read go; exec $RANK ring 8'`)
	release := j.startHeld()
	j.await("\n", 1)
	for i := range 100 { // more than the agent has descriptors
		conn, err := net.Dial("unix", lines(j.stdout.String())[0])
		require.NoError(t, err)
		defer conn.Close()
		_, _ = conn.Write([]byte(strings.Repeat("\xff", i))) // the agent may already have hung up
	}
	release()
	r := j.wait()
	assert.Equal(t, result{stdout: r.stdout}, r)
	assert.Equal(t, 2, strings.Count(r.stdout, "ok\n"))
}

func TestRanksArePinnedOnlyWhenAsked(t *testing.T) {
	const show = `grep Cpus_allowed_list /proc/self/status`
	free := shell(t, show).output()
	assert.Equal(t, free+free, ranks(t, 2, show).output())

	n := runtime.NumCPU()
	bound := map[string]int{}
	for _, line := range lines(ranks(t, 2*n, show, "-bind", "core").output()) {
		assert.Regexp(t, `:\s+\d+$`, line)
		bound[line]++
	}
	assert.Len(t, bound, n)
}

func TestRanksLearnTheirShareOfTheCores(t *testing.T) {
	budget := cores.Available()
	n := len(budget.CPUs)
	if budget.Throttles(n) {
		t.Skip("this test itself runs under a CPU quota")
	}
	first := func(flags ...string) string { return lines(gorun(t, append(flags, rankPath, "self")...).output())[0] }
	assert.Equal(t, fmt.Sprint("dedicated true [] ", max(2, n)), first("-np", "1"))
	assert.Equal(t, "dedicated true [] 2", first("-np", fmt.Sprint(n), "-bind", "core"))
	assert.Equal(t, "oversubscribed true [] 2", first("-np", fmt.Sprint(n+1)))
}

func TestJobRunsWithinACPUQuota(t *testing.T) {
	// Half a core, in whichever version of cgroups the machine has. Only gorun's
	// view of the files is replaced, so that no privilege is needed.
	const quota = `unshare -Urm sh -ec 'for mount in $(grep " - cgroup" /proc/self/mountinfo | cut -d" " -f5); do
			mount -t tmpfs none $mount; echo 50000 100000 >$mount/cpu.max
			echo 50000 >$mount/cpu.cfs_quota_us; echo 100000 >$mount/cpu.cfs_period_us
		done; exec "$@"' sh `
	need(t, quota+`grep -q " - cgroup" /proc/self/mountinfo`)
	assert.Equal(t, strings.Repeat("throttled true [] 2\n", 2), shell(t, quota+`$GORUN -np 2 $RANK self`).output())
	assert.Equal(t, "ok\nok\n", shell(t, quota+`$GORUN -np 2 $RANK ring 4000000`).output())
}

func TestRanksInheritNoneOfGorunsDescriptorsButPMIs(t *testing.T) {
	const list = `ls /proc/self/fd | grep -vx "$PMI_FD"`
	own := lines(shell(t, list).output())
	assert.ElementsMatch(t, append(own, own...), lines(ranks(t, 2, list).output()))
}

func TestAgentLetsGoOfTheHostsMemoryThoughRanksGoOnAfterFinalize(t *testing.T) {
	t.Parallel()
	const script = `held() { ls -l /proc/$PPID/fd 2>/dev/null | grep -q gorun-host; }
		held && "$RANK" ring 8 || exit 1
		for try in $(seq 300); do held || exit 0; sleep 0.1; done
		exit 2`
	assert.Equal(t, "ok\nok\n", ranks(t, 2, script).output())
}
