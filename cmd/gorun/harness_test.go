package main

import (
	"bytes"
	goflag "flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	_ "github.com/gorun-mpi/gorun/mpi" // testdata/rank uses it, so a change must rerun these tests
)

// hangLimit only keeps a broken build from hanging. Nothing is meant to take this long.
const hangLimit = time.Minute

// The binaries under test.
var gorunPath, rankPath string

// buildTags are those of this test, and so of the binaries.
var buildTags string

// envBuilt hands the binaries' folder to this test when it runs again in a test bed.
const envBuilt = "TEST_BINARIES"

func TestMain(m *testing.M) {
	// The parallel tests mostly wait for timeouts. The command line can override this.
	_ = goflag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0)))
	if goflag.Parse(); testing.Short() {
		fmt.Println("skipped: these tests start gorun, which cannot be done under qemu-user")
		return
	}
	if folder := os.Getenv(envBuilt); folder != "" {
		gorunPath, rankPath = filepath.Join(folder, "gorun"), filepath.Join(folder, "rank")
		os.Exit(m.Run())
	}
	folder, err := os.MkdirTemp("", "gorun-test")
	if err == nil {
		err = build(folder)
	}
	status := 1
	if err == nil {
		status = m.Run() // no leak check: all that is under test runs in other processes
	} else {
		fmt.Fprintln(os.Stderr, err)
	}
	_ = os.RemoveAll(folder)
	os.Exit(status)
}

// build makes gorun as this test was made, race detector included.
func build(folder string) error {
	race := "-race=false"
	info, _ := debug.ReadBuildInfo()
	for _, setting := range info.Settings {
		switch setting.Key {
		case "-tags":
			buildTags = setting.Value
		case "-race":
			race = "-race=" + setting.Value
		}
	}
	gorunPath, rankPath = filepath.Join(folder, "gorun"), filepath.Join(folder, "rank")
	for _, args := range [][]string{{race, "-o", gorunPath, "."}, {"-o", rankPath, "./testdata/rank"}} {
		cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-w", "-tags=" + buildTags}, args...)...)
		if said, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%v: %w\n%s", cmd, err, said)
		}
	}
	return nil
}

// A transcript collects output while a test reads it.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// A job is a run of gorun, or of a command that leads to it.
type job struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr transcript
	ended          chan struct{}
}

type result struct {
	status         int
	stdout, stderr string
}

func command(t *testing.T, name string, args ...string) *job {
	j := &job{Cmd: exec.Command(name, args...), t: t, ended: make(chan struct{})}
	j.Stdout, j.Stderr, j.WaitDelay = &j.stdout, &j.stderr, hangLimit
	j.Env = append(os.Environ(), "GORUN="+gorunPath, "RANK="+rankPath,
		"GORACE=atexit_sleep_ms=0 halt_on_error=1", "GOMAXPROCS=", "GORUN_TRANSPORTS=")
	return j
}

func gorun(t *testing.T, args ...string) *job { return command(t, gorunPath, args...) }

// shell runs a script that finds the binaries in $GORUN and $RANK.
func shell(t *testing.T, script string) *job { return command(t, "sh", "-c", script) }

// ranks runs a script as each of n ranks.
func ranks(t *testing.T, n int, script string, flags ...string) *job {
	return gorun(t, append(flags, "-np", strconv.Itoa(n), "sh", "-c", script)...)
}

func (j *job) start() *job {
	j.t.Helper()
	require.NoError(j.t, j.Start())
	go func() {
		_ = j.Wait()
		close(j.ended)
	}()
	j.t.Cleanup(func() {
		_ = j.Process.Kill()
		<-j.ended
	})
	return j
}

// startHeld starts a job whose input stays open until release is called.
func (j *job) startHeld() (release func()) {
	input, err := j.StdinPipe()
	require.NoError(j.t, err)
	j.start()
	return func() { _ = input.Close() }
}

func (j *job) wait() result {
	j.t.Helper()
	select {
	case <-j.ended:
	case <-time.After(hangLimit):
		require.FailNow(j.t, "the job hangs", "stdout: %.2000s\nstderr: %.2000s", &j.stdout, &j.stderr)
	}
	return result{j.ProcessState.ExitCode(), j.stdout.String(), j.stderr.String()}
}

func (j *job) run() result {
	j.t.Helper()
	return j.start().wait()
}

// output runs a job that must succeed in silence.
func (j *job) output() string {
	j.t.Helper()
	r := j.run()
	require.Empty(j.t, r.stderr)
	require.Zero(j.t, r.status)
	return r.stdout
}

func (j *job) signal(sig syscall.Signal) { require.NoError(j.t, j.Process.Signal(sig)) }

// await waits until standard output holds text n times.
func (j *job) await(text string, n int) {
	j.t.Helper()
	require.Eventually(j.t, func() bool { return strings.Count(j.stdout.String(), text) >= n },
		hangLimit, 2*time.Millisecond, "want %q %d times\nstdout: %s\nstderr: %s", text, n, &j.stdout, &j.stderr)
}

// awaitError waits until standard error holds text.
func (j *job) awaitError(text string) {
	j.t.Helper()
	require.Eventually(j.t, func() bool { return strings.Contains(j.stderr.String(), text) },
		hangLimit, 2*time.Millisecond, "want %q\nstderr: %s", text, &j.stderr)
}

// pids waits for n lines of process ids.
func (j *job) pids(n int) []int {
	j.t.Helper()
	j.await("\n", n)
	var pids []int
	for _, line := range lines(j.stdout.String())[:n] {
		for field := range strings.FieldsSeq(line) {
			pid, err := strconv.Atoi(field)
			require.NoError(j.t, err)
			pids = append(pids, pid)
		}
	}
	return pids
}

func lines(text string) []string { return strings.Split(strings.TrimSuffix(text, "\n"), "\n") }

// state returns the letter by which ps describes a process, or "" if there is none.
func state(pid int) string {
	if stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)); err == nil {
		return string(stat[bytes.LastIndexByte(stat, ')')+2])
	}
	if syscall.Kill(pid, 0) != nil {
		return ""
	}
	said, _ := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	return strings.TrimSpace(string(said[:min(1, len(said))]))
}

func awaitState(t *testing.T, pids []int, accept func(state string) bool) {
	t.Helper()
	for _, pid := range pids {
		require.Eventually(t, func() bool { return accept(state(pid)) }, hangLimit, 2*time.Millisecond, "process %d", pid)
	}
}

func dead(state string) bool    { return state == "" || state == "Z" }
func stopped(state string) bool { return state == "T" }
