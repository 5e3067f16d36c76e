// Package testbed runs tests in the throw-away clusters of the folder testbeds.
//
// They need root, so such a test goes in a file with the build tag cluster, and
// its name starts with TestCluster. It can run a script in a bed:
//
//	gorun := testbed.Build(t, "./cmd/gorun")
//	r := testbed.Hosts(2).Run(t, `"$1" -host host1,host2 hostname`, gorun)
//
// or move into one itself:
//
//	if !testbed.Hosts(2).Enter(t) {
//		return
//	}
package testbed

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// hangLimit only keeps a broken build from hanging. A bed's first use installs packages.
const hangLimit = 5 * time.Minute

// envInside marks a test binary that Enter has run again.
const envInside = "TESTBED_INSIDE"

// A Bed is the command line that runs what follows it in a cluster.
type Bed []string

// Hosts has host1..hostN, at 10.77.0.1..N, with an sshd on each.
func Hosts(n int) Bed { return Bed{script("with-hosts"), strconv.Itoa(n)} }

// Slurm has host1 and host2 as a Slurm cluster.
func Slurm() Bed { return Bed{script("with-slurm")} }

func script(name string) string { return filepath.Join(Root(), "testbeds", name) }

// Root returns the project's top folder.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(file, "..", "..", "..")
}

// A Result is how a script ended.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Run runs a bash script on host1 of a fresh bed, with args as $1 and onwards.
func (b Bed) Run(t *testing.T, script string, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, b[0], slices.Concat(b[1:], []string{"bash", "-c", script, "bash"}, args)...)
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &stdout, &stderr, time.Second
	err := cmd.Run()
	require.NotNil(t, cmd.ProcessState, "%v", err)
	r := Result{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
	require.NoError(t, ctx.Err(), "the script hangs\nstdout: %s\nstderr: %s", r.Stdout, r.Stderr)
	require.NotEqual(t, 125, r.Status, "the bed failed: %s", r.Stderr)
	return r
}

// Enter reports whether this top-level test is on host1 of a bed. If not, it
// first runs the test again in a fresh one, with these NAME=VALUE entries added
// to the environment, and takes over the outcome.
func (b Bed) Enter(t *testing.T, env ...string) bool {
	t.Helper()
	if os.Getenv(envInside) != "" {
		return true
	}
	self, err := os.Executable()
	require.NoError(t, err)
	r := b.Run(t, `env "$@"`, slices.Concat(env, []string{envInside + "=1", "GORACE=atexit_sleep_ms=0",
		self, "-test.v", "-test.run=^" + regexp.QuoteMeta(t.Name()) + "$"})...)
	t.Log("\n" + r.Stdout + r.Stderr)
	require.Zero(t, r.Status, "the test failed in the bed")
	require.Contains(t, r.Stdout, "--- PASS: "+t.Name())
	return false
}

// Build compiles a main package, named from the project's top folder, and returns the binary's path.
func Build(t *testing.T, pkg string, flags ...string) string {
	t.Helper()
	binary := filepath.Join(t.TempDir(), filepath.Base(pkg))
	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", binary}, flags, []string{pkg})...)
	cmd.Dir = Root()
	said, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", said)
	return binary
}

// Need installs Debian packages, unless they are there. Call it outside a bed, which has no network.
func Need(t *testing.T, packages ...string) {
	t.Helper()
	said, err := exec.Command("bash", slices.Concat([]string{"-c", `source "$0" && need "$@"`, script("lib.sh")}, packages)...).CombinedOutput()
	require.NoError(t, err, "%s", said)
}
