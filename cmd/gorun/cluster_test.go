//go:build cluster

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

// enter reports whether the test is in the bed. Outside, it has it run there.
func enter(t *testing.T, bed testbed.Bed) bool {
	return bed.Enter(t, envBuilt+"="+filepath.Dir(gorunPath))
}

// ownHomes gives each host an empty home of its own, as /dev/shm already is.
func ownHomes(t *testing.T, hosts ...string) {
	for _, host := range hosts {
		command(t, "ssh", host, "mount -t tmpfs tmpfs /root").output()
	}
}

func assertFails(t *testing.T, j *job, status int, pattern string) {
	t.Helper()
	r := j.run()
	assert.Equal(t, status, r.status, r.stderr)
	assert.Regexp(t, "(?s)"+pattern, r.stderr)
}

const cutOff = `ip netns exec %s nft 'table inet fault { chain in { type filter hook input priority 0; iif eth0 drop; }; }'`

func TestClusterPromisesOfOneHostHoldOverSSH(t *testing.T) {
	if !enter(t, testbed.Hosts(3)) {
		return
	}
	keepsItsPromises(t, func(t *testing.T, args ...string) *job {
		return gorun(t, append([]string{"-host", "host3:2,root@host2:2"}, args...)...)
	})
	file := writeFile(t, "hosts", "host1 slots=2\r\n10.77.0.2:2\r\n")
	assert.ElementsMatch(t, []string{"[0] host1", "[1] host1", "[2] host2", "[3] host2"}, lines(gorun(t, "-f", file, "-tag-output", "hostname").output()))
	assert.ElementsMatch(t, placementOnTwoHosts, lines(gorun(t, "-f", file, rankPath, "placement").output()))
}

func TestClusterCopiesWhatAHostLacksOnceAndPrivately(t *testing.T) {
	if !enter(t, testbed.Hosts(3)) {
		return
	}
	ownHomes(t, "host2", "host3")
	const list = `ssh host2 'cd .cache && find gorun -printf "%m %y %f %i\n" | sort'`
	assert.Equal(t, "ok\n", gorun(t, "-host", "host2", rankPath, "ring", "8").output())
	assert.Empty(t, shell(t, "ssh host2 ls -A").output(), "the same files need no copy")

	shell(t, `cp $GORUN $RANK /dev/shm && ssh host3 'cp /bin/false /dev/shm/gorun && cp /bin/false /dev/shm/rank'`).output()
	const run = `cd /dev/shm && ./gorun -host host1,host2,host3 ./rank ring 8`
	assert.Equal(t, "ok\nok\nok\n", shell(t, run).output())
	copies := shell(t, list).output()
	assert.Regexp(t, `^(700 d \w+ \d+\n){3}700 f gorun \d+\n700 f rank \d+\n$`, copies)
	assert.Equal(t, "ok\nok\nok\n", shell(t, run).output())
	assert.Equal(t, copies, shell(t, list).output())

	for _, version := range []string{"one", "two"} {
		require.NoError(t, os.WriteFile("/dev/shm/it's $a script", []byte("#!/bin/sh\necho "+version), 0o755))
		assert.Equal(t, version+"\n", gorun(t, "-host", "host2", "/dev/shm/it's $a script").output())
	}

	shell(t, `ssh host2 'mount -t tmpfs -o ro tmpfs /root && mount -t tmpfs tmpfs /tmp'`).output()
	assert.Equal(t, "ok\nok\nok\n", shell(t, run).output(), "a home that cannot be written")
	shell(t, `ssh host2 'chown nobody /tmp/gorun-0'`).output()
	assertFails(t, shell(t, run), 1, "host2.*a folder of this user")
}

func TestClusterWrongArchitectureIsAClearError(t *testing.T) {
	other := "arm64"
	if runtime.GOARCH == other {
		other = "amd64"
	}
	foreign := filepath.Join(filepath.Dir(gorunPath), "foreign")
	if os.Getenv(envBuilt) == "" {
		source := writeFile(t, "main.go", "package main\nfunc main() {}\n")
		command(t, "env", "GOARCH="+other, "go", "build", "-o", foreign, source).output()
	}
	if !enter(t, testbed.Hosts(2)) {
		return
	}
	ownHomes(t, "host2")
	assertFails(t, gorun(t, "-host", "host2", foreign), 126, "host2: cannot run .* architecture linux/"+other)
	command(t, "ssh", "host2", "mount --bind", writeFile(t, "uname", "#!/bin/sh\necho Linux s390x\n"), "/bin/uname").output()
	assertFails(t, shell(t, `cp $GORUN /dev/shm && /dev/shm/gorun -host host2 true`), 1, "on host2: .*architecture is linux/s390x")
}

func TestClusterFailedLoginsShowTheWordsOfSSH(t *testing.T) {
	if !enter(t, testbed.Hosts(2)) {
		return
	}
	for flags, want := range map[string]string{
		"-host host1,host2,nowhere":      "on nowhere: ssh ended with exit status 255\n  ssh: Could not resolve hostname nowhere",
		"-host host1,nosuchuser@host2":   "on host2: .*Permission denied",
		"-host host2 -rsh 'ssh -p 2222'": "on host2: .*port 2222: Connection refused",
	} {
		assertFails(t, shell(t, "$GORUN "+flags+" sleep 1000"), 1, want)
	}
}

func TestClusterBannerDoesNoHarm(t *testing.T) {
	if !enter(t, testbed.Hosts(2)) {
		return
	}
	ownHomes(t, "host2")
	shell(t, `ssh host2 'mkdir .ssh && echo "echo Welcome; echo mail >&2; printf prompt" >.ssh/rc'`).output()
	require.Equal(t, "Welcome\nprompt", shell(t, "ssh host2 true").run().stdout)
	assert.Equal(t, "ok\nok\n", shell(t, `cp $GORUN /dev/shm && /dev/shm/gorun -host host1,host2 $RANK ring 8`).output())
}

func TestClusterGorunStartsItsAgentsWithSrun(t *testing.T) {
	if !enter(t, testbed.Slurm()) {
		return
	}
	// With no ssh, only srun can have done it.
	t.Setenv("PATH", filepath.Dir(writeFile(t, "ssh", "#!/bin/sh\nexit 99\n"))+":"+os.Getenv("PATH"))
	allocation := []string{"--quiet", "-N2", "--ntasks-per-node=2"}
	out := filepath.Join(t.TempDir(), "out")
	command(t, "sbatch", append(allocation, "-o", out, "--wrap", "$GORUN $RANK placement && $RANK ring 8")...).output()
	shell(t, `while [ -n "$(squeue --noheader)" ]; do sleep 0.1; done`).output()
	assert.ElementsMatch(t, append(placementOnTwoHosts, "ok"), lines(command(t, "cat", out).output()))

	held := shell(t, "exec salloc "+strings.Join(allocation, " ")+" sh -c 'env | grep ^SLURM; echo end; cat'")
	defer held.startHeld()()
	held.await("end\n", 1)
	for _, entry := range lines(held.stdout.String()) {
		if name, value, ok := strings.Cut(entry, "="); ok {
			t.Setenv(name, value)
		}
	}
	keepsItsPromises(t, gorun)

	t.Setenv("XDG_CACHE_HOME", "/dev/shm/cache")
	assert.Equal(t, "ok\nok\nok\nok\n", shell(t, `cp $GORUN $RANK /dev/shm && /dev/shm/gorun /dev/shm/rank ring 8`).output())
}

func TestClusterSrunStartsRanksThroughPMI(t *testing.T) {
	if !enter(t, testbed.Slurm()) {
		return
	}
	const srun = "srun --quiet -N2 --ntasks-per-node=2 "
	// One address that rank 0 offers leads each host back to itself.
	for _, host := range []string{"host1", "host2"} {
		command(t, "ssh", host, "ip link add docker0 up type bridge && ip address add 172.17.0.1/16 dev docker0").output()
	}
	assert.Equal(t, "ok\nok\nok\nok\n", shell(t, srun+"--mpi=pmi2 $RANK ring 100000").output())
	assert.ElementsMatch(t, placementOnTwoHosts, lines(shell(t, srun+"--mpi=pmi2 $RANK placement").output()))
	assertFails(t, shell(t, srun+"--mpi=pmi2 $RANK fail abort 7"), 7, "rank 3 aborted with status 7")
	assertFails(t, shell(t, srun+"--mpi=pmi2 $RANK fail exit 7"), 7, "because rank 3 died")
	assertFails(t, shell(t, "GORUN_IFACE=docker0 "+srun+"--mpi=pmi2 $RANK ring 8"), 137, "cannot reach rank 0.*172.17.0.1")

	assertFails(t, shell(t, srun+"$RANK ring 8"), 1, "srun without PMI.*--mpi=pmi2")
	assert.Equal(t, "ok\n", shell(t, "srun -n1 $RANK ring 8").output())
}

// Debian's packages mpich and openmpi-bin give their launchers these names.
const hydra, openMPI = "mpiexec.hydra", "mpirun.openmpi"

func TestClusterHydraStartsRanksThroughPMI(t *testing.T) {
	if testbed.Need(t, "mpich"); !enter(t, testbed.Hosts(2)) {
		return
	}
	assert.Equal(t, "ok\nok\nok\nok\n", shell(t, hydra+" -n 4 $RANK ring 100000").output())
	assert.Contains(t, shell(t, hydra+" -n 2 $RANK placement").output(), "rank=1 host=0 local=1 alone=true")
	assert.Contains(t, shell(t, "taskset -c 0 "+hydra+" -n 2 $RANK self").output(), "oversubscribed true")
	assert.Equal(t, 2, strings.Count(shell(t, hydra+" -n 2 $RANK twice").output(), "a rank joins once"))
	const twoHosts = hydra + " -iface eth0 -hosts host1:2,host2:2 -n 4 "
	assert.Equal(t, "ok\nok\nok\nok\n", shell(t, twoHosts+"$RANK ring 100000").output())
	assert.ElementsMatch(t, placementOnTwoHosts, lines(shell(t, twoHosts+"$RANK placement").output()))
	assertFails(t, shell(t, twoHosts+"$RANK fail abort 7"), 7, "rank 3 aborted with status 7")
	assert.NotZero(t, shell(t, twoHosts+"$RANK fail kill").run().status)
}

func TestClusterOpenMPIsLauncherGetsAdvice(t *testing.T) {
	if testbed.Need(t, "openmpi-bin"); !enter(t, testbed.Hosts(1)) {
		return
	}
	const mpirun = openMPI + " --allow-run-as-root --oversubscribe "
	assertFails(t, shell(t, mpirun+"-np 2 $RANK ring 8"), 1, "Open MPI's mpirun.*use gorun")
	assert.Equal(t, "ok\n", shell(t, mpirun+"-np 1 $RANK ring 8").run().stdout)
}

// A pod's name resolves only once it is ready, so here rank 0's appears last of all.
func TestClusterVariablesOfTheKubernetesManifestMakeAJob(t *testing.T) {
	if !enter(t, testbed.Hosts(4)) {
		return
	}
	manifest, err := os.ReadFile(filepath.Join(testbed.Root(), "deploy", "job.yaml"))
	require.NoError(t, err)
	var indexed struct {
		Metadata struct{ Name string }
		Spec     struct {
			Completions, Parallelism int
			Template                 struct {
				Spec struct {
					Subdomain  string
					Containers []struct {
						Env []struct{ Name, Value string }
					}
				}
			}
		}
	}
	documents := strings.Split(string(manifest), "\n---\n")
	require.NoError(t, yaml.Unmarshal([]byte(documents[len(documents)-1]), &indexed))
	require.Equal(t, indexed.Spec.Completions, indexed.Spec.Parallelism)
	pod := indexed.Spec.Template.Spec

	var jobs []*job
	for _, rank := range []int{2, 0, 3, 1} {
		line := []string{fmt.Sprint("host", rank+1), "env"}
		filled := map[string]string{"GORUN_RANK": fmt.Sprint(rank), "GORUN_KEY": "from-a-kubernetes-secret"}
		for _, v := range pod.Containers[0].Env {
			line = append(line, v.Name+"="+v.Value+filled[v.Name])
		}
		jobs = append(jobs, command(t, "ssh", append(line, rankPath, "alltoall")...).start())
	}
	shell(t, fmt.Sprintf(`until ss -ltn | grep -q '\*:7946'; do sleep 0.02; done; echo 10.77.0.1 %s-0.%s >>/etc/hosts`, indexed.Metadata.Name, pod.Subdomain)).output()
	for _, j := range jobs {
		r := j.wait()
		assert.Equal(t, result{stdout: "ok\n", stderr: r.stderr}, r)
	}
}

func TestClusterRankZeroListensWhereOthersCanReachIt(t *testing.T) {
	if !enter(t, testbed.Hosts(2)) {
		return
	}
	// On Debian a host knows its own name as 127.0.1.1.
	command(t, "mount", "--bind", writeFile(t, "hosts", "127.0.1.1 host1\n10.77.0.2 host2\n"), "/etc/hosts").output()
	shell(t, `for k in 1 2; do ip -n host$k address add fd77::$k/64 dev eth0 nodad; done`).output()
	for _, c := range []struct{ seed, iface, want string }{
		{"host1:7001", "", "*:7001"},
		{"host1:7002", "10.77.0.0/24", "10.77.0.1:7002"},
		{"[fd77::1]:7003", "fd77::/64", "[fd77::1]:7003"},
	} {
		first := seeded(t, c.seed, 0, 2, "env", "GORUN_IFACE="+c.iface, rankPath, "ring", "8").start()
		require.Eventually(t, func() bool { return strings.Contains(shell(t, "ss -ltn").output(), " "+c.want+" ") }, hangLimit, 10*time.Millisecond)
		second := command(t, "ssh", "host2", "env GORUN_RANK=1 GORUN_SIZE=2 'GORUN_KEY=a secret of the tests'",
			"'GORUN_SEED="+c.seed+"' GORUN_IFACE="+c.iface, rankPath, "ring 8")
		assert.Equal(t, "ok\n", second.output())
		assert.Equal(t, result{stdout: "ok\n"}, first.wait())
	}
}

func TestClusterRankZeroNoticesAVanishedHostWithNoLauncher(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(2)) {
		return
	}
	first := seeded(t, "host1:7946", 0, 2, rankPath, "wait")
	defer first.startHeld()()
	second := seeded(t, "host1:7946", 1, 2, "ip", "netns", "exec", "host2", rankPath, "wait").start()
	first.pids(1)
	second.pids(1)
	shell(t, fmt.Sprintf(cutOff, "host2")).output()
	assert.Contains(t, first.wait().stderr, "rank 1 died, was cut off")
	assert.Contains(t, second.wait().stderr, "lost its connection to rank 0")
}

// Busy ranks tell rank 0 of their outage, and data in flight stops the keep-alive probes.
func TestClusterBusyRanksNoticeAVanishedHostWithNoLauncher(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(2)) {
		return
	}
	g := &regrouping{folder: t.TempDir()}
	g.job = seeded(t, "host1:7946", 0, 2, rankPath, "regroup", g.folder).start()
	second := seeded(t, "host1:7946", 1, 2, "ip", "netns", "exec", "host2", rankPath, "regroup", g.folder).start()
	g.allow("first").await("first", 1)
	shell(t, fmt.Sprintf(cutOff, "host2")).output()
	g.allow("second")
	assert.Contains(t, g.wait().stderr, "rank 1 died, was cut off")
	assert.Contains(t, second.wait().stderr, "lost its connection to rank 0")
}

func TestCluster256RanksOnOneHostPassAnAlltoall(t *testing.T) {
	assert.Equal(t, strings.Repeat("ok\n", 256), gorun(t, "-np", "256", rankPath, "alltoall").output())
}
