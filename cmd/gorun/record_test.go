package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/perfetto"
	"github.com/gorun-mpi/gorun/internal/testsize"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func viewOf(t *testing.T, path string) perfetto.View {
	view, err := perfetto.Load([]byte(readFile(t, path)))
	require.NoError(t, err)
	return view
}

// callsIn counts the slices of a trace that have this name.
func callsIn(t *testing.T, path, name string) int { return len(viewOf(t, path).Named(name)) }

func TestProfileCountsAWaitOnlyWhileNoGoroutineComputes(t *testing.T) {
	t.Parallel()
	profile := writeFile(t, "profile", "")
	gorun(t, "-np", "3", "-profile", profile, rankPath, "overlap").output()
	text := readFile(t, profile)
	times := func(rank int) (computing, waiting time.Duration) {
		row := regexp.MustCompile(fmt.Sprintf(`(?m)^%d +\S+ +(\S+) +(\S+) +\S+%%`, rank)).FindStringSubmatch(text)
		require.NotNil(t, row, text)
		computing, err := time.ParseDuration(row[1])
		require.NoError(t, err)
		waiting, err = time.ParseDuration(row[2])
		require.NoError(t, err)
		return computing, waiting
	}
	computing, _ := times(0)
	assert.Greater(t, computing, 300*time.Millisecond, text)
	assert.Regexp(t, `Calls were also under way for \S+ on ranks? 0`, text)
	computing, waiting := times(1)
	assert.Greater(t, waiting, computing, text)
}

func TestProfileCountsEachCallOnce(t *testing.T) {
	t.Parallel()
	profile := writeFile(t, "profile", "")
	gorun(t, "-np", "2", "-profile", profile, rankPath, "compound").output()
	text := readFile(t, profile)
	for call := range strings.FieldsSeq(`BcastValue GatherValue AllgatherValue ScatterValue SendrecvBlock AllreduceHalf Dup Split SplitHost Agree Shrink
		Cart Sub NewWindow Window.Lock Window.Put Window.Unlock Window.Fence Window.Free`) {
		assert.Regexp(t, `(?m)^`+call+` +rank/recorded.go:\d+ +\S+ +\S+% +2 `, text)
	}
	assert.Equal(t, 19, strings.Count(text, "recorded.go"), text)
}

func TestTraceShowsEveryMessageAndTheLifeOfEveryRequest(t *testing.T) {
	t.Parallel()
	for _, hosts := range []string{"a:2", "a,b"} {
		trace := writeFile(t, "trace", "")
		onFakeHosts(t, "", "-host", hosts, "-trace", trace, rankPath, "pingpong").output()
		view, arrows := viewOf(t, trace), map[string]int{}
		for _, f := range view.Flows {
			arrows[f.From.Root().Name+" to "+f.To.Root().Name]++
			assert.NotEqual(t, f.From.Process, f.To.Process)
			assert.LessOrEqual(t, f.From.End, f.To.Start)
		}
		assert.Equal(t, map[string]int{"Send to Recv": 200, "Isend to WaitAll": 2, "Ssend to Irecv request": 2}, arrows)

		lives := map[string]int{} // of those that were kept over the pause
		for _, flight := range view.Named("in flight") {
			if life := flight.Root(); life.End-life.Start >= 50*time.Millisecond && slices.ContainsFunc(view.Named("WaitAll"), func(wait *perfetto.Slice) bool {
				return wait.Process == life.Process && (wait.End-life.End).Abs() <= 2
			}) {
				lives[life.Name]++
				assert.True(t, life.Name == "Ibarrier request" || life.End-flight.End >= 49*time.Millisecond, "%s was done before the pause", life.Name)
			}
		}
		assert.Equal(t, map[string]int{"Irecv request": 2, "Isend request": 2, "Ibarrier request": 2}, lives)
	}
}

func TestCancelledSendsDoNotTakeTheArrowOfALaterOne(t *testing.T) {
	t.Parallel()
	trace := writeFile(t, "trace", "")
	gorun(t, "-np", "2", "-trace", trace, rankPath, "cancelled").output()
	flows := viewOf(t, trace).Flows
	require.Len(t, flows, 1)
	assert.Equal(t, "Ssend", flows[0].From.Root().Name)
}

func TestProfileAndTraceWorkTogetherAcrossHosts(t *testing.T) {
	page, trace := filepath.Join(t.TempDir(), "p.html"), writeFile(t, "t.json", "an older trace")
	onFakeHosts(t, "", "-host", "a,b:2", "-profile", page, "-trace", trace, rankPath, "ring", "1000").output()
	assert.Regexp(t, `(?si)^<!doctype html>.*Sendrecv`, readFile(t, page))
	assert.Equal(t, 3, callsIn(t, trace, "Sendrecv"))
	assert.Equal(t, 3, callsIn(t, trace, "Barrier"))
}

func TestProfileCanShareTheJobsOutput(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	shell(t, "$GORUN -np 2 -profile /dev/stdout $RANK ring 8 >"+out).output()
	assert.Contains(t, readFile(t, out), "ok\n")
	assert.Contains(t, readFile(t, out), "Sendrecv")
}

func TestFailedOrInterruptedJobStillLeavesATrace(t *testing.T) {
	trace := filepath.Join(t.TempDir(), "t.json")
	for how, ranks := range map[string]int{"kill": 2, "error": 3} {
		assert.NotZero(t, gorun(t, "-np", "3", "-trace", trace, rankPath, "fail", how).run().status)
		assert.Equal(t, ranks, callsIn(t, trace, "Sendrecv"), how)
	}
	j := gorun(t, "-np", "2", "-trace", trace, rankPath, "deadlock").start()
	j.pids(2)
	j.signal(syscall.SIGINT)
	assert.Equal(t, 130, j.wait().status)
	assert.Equal(t, 2, callsIn(t, trace, "Send"))
}

func TestFullTraceSaysSo(t *testing.T) {
	if !testsize.Full {
		t.Skip("filling a trace is slow under the race detector; the tag heavy runs this")
	}
	t.Parallel()
	// Each of 32 ranks may keep 65,536 calls.
	r := ranks(t, 32, `exec $RANK chatter $((GORUN_RANK ? 0 : 66000))`, "-trace", os.DevNull).run()
	assert.Zero(t, r.status)
	assert.Regexp(t, `gorun: the trace is full: .* 46\d later events were dropped\n`, r.stderr)
}

func TestUnwritableFileIsRefusedBeforeTheJobRuns(t *testing.T) {
	folder := t.TempDir()
	for says, flags := range map[string][]string{
		"-profile: cannot write .*: no such file": {"-profile", folder + "/missing/p"},
		"-trace: cannot write .*: is a directory": {"-trace", folder},
		"give each its own file":                  {"-profile", folder + "/p", "-trace", folder + "/./p"},
		"want a file's name":                      {"-profile"},
	} {
		r := ranks(t, 1, "echo ran", flags...).run()
		assert.Equal(t, result{2, "", r.stderr}, r)
		assert.Regexp(t, says, r.stderr)
	}
}

func TestJobThatFailsToStartLeavesTheFilesAlone(t *testing.T) {
	old, absent := writeFile(t, "p", "precious"), filepath.Join(t.TempDir(), "t")
	r := gorun(t, "-np", "1", "-profile", old, "-trace", absent, "./no-such-program").run()
	assert.Equal(t, 127, r.status)
	assert.Contains(t, r.stderr, "is not written")
	assert.Equal(t, "precious", readFile(t, old))
	assert.NoFileExists(t, absent)
}

func TestProfileNamesTheCallsAmongNeighbours(t *testing.T) {
	t.Parallel()
	profile := writeFile(t, "profile", "")
	gorun(t, "-np", "2", "-profile", profile, rankPath, "neighbours").output()
	for call := range strings.FieldsSeq("Exchange Subset Graph NeighborAlltoallv") {
		assert.Regexp(t, `(?m)^`+call+` +rank/recorded.go:\d+ +\S+ +\S+% +2 `, readFile(t, profile))
	}
}

func TestProfileCountsASaveAndALoadOnce(t *testing.T) {
	t.Parallel()
	profile := writeFile(t, "profile", "")
	gorun(t, "-np", "2", "-profile", profile, "env", "ARRAY="+profile+".npy", rankPath, "file").output()
	for _, call := range []string{"SaveArray", "LoadArray"} {
		assert.Regexp(t, `(?m)^`+call+` +rank/recorded.go:\d+ +\S+ +\S+% +2 `, readFile(t, profile))
	}
}
