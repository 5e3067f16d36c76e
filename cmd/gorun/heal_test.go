package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testsize"
)

// A healing is the files of a job that runs the scene heal.
type healing struct {
	t                  *testing.T
	orders, invitation string
}

func newHealing(t *testing.T) healing {
	t.Parallel()
	folder := t.TempDir()
	return healing{t, filepath.Join(folder, "orders"), filepath.Join(folder, "job")}
}

func (h healing) args(flags ...string) []string { return append(flags, rankPath, "heal", h.orders) }

func (h healing) order(text string) {
	require.NoError(h.t, os.WriteFile(h.orders, []byte(text), 0o600))
}

// open starts a job of two ranks, and returns once it runs.
func (h healing) open(flags ...string) *job {
	j := gorun(h.t, h.args(append(flags, "-np", "2", "-iface", "127.0.0.1", "-open", h.invitation)...)...).start()
	j.await(" of 2,", 2)
	h.awaitInvitation()
	return j
}

func (h healing) awaitInvitation() {
	require.Eventually(h.t, func() bool { _, err := os.Stat(h.invitation); return err == nil }, hangLimit, time.Millisecond)
}

func (h healing) join(flags ...string) *job {
	return gorun(h.t, h.args(append(flags, "-join", h.invitation)...)...)
}

// pidOf returns the last process to have shown itself under a world rank.
func (j *job) pidOf(rank int) int {
	found := regexp.MustCompile(fmt.Sprintf(`(\d+): rank %d=%[1]d `, rank)).FindAllStringSubmatch(j.stdout.String(), -1)
	require.NotEmpty(j.t, found, &j.stdout)
	pid, _ := strconv.Atoi(found[len(found)-1][1])
	return pid
}

func (j *job) kill(rank int) { require.NoError(j.t, syscall.Kill(j.pidOf(rank), syscall.SIGKILL)) }

func TestAKilledRankIsBackUnderItsNumberUntilNoReplacementIsLeft(t *testing.T) {
	h := newHealing(t)
	j := gorun(t, h.args("-np", "3", "-respawn", "2", "-tag-output")...).start()
	j.await("of 3, 3 here, newcomer false", 3)
	survivor := j.pidOf(1)
	for round := 2; round <= 3; round++ {
		j.kill(0)
		j.await("of 3, 3 here", 3*round)
	}
	assert.Len(t, regexp.MustCompile(`\[0\] \d+: rank 0=0 of 3, 3 here, newcomer true`).FindAllString(j.stdout.String(), -1), 2)
	j.kill(2)
	j.await("of 2,", 2)
	assert.Equal(t, survivor, j.pidOf(1))
	h.order("end")
	r := j.wait()
	assert.Zero(t, r.status)
	const killed, replaced = "gorun: rank 0 was killed by signal 9 (SIGKILL)", "gorun: replacing rank 0"
	assert.ElementsMatch(t, []string{killed, replaced, killed, replaced, "gorun: rank 2 was killed by signal 9 (SIGKILL)"}, lines(r.stderr))
}

func TestAReplacementThatDiesBeforeInitIsReplacedInTurn(t *testing.T) {
	h := newHealing(t)
	script := fmt.Sprintf(`rm %[1]s 2>/dev/null && exit 0; exec $RANK heal %[2]s`, h.invitation, h.orders)
	j := ranks(t, 2, script, "-respawn", "5").start()
	j.await("of 2,", 2)
	require.NoError(t, os.WriteFile(h.invitation, nil, 0o600))
	j.kill(1)
	j.await("of 2,", 4)
	h.order("end")
	r := j.wait()
	assert.Zero(t, r.status)
	assert.Contains(t, r.stderr, "rank 1 exited without calling Init")
	assert.Equal(t, 2, strings.Count(r.stderr, "replacing rank 1"))
}

func TestAProgramWithADeadRanksEnvironmentCannotTakeItsReplacementsPlace(t *testing.T) {
	h := newHealing(t)
	script := fmt.Sprintf(`saved=%[1]s.$GORUN_RANK
[ -e $saved ] && GORUN_CONTROL=$(cat $saved) $RANK heal %[2]s
echo $GORUN_CONTROL >$saved; exec $RANK heal %[2]s`, h.invitation, h.orders)
	j := ranks(t, 2, script, "-respawn", "5").start()
	j.await("of 2,", 2)
	j.kill(1)
	j.await("of 2,", 4)
	h.order("end")
	r := j.wait()
	assert.Zero(t, r.status)
	assert.Contains(t, r.stderr, "rank 1 has been replaced")
	assert.Equal(t, 1, strings.Count(r.stderr, "replacing rank 1"))
}

func TestAHostWithNoRankLeftTakesItsReplacementAndALostOnesGoToOthers(t *testing.T) {
	h := newHealing(t)
	agents := filepath.Join(filepath.Dir(h.orders), "agent")
	j := onFakeHosts(t, "", "-respawn", "5", "-host", "a,b", "-np", "1", "sh", "-c", `echo $PPID >"$0"; exec "$1" heal "$2"`, agents, rankPath, h.orders,
		":", "-np", "1", rankPath, "heal", h.orders).start()
	j.await("of 2, 1 here", 2)
	j.kill(0)
	j.await("of 2, 1 here", 4)
	said, err := os.ReadFile(agents)
	require.NoError(t, err)
	agent, err := strconv.Atoi(strings.TrimSpace(string(said)))
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(agent, syscall.SIGKILL))
	j.await("of 2, 2 here", 2)
	h.order("end")
	r := j.wait()
	assert.Zero(t, r.status)
	assert.Regexp(t, `(?s)a: replacing rank 0\n.*rank 0 died: lost the agent on a.*b: replacing rank 0\n`, r.stderr)
}

func TestJoinersTakeTheNextRanksAndTheJobsSettingsAndKeepTheirOutput(t *testing.T) {
	h := newHealing(t)
	profile := filepath.Join(t.TempDir(), "profile")
	j := h.open("-encrypt", "-profile", profile)
	info, err := os.Stat(h.invitation)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())

	first := h.join("-np", "2").start()
	first.await(`of 4, 4 here, newcomer true, encrypt "1"`, 2)
	second := h.join("-np", "1").start()
	second.await("rank 4=4 of 5", 1)
	h.order("end")
	for _, joiner := range []*job{first, second} {
		r := joiner.wait()
		assert.Equal(t, result{0, r.stdout, ""}, r)
	}
	r := j.wait()
	assert.Zero(t, r.status)
	assert.NotContains(t, r.stdout, "newcomer true")
	assert.Regexp(t, `^.*: waiting to join: ranks 2-3\n.*: admitted ranks 2-3\n.*: waiting to join: rank 4\n.*: admitted rank 4\n$`, r.stderr)
	assert.NoFileExists(t, h.invitation)
	report, err := os.ReadFile(profile)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)profile of 5 ranks.*\n *4 .*Grow`, string(report))
}

func TestAStallReportAndAFailureIncludeJoiners(t *testing.T) {
	h := newHealing(t)
	j := h.open("-stall", "200ms")
	joiner := h.join("-np", "1").start()
	joiner.await("of 3,", 1)
	h.order("hang")
	j.awaitError("stalled")
	assert.Regexp(t, `rank 2: Recv from rank 0`, j.stderr.String())
	j.kill(1)
	const cause = "rank 1 was killed by signal 9 (SIGKILL)\n"
	assert.Equal(t, 137, j.wait().status)
	r := joiner.wait()
	assert.Equal(t, result{137, r.stdout, "gorun: the job has ended: " + cause}, r)
}

func TestAJoinerIsReplacedWhereItRanOrElseByTheJob(t *testing.T) {
	h := newHealing(t)
	j := h.open("-respawn", "5")
	joiner := h.join("-np", "1").start()
	joiner.await("of 3,", 1)
	joiner.kill(2)
	joiner.await("of 3,", 2)
	joiner.signal(syscall.SIGKILL)
	j.await("rank 2=2 of 3", 1)
	h.order("end")
	assert.Zero(t, j.wait().status)
}

func TestJoinersThatFailOrAreRefusedLeaveTheJobAsItWas(t *testing.T) {
	h := newHealing(t)
	j := h.open()
	good, err := os.ReadFile(h.invitation)
	require.NoError(t, err)
	joinBy := func(text string, args ...string) result {
		return gorun(t, append([]string{"-join", writeFile(t, "copy", text), "-np", "2"}, args...)...).run()
	}
	for says, r := range map[string]result{
		"wrong key":                     joinBy(strings.Replace(string(good), `"key":"`, `"key":"x`, 1), "true"),
		"not as gorun -open writes it":  joinBy("localhost slots=2", "true"),
		"cannot run ./absent":           joinBy(string(good), "./absent"),
		"exited without calling Init":   joinBy("\ufeff "+string(good)+"\r\n", "true"),
		"rank 7 exited with status 3":   joinBy(string(good), "sh", "-c", `[ $GORUN_RANK = 7 ] && exit 3; exec $RANK heal`),
		"encrypted is the job's choice": joinBy(string(good), "-encrypt", "true"),
	} {
		assert.NotZero(t, r.status, says)
		assert.Contains(t, r.stderr, says)
	}
	h.order("end")
	r := j.wait()
	assert.Equal(t, result{0, r.stdout, ""}, r)
	assert.Len(t, lines(r.stdout), 2)

	assert.Contains(t, joinBy(string(good), "true").stderr, "the job has ended")
	assert.Contains(t, h.join("-np", "1").run().stderr, "no such file, so its job has ended")
}

func TestJoinersThatAreNeverAdmittedAreToldWhenTheJobEnds(t *testing.T) {
	h := newHealing(t)
	j := gorun(t, "-np", "1", "-iface", "127.0.0.1", "-open", h.invitation, "cat")
	release := j.startHeld()
	h.awaitInvitation()
	joiner := ranks(t, 2, "echo $$; exec $RANK heal", "-join", h.invitation).start()
	pids := joiner.pids(2)
	j.awaitError("waiting to join: ranks 1-2")
	release()
	assert.Zero(t, j.wait().status)
	r := joiner.wait()
	assert.Equal(t, result{1, r.stdout, "gorun: the job has ended, and never admitted these ranks\n"}, r)
	awaitState(t, pids, dead)
}

func TestJoinersEndWhenTheJobsGorunIsKilled(t *testing.T) {
	h := newHealing(t)
	j := h.open("-survive")
	joiner := h.join("-np", "1").start()
	joiner.await("of 3,", 1)
	j.signal(syscall.SIGKILL)
	r := joiner.wait()
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.stderr, "lost the job's gorun")
	assert.Empty(t, gorun(t, "-np", "1", "-iface", "127.0.0.1", "-open", h.invitation, "true").output(), "the file that is left is no obstacle")
}

func TestOpenOverwritesNoOtherFileAndJoinTakesNoFlagOfTheJobs(t *testing.T) {
	precious := writeFile(t, "results", "42")
	for says, args := range map[string][]string{
		"it holds something else":   {"-open", precious},
		"no such file or directory": {"-open", filepath.Join(t.TempDir(), "absent", "job")},
		"leave them out of -join":   {"-join", precious, "-respawn", "1"},
		"run gorun -join on each":   {"-join", precious, "-host", "a"},
		"0 or more":                 {"-respawn", "-1"},
	} {
		r := gorun(t, append(args, "-np", "1", "true")...).run()
		assert.Equal(t, 2, r.status, says)
		assert.Contains(t, r.stderr, says)
	}
}

func TestTheElasticExampleEndsWithTheSameBitsWhoeverDiesOrJoins(t *testing.T) {
	if !testsize.Full {
		t.Skip("it builds another program")
	}
	h := newHealing(t)
	elastic := filepath.Join(t.TempDir(), "elastic")
	command(t, "go", "build", "-buildvcs=false", "-ldflags=-w", "-tags="+buildTags, "-o", elastic, "../../examples/elastic").output()
	const steps = "500"
	_, want, _ := strings.Cut(gorun(t, "-np", "1", elastic, "-steps", steps).output(), ":")

	// The first ranks start once the joiners wait. The last rank and the joiners never die, so the model is never lost.
	gate := fmt.Sprintf(`until [ -e %s ]; do sleep 0.01; done; exec %s -steps %s`, h.orders, elastic, steps)
	j := gorun(t, "-iface", "127.0.0.1", "-respawn", "100000", "-open", h.invitation, "-np", "2", "sh", "-c", gate+" -crash 0.02",
		":", "-np", "1", "sh", "-c", gate).start()
	h.awaitInvitation()
	joiner := gorun(t, "-join", h.invitation, "-np", "2", elastic, "-steps", steps).start()
	j.awaitError("waiting to join")
	h.order("go")
	r := j.wait()
	require.Zero(t, r.status, r.stderr)
	assert.Contains(t, r.stderr, "replacing rank")
	assert.Contains(t, r.stdout, "on 5 ranks:"+want)
	assert.Zero(t, joiner.wait().status)
}
