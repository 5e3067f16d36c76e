package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testsize"
)

func TestLongLinesAreNeverTornOrLost(t *testing.T) {
	const script = `line=$(head -c 100000 /dev/zero | tr '\0' $GORUN_RANK)
		for i in 1 2 3 4 5 6 7 8 9 10; do echo $line; echo $line >&2; done`
	j := ranks(t, 4, script, "-tag-output")
	j.Stderr = j.Stdout
	got := map[string]int{}
	for _, line := range lines(j.output()) {
		got[line]++
	}
	assert.Len(t, got, 4)
	for rank := range 4 {
		assert.Equal(t, 20, got[fmt.Sprintf("[%d] ", rank)+strings.Repeat(fmt.Sprint(rank), 100_000)])
	}
}

func TestEachRanksLinesKeepTheirOrderAndFile(t *testing.T) {
	r := ranks(t, 3, `seq 50000; printf bye >&2`, "-tag-output").run()
	assert.ElementsMatch(t, []string{"[0] bye", "[1] bye", "[2] bye"}, lines(r.stderr))
	counts := map[string]int{}
	for _, line := range lines(r.stdout) {
		tag, number, _ := strings.Cut(line, " ")
		if counts[tag]++; number != fmt.Sprint(counts[tag]) {
			require.FailNow(t, "a line is out of place", line)
		}
	}
	assert.Equal(t, map[string]int{"[0]": 50000, "[1]": 50000, "[2]": 50000}, counts)
}

func TestPromptAndProgressBarShowWithoutANewline(t *testing.T) {
	for _, text := range []string{"Name? ", "10%\r20%\r"} {
		j := ranks(t, 1, `printf %s "$TEXT"; read name; echo done`, "-x", "TEXT="+text)
		release := j.startHeld()
		j.await(text, 1)
		release()
		assert.Equal(t, result{stdout: text + "done\n"}, j.wait())
	}
}

func TestRankZeroAloneGetsAllOfALargeInput(t *testing.T) {
	input := make([]byte, testsize.Pick(4, 50)<<20)
	rand.Read(input)
	j := ranks(t, 3, `sleep 0.2; exec cat`)
	var out bytes.Buffer
	out.Grow(len(input) + 1<<20)
	j.Stdin, j.Stdout = bytes.NewReader(input), &out
	j.output()
	same := bytes.Equal(input, out.Bytes())
	assert.True(t, same, "got %d bytes", out.Len())
}

func TestInputThatNobodyReadsStaysUnread(t *testing.T) {
	assert.Equal(t, "kept\n", shell(t, `echo kept | { $GORUN -np 2 true; cat; }`).output())
}

func TestPipelineEndsWhenItsReaderDoes(t *testing.T) {
	r := shell(t, `{ $GORUN -np 2 yes; echo $? >&2; } | head -n 1`).run()
	assert.Equal(t, result{0, "y\n", "141\n"}, r)
}

func TestOutputThatCannotBeWrittenFailsTheJob(t *testing.T) {
	r := shell(t, `$GORUN -np 1 echo lost 1</dev/null`).run()
	assert.Equal(t, 1, r.status)
	assert.Contains(t, r.stderr, "cannot write the job's output")
}

func TestFailureAndTimeoutGetPastAReaderThatTakesNothing(t *testing.T) {
	t.Parallel()
	unread, full, err := os.Pipe()
	require.NoError(t, err)
	defer unread.Close()
	defer full.Close()
	j := ranks(t, 1, `head -c 150000 /dev/zero; exit 7`)
	j.Stdout = full
	j.start()
	require.Eventually(t, func() bool { return j.stderr.String() == "gorun: rank 0 exited with status 7\n" }, hangLimit, hangLimit/1e4)

	j = gorun(t, "-np", "1", "-timeout", "100ms", "yes")
	j.Stdout = full
	assert.Equal(t, 124, j.run().status)
}

func TestWrappersFilterGetsToFinish(t *testing.T) {
	r := ranks(t, 2, `$RANK fail abort 7 | cat`).run()
	assert.Equal(t, result{7, "last words\n", "gorun: rank 1 aborted with status 7\n"}, r)
}

// onTerminal starts a job in the foreground of a new terminal, and returns the keyboard.
func (j *job) onTerminal() io.Writer {
	keyboard, terminal, err := pty.Open()
	require.NoError(j.t, err)
	defer terminal.Close()
	j.Stdin, j.Stdout, j.Stderr = terminal, terminal, terminal
	j.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	j.t.Cleanup(func() { _ = keyboard.Close() })
	j.start()
	go io.Copy(&j.stdout, keyboard) //nolint:errcheck // it ends with an error when the terminal closes
	return keyboard
}

func TestRankZeroReadsATerminal(t *testing.T) {
	j := ranks(t, 2, `if [ -t 0 ]; then printf 'Name? '; read name; echo "hello $name from $GORUN_RANK"; fi`)
	keyboard := j.onTerminal()
	j.await("Name? ", 1)
	fmt.Fprintln(keyboard, "Ada")
	j.await("hello Ada from 0", 1)
	assert.Zero(t, j.wait().status)
}

func TestBackgroundJobLeavesTheTerminalToTheShell(t *testing.T) {
	j := shell(t, `set -m; $GORUN -np 1 sh -c 'echo started; read word; echo "job got $word"' &
		read word; echo "shell got $word"; fg >/dev/null`)
	keyboard := j.onTerminal()
	j.await("started", 1)
	fmt.Fprintln(keyboard, "one")
	j.await("shell got one", 1)
	fmt.Fprintln(keyboard, "two")
	j.await("job got two", 1)
	assert.Zero(t, j.wait().status)
}

func TestOutputWaitsForAReaderThoughAnotherProcessMadeItNonBlocking(t *testing.T) {
	var pipe [2]int
	require.NoError(t, syscall.Pipe(pipe[:]))
	from, to := os.NewFile(uintptr(pipe[0]), "from"), os.NewFile(uintptr(pipe[1]), "to")
	defer from.Close()
	j := ranks(t, 1, `echo up >&2; read line; head -c 1000000 /dev/zero`)
	j.Stdout = to
	release := j.startHeld()
	j.awaitError("up")
	require.NoError(t, syscall.SetNonblock(pipe[1], true))
	require.NoError(t, to.Close())
	release()
	n, err := io.CopyN(io.Discard, from, 1_000_000)
	require.NoError(t, err, "after %d bytes: %s", n, &j.stderr)
	assert.Equal(t, result{stderr: "up\n"}, j.wait())
}
