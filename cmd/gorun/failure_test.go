package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFirstFailureEndsTheJobWithItsStatusAndOneLine(t *testing.T) {
	for _, c := range []struct {
		how    string
		status int
		says   string
	}{
		{"exit 7", 7, "exited with status 7"},
		{"exit 0", 1, "exited without calling Finalize"},
		{"kill", 137, "was killed by signal 9 (SIGKILL)"},
		{"error", 1, "failed: no input\nin two lines"},
		{"abort 7", 7, "aborted with status 7"},
		{"abort 0", 0, "aborted with status 0"},
		{"abort 256", 1, "aborted with status 256"},
		{"abort -1", 255, "aborted with status -1"},
	} {
		for _, transports := range []string{"shm,tcp", "tcp"} {
			r := gorun(t, append([]string{"-np", "4", "-transports", transports, rankPath, "fail"}, strings.Fields(c.how)...)...).run()
			assert.Equal(t, result{c.status, "last words\n", "gorun: rank 3 " + c.says + "\n"}, r, transports)
		}
	}
}

func TestPanicIsShownAndNothingHidesIt(t *testing.T) {
	r := gorun(t, "-np", "8", "-tag-output", rankPath, "fail", "panic").run()
	assert.Equal(t, 2, r.status)
	assert.Regexp(t, `^\[7\] panic: the matrix is singular.*\n(\[7\] .*\n)+gorun: rank 7 exited with status 2\n$`, r.stderr)
}

func TestLeavingBeforeInitWhileOthersWaitIsAFailure(t *testing.T) {
	for _, script := range []string{
		`[ $GORUN_RANK = 1 ] || { sleep 0.1; exec $RANK ring 8; }`,
		`[ $GORUN_RANK = 1 ] || exec $RANK ring 8; sleep 0.1`,
	} {
		assert.Equal(t, result{1, "", "gorun: rank 1 exited without calling Init, while other ranks wait for it\n"}, ranks(t, 3, script).run())
	}
}

func TestFailureAfterFinalizeCounts(t *testing.T) {
	r := ranks(t, 2, `$RANK ring 8 >/dev/null; exit $((GORUN_RANK * 5))`).run()
	assert.Equal(t, result{5, "", "gorun: rank 1 exited with status 5\n"}, r)
}

func TestWrapperCannotHideAFailure(t *testing.T) {
	t.Parallel()
	r := ranks(t, 2, `$RANK fail exit 7; sleep 1000`).run()
	assert.Equal(t, result{1, "last words\n", "gorun: rank 1 left the job without calling Finalize\n"}, r)
	r = ranks(t, 2, `$RANK fail exit 7; exit $?`).run()
	assert.Equal(t, result{7, "last words\n", "gorun: rank 1 exited with status 7\n"}, r)
}

func TestTimeoutSaysWhereEachRankStood(t *testing.T) {
	t.Parallel()
	r := gorun(t, "-np", "3", "-timeout", "0.2", "sleep", "1000").run()
	assert.Equal(t, result{124, "", "gorun: timed out after 200ms\n  ranks 0-2: has not called Init\n"}, r)
}
