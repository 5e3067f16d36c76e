package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readFile(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// callsIn counts the events of a trace that have this name.
func callsIn(t *testing.T, path, name string) (count int) {
	var trace struct{ TraceEvents []struct{ Name, Ph string } }
	require.NoError(t, json.Unmarshal([]byte(readFile(t, path)), &trace))
	for _, event := range trace.TraceEvents {
		if event.Name == name && event.Ph == "X" {
			count++
		}
	}
	return count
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
