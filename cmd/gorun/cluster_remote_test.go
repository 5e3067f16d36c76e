//go:build cluster

package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

func TestClusterRanksSeeTheGPUsThatSrunWouldGiveThem(t *testing.T) {
	if !enter(t, testbed.Slurm()) {
		return
	}
	// Each rank compares its variables with the controller's record of its node.
	t.Setenv("CHECK", writeFile(t, "check", `#!/bin/sh
		want=$(scontrol -d show job $SLURM_JOB_ID | grep -E " Nodes=(host\[1-2\]|$(hostname)) " | sed 's/.*IDX://; s/)//')
		want=$(seq -s, ${want%-*} ${want#*-})
		if n=$SLURM_GPUS_PER_TASK; [ -n "$n" ]; then want=$(echo $want | cut -d, -f$((GORUN_LOCAL_RANK*n+1))-$((GORUN_LOCAL_RANK*n+n))); fi
		got="$CUDA_VISIBLE_DEVICES $ROCR_VISIBLE_DEVICES $GPU_DEVICE_ORDINAL $ZE_AFFINITY_MASK"
		[ "$got" = "$want $want $want $want" ] || echo "$(hostname) has $want, and its rank sees $got"
		echo $(hostname) $SLURM_GPUS_PER_TASK`))
	for request, want := range map[string]string{
		"--gpus=8 -n2":                                          "host1,host2",
		"--gpus=5 -n2 --gpu-bind=single:1":                      "host1,host2",
		"--gpus-per-task=1 -n5":                                 "host1 1,host1 1,host1 1,host1 1,host2 1",
		"--gpus-per-task=2 -n4":                                 "host1 2,host1 2,host2 2,host2 2",
		"--gpus-per-task=2 -n2 --cpus-per-gpu=2":                "host1 2,host2 2",
		"--ntasks-per-gpu=2 -n4":                                "host1,host1,host2,host2",
		"--gpus-per-node=3 --ntasks-per-node=1 --mem-per-gpu=0": "host1,host2",
		"--gpus-per-socket=2 --sockets-per-node=1 -n2":          "host1,host2",
		"--gres=gpu:2 -n2":                                      "host1,host2",
	} {
		t.Run(request, func(t *testing.T) {
			t.Setenv("OUT", writeFile(t, "out", ""))
			shell(t, `sbatch --quiet -N2 -o $OUT `+request+` --wrap '$GORUN $CHECK' && while [ -n "$(squeue --noheader)" ]; do sleep 0.1; done`).output()
			assert.ElementsMatch(t, strings.Split(want, ","), lines(shell(t, "cat $OUT").output()))
		})
	}
	assert.ElementsMatch(t, []string{"host1", "host2"}, lines(shell(t, "salloc --quiet -N2 -n2 --gpus=5 $GORUN $CHECK").output()))
	assertFails(t, shell(t, "salloc --quiet -N2 --gpus=2 env SLURM_JOB_ID=999 $GORUN true"), 1, "cannot learn from scontrol .*Invalid job id")
}

func TestClusterSixteenHostsStartThroughOneJumpHost(t *testing.T) {
	if !enter(t, testbed.Hosts(17)) {
		return
	}
	// jump starts an sshd on a port of host1, and returns a remote shell that goes through it.
	// It needs a file of its own, since the file's MaxStartups wins over -o.
	jump := func(port int, maxStartups string) string {
		shell(t, fmt.Sprintf(`sed 's/^MaxStartups.*/MaxStartups %[2]s/' /etc/ssh/sshd_config >/run/%[1]d.conf
			/usr/sbin/sshd -p %[1]d -f /run/%[1]d.conf -o PidFile=/run/%[1]d.pid -E /run/%[1]d.log
			until [ -s /run/%[1]d.pid ]; do sleep 0.01; done`, port, maxStartups)).output()
		return fmt.Sprint("ssh -J host1:", port)
	}
	logged := func(port int, text string) int {
		log, err := os.ReadFile(fmt.Sprintf("/run/%d.log", port))
		require.NoError(t, err)
		return strings.Count(string(log), text)
	}
	var names []string
	for k := 2; k <= 17; k++ {
		names = append(names, fmt.Sprint("host", k))
	}
	byDefault := jump(23, "10:30:100")
	assert.ElementsMatch(t, names, lines(gorun(t, "-rsh", byDefault, "-host", "host[2-17]", "hostname").output()))
	assert.Equal(t, 16, logged(23, "Accepted publickey"))

	assertFails(t, gorun(t, "-rsh", byDefault, "-host", "nowhere", "true"), 1, "on nowhere: ssh ended")
	assertFails(t, gorun(t, "-rsh", byDefault, "-host", "nosuchuser@host2", "true"), 1, "on host2: ssh ended.*Permission denied")
	assert.Equal(t, 18, logged(23, "Accepted publickey"), "neither is tried again")

	// One silent connection fills this sshd, until it has dropped a login.
	full := jump(24, "1:100:1")
	silent := command(t, "bash", "-c", `exec 3<>/dev/tcp/host1/24; head -n1 <&3; until grep -q "past MaxStartups" /run/24.log; do sleep 0.01; done`).start()
	silent.await("SSH-2.0", 1)
	assert.ElementsMatch(t, names[:2], lines(gorun(t, "-rsh", full, "-host", "host[2-3]", "hostname").output()))
	assert.Zero(t, silent.wait().status)
}

func TestClusterHostThatVanishesBeforeItsRanksStartIsLost(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(3)) {
		return
	}
	// This remote shell has no keep-alive. It logs in to host3 once host2 has answered its survey and has been cut off.
	rsh := writeFile(t, "rsh", `#!/bin/sh
		if [ $1 = host2 ]; then ssh "$@" | tee /run/said; exit; fi
		until grep -qs Topology /run/said; do sleep 0.01; done
		ip netns exec host2 nft 'table inet fault { chain out { type filter hook output priority 0; oif eth0 drop; }; }'
		exec ssh "$@"`)
	assertFails(t, gorun(t, "-rsh", rsh, "-host-timeout", "2s", "-host", "host2,host3", "true"), 1, "lost the agent on host2: the host has not answered for 2s")
}

func TestClusterTimeoutSparesAJobWhoseRanksHaveEnded(t *testing.T) {
	if t.Parallel(); !enter(t, testbed.Hosts(1)) {
		return
	}
	assertFails(t, gorun(t, "-timeout", "2900ms", "-np", "1", "sh", "-c", "sleep 1000 &"), 0, `^gorun: killed what the ranks left running: sleep [^\n]*\n$`)
}

func TestClusterRanksOverSSHTakeAfterGorun(t *testing.T) {
	if !enter(t, testbed.Hosts(2)) {
		return
	}
	out := lines(shell(t, `umask 027; ulimit -S -n 333; ulimit -S -s 4000; ulimit -S -c 77; ulimit -S -f 99999
		$GORUN -host host1,host2 sh -c 'echo $(umask; ulimit -n; ulimit -s; ulimit -c; ulimit -f)'`).output())
	assert.Equal(t, []string{"0027 333 4000 77 99999", "0027 333 4000 77 99999"}, out)
	assert.Equal(t, shell(t, "ssh host2 ulimit -l").output(), shell(t, `ulimit -l 16; $GORUN -host host2 sh -c 'ulimit -l'`).output())

	const elsewhere = "mkdir -p /dev/shm/work && cd /dev/shm/work && $GORUN -host host2:2 "
	assert.Equal(t, result{0, "/root\n/root\n", `gorun: host2: cannot enter the working directory "/dev/shm/work" (no such file or directory), ` +
		"so its ranks start from /root; choose another with -wdir\n"}, shell(t, elsewhere+"pwd").run())
	assert.Equal(t, "/etc\n/etc\n", shell(t, elsewhere+"-wdir /etc pwd").output())
}

func TestClusterCopiesGoToTmpIfTheHomeCannotHoldOrRunThem(t *testing.T) {
	if !enter(t, testbed.Hosts(2)) {
		return
	}
	shell(t, `cp $GORUN /dev/shm && { echo '#!/bin/sh'; echo 'echo $0; exit'; seq 200000; } >/dev/shm/prog && chmod +x /dev/shm/prog`).output()
	const run = "cd / && /dev/shm/gorun -host host2 /dev/shm/prog"
	for _, options := range []string{"size=64k", "noexec"} {
		shell(t, "ssh host2 'mount -t tmpfs -o "+options+" tmpfs /root && mount -t tmpfs tmpfs /tmp'").output()
		assert.Regexp(t, "^/tmp/gorun-0/", shell(t, run).output(), options)
		assert.Equal(t, "700\n", shell(t, "ssh host2 'find /root -type f; stat -c %a /tmp/gorun-0'").output(), options)
	}
	shell(t, "ssh host2 'mount -t tmpfs tmpfs /root && mount -t tmpfs tmpfs /tmp'").output()
	assert.Regexp(t, "^/root/", shell(t, run).output())
	shell(t, "ssh host2 mount -o remount,noexec /root").output()
	assert.Regexp(t, "^/tmp/gorun-0/", shell(t, run).output(), "copies that can no longer be run")

	shell(t, "ssh host2 mount -t tmpfs -o size=64k tmpfs /tmp").output()
	assertFails(t, shell(t, run), 1, "No space left.*cannot copy gorun")
}
