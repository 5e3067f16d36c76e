//go:build !portable

package main

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/cores"
)

const showBinding = `echo $GORUN_RANK $GORUN_LOCAL_RANK $(sed -n 's/^Cpus_allowed_list:\s*//p' /proc/self/status)`

// twoCores returns the first two that this process may use, as the kernel lists them.
func twoCores(t *testing.T) (first, second string) {
	parts := cores.Available().Topology().Split(cores.Core)
	if len(parts) < 2 {
		t.Skip("it needs two cores")
	}
	return cores.FormatList(parts[0].Numbers()), cores.FormatList(parts[1].Numbers())
}

func TestRanksAreBoundAsTheRankfileTheReportAndTheDryRunSay(t *testing.T) {
	first, second := twoCores(t)
	file := writeFile(t, "ranks", "rank 0=localhost slot=1\nrank 1=a slot=0\n")
	r := onFakeHosts(t, "", "-rankfile", file, "--report-bindings", "sh", "-c", showBinding).run()
	assert.Zero(t, r.status)
	assert.ElementsMatch(t, []string{"0 0 " + second, "1 0 " + first}, lines(r.stdout))
	assert.Regexp(t, fmt.Sprintf(`^gorun: rank 0 on localhost is bound to CPUs? %s .*core 1\)\ngorun: rank 1 on a is bound to CPUs? %s .*\n$`, second, first), r.stderr)

	r = gorun(t, "-rankfile", file, "-dry-run", "--report-bindings", "-rsh", "false", "x").run()
	assert.Regexp(t, fmt.Sprintf(`^rank 0 on localhost: x, bound to CPUs? %s .*\nrank 1 on a: x, bound to CPUs? %s `, second, first), r.stdout)
	assert.Contains(t, r.stderr, "takes every host to have this one's processors")
	assert.Equal(t, "rank 0 on a: x\n", gorun(t, "-dry-run", "-bind", "core", "-host", "a", "x").output())
}

func TestHostThatTheSurveyGivesNoRankIsLetGo(t *testing.T) {
	first, _ := twoCores(t)
	assert.Equal(t, "0 0 "+first+"\n", onFakeHosts(t, "", "-host", "a,b", "-np", "1", "--map-by", "core", "sh", "-c", showBinding).output())
}

func TestJobEndsCleanlyWhileItsHostsAreSurveyed(t *testing.T) {
	t.Parallel()
	r := onFakeHosts(t, "", "-host", "a", "--map-by", "slot:PE=9999", "-profile", writeFile(t, "profile", ""), "true").run()
	assert.Equal(t, 2, r.status)
	assert.Contains(t, r.stderr, "PE=9999: on a, ")

	r = onFakeHosts(t, `echo no entry >&2; exit 255`, "-survive", "-host", "localhost,shut", "-bind", "core", "true").run()
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.stderr, "cannot start the agent on shut")

	r = onFakeHosts(t, `exec sleep 1000`, "-timeout", "50ms", "-host", "slow", "-bind", "core", "true").run()
	assert.Equal(t, 124, r.status)
	assert.Contains(t, r.stderr, "no answer yet from slow")
}

func TestSignalEndsAJobWhoseHostsAreSurveyed(t *testing.T) {
	t.Parallel()
	begun := writeFile(t, "begun", "")
	j := onFakeHosts(t, "echo yes >"+begun+"; exec sleep 1000", "-host", "localhost,slow", "-bind", "core", "true").start()
	require.Eventually(t, func() bool { return readFile(t, begun) != "" }, time.Minute, time.Millisecond)
	require.NoError(t, j.Process.Signal(syscall.SIGTERM))
	r := j.wait()
	assert.Equal(t, 143, r.status)
	assert.Contains(t, r.stderr, "no answer yet from slow")
}
