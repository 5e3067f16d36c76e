package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testsize"
)

// A regrouping is a job of the scene regroup.
type regrouping struct {
	*job
	folder string
	pidOf  map[int]int
}

// regroup returns once all the ranks are past Init.
func regroup(t *testing.T, size int, flags ...string) *regrouping {
	return regroupBehind(t, nil, size, flags...)
}

// regroupPairwise lets a rank have no file as large as the host's memory, so each pair sets up its own.
func regroupPairwise(t *testing.T, size int, flags ...string) *regrouping {
	return regroupBehind(t, []string{"sh", "-c", `ulimit -f 4200; exec "$@"`, "sh"}, size, flags...)
}

func regroupBehind(t *testing.T, wrapper []string, size int, flags ...string) *regrouping {
	g := &regrouping{folder: t.TempDir(), pidOf: map[int]int{}}
	g.job = gorun(t, slices.Concat(flags, []string{"-np", strconv.Itoa(size)}, wrapper, []string{rankPath, "regroup", g.folder})...).start()
	for said := g.pids(size); len(said) > 0; said = said[2:] {
		g.pidOf[said[0]] = said[1]
	}
	return g
}

func (g *regrouping) allow(steps ...string) *regrouping {
	for _, step := range steps {
		require.NoError(g.t, os.WriteFile(filepath.Join(g.folder, step), nil, 0o600))
	}
	return g
}

// finish lets the job end, and returns as its output only the groups that the ranks ended in.
func (g *regrouping) finish() result {
	r := g.allow("first", "second").wait()
	said := lines(r.stdout)
	r.stdout = ""
	for _, line := range said {
		if group, isLast := strings.CutPrefix(line, "second "); isLast {
			r.stdout += group
		}
	}
	return r
}

// oneGroup is what finish returns if just these ranks finish, and together.
func oneGroup(ranks ...int) string { return strings.Repeat(fmt.Sprint(ranks), len(ranks)) }

// onTransports leaves out those that this build lacks.
func onTransports(t *testing.T, transports []string, f func(t *testing.T, transport string)) {
	for _, transport := range transports {
		if transport == "tcp" || runtime.GOOS == "linux" && buildTags != "portable" {
			t.Run(transport, func(t *testing.T) {
				t.Parallel()
				f(t, transport)
			})
		}
	}
}

func TestResetsCostAJobNothing(t *testing.T) {
	t.Parallel()
	for _, flags := range [][]string{{"-np", "3"}, {"-np", "2", "-encrypt"}} {
		r := gorun(t, append(flags, "-transports", "tcp", "-x", "RESETS=5ms", rankPath, "circulate", testsize.Pick("30", "100"))...).run()
		assert.Equal(t, result{}, r, flags)
	}
}

func TestResetWaitsForAStoppedRank(t *testing.T) {
	t.Parallel()
	g := regroup(t, 2, "-transports", "tcp", "-x", "RESET=0", "-host-timeout", "1s").allow("first")
	g.await("first", 2)
	require.NoError(t, syscall.Kill(g.pidOf[1], syscall.SIGSTOP))
	g.allow("second")
	time.Sleep(1500 * time.Millisecond)
	require.NoError(t, syscall.Kill(g.pidOf[1], syscall.SIGCONT))
	assert.Equal(t, result{0, oneGroup(0, 1), ""}, g.finish())
}

func skipUnlessListenersShutDown(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux shuts a listening socket down")
	}
}

func TestConnectionThatCannotMendEndsOneSideOrElseTheJob(t *testing.T) {
	t.Parallel()
	skipUnlessListenersShutDown(t)
	const because = `rank [01] cannot reach rank [01]: the connection was reset \(tcp: .*\n$`
	r := regroup(t, 2, "-transports", "tcp", "-x", "RESET=0", "-x", "DEAF=1", "-survive").finish()
	assert.Equal(t, result{0, oneGroup(0), r.stderr}, r)
	assert.Regexp(t, `^gorun: ended rank 1, because `+because, r.stderr)

	r = regroup(t, 2, "-transports", "tcp", "-x", "RESET=0", "-x", "DEAF=1", "-encrypt").finish()
	assert.Equal(t, result{1, "", r.stderr}, r)
	assert.Regexp(t, `^gorun: `+because, r.stderr)
}

func TestConnectionThatCannotMendEndsAJobWithNoLauncher(t *testing.T) {
	t.Parallel()
	skipUnlessListenersShutDown(t)
	g := (&regrouping{job: &job{t: t}, folder: t.TempDir()}).allow("first", "second")
	for _, r := range seededJob(t, 3, "env", "RESET=1", "DEAF=1", "GORUN_TRANSPORTS=tcp", rankPath, "regroup", g.folder) {
		assert.Equal(t, 1, r.status)
		assert.Regexp(t, `^rank \d ends, because rank \d cannot reach rank \d: `, r.stderr)
		assert.NotContains(t, r.stdout, "second")
	}
}

func TestRanksOfAHostConnectWithNoDescriptorToSpare(t *testing.T) {
	t.Parallel()
	onTransports(t, []string{"shm"}, func(t *testing.T, transport string) {
		r := regroup(t, 3, "-transports", transport, "-x", "EXHAUST=0", "-x", "LENGTH=100000", "-host-timeout", "1s").finish()
		assert.Equal(t, result{0, oneGroup(0, 1, 2), ""}, r)
	})
}

func TestRankThatStaysOutOfDescriptorsIsTheOneThatEnds(t *testing.T) {
	t.Parallel()
	onTransports(t, []string{"shm", "tcp"}, func(t *testing.T, transport string) {
		r := regroupPairwise(t, 3, "-transports", transport, "-x", "EXHAUST=0", "-survive", "-host-timeout", "1s").finish()
		assert.Equal(t, result{0, oneGroup(1, 2), r.stderr}, r)
		assert.Regexp(t, "^gorun: ended rank 0, because rank 0 has too many open files .*ulimit -n.*\n$", r.stderr)
	})
}

func TestShortageThatPassesCostsNothingAndIsNoDeadlock(t *testing.T) {
	t.Parallel()
	onTransports(t, []string{"shm", "tcp"}, func(t *testing.T, transport string) {
		g := regroupPairwise(t, 3, "-transports", transport, "-x", "EXHAUST=1", "-host-timeout", "0", "-stall", "300ms").allow("first")
		g.awaitError("rank 1 cannot reach rank")
		r := g.allow("relief").finish()
		assert.Equal(t, result{0, oneGroup(0, 1, 2), r.stderr}, r)
		assert.NotContains(t, r.stderr, "deadlock")
	})
}

func TestRaceForTheLastDescriptorsBreaksNoConnection(t *testing.T) {
	t.Parallel()
	onTransports(t, []string{"shm,ud"}, func(t *testing.T, transports string) {
		for _, spare := range []string{"5", "6", "8", "10"} {
			r := regroupPairwise(t, 8, "-transports", transports, "-x", "EXHAUST=0", "-x", "SPARE="+spare).finish()
			assert.Equal(t, result{0, oneGroup(0, 1, 2, 3, 4, 5, 6, 7), ""}, r)
		}
	})
}

func TestStoppedRankIsNeverUnreachable(t *testing.T) {
	t.Parallel()
	// All the jobs share one wait.
	var jobs []*regrouping
	for _, transport := range []string{"tcp", "shm", "ud"} {
		for _, connected := range []bool{false, true} {
			if transport != "tcp" && (runtime.GOOS != "linux" || buildTags == "portable") {
				continue
			}
			g := regroup(t, 2, "-transports", transport, "-survive", "-host-timeout", "1s")
			if connected {
				g.allow("first").await("first", 2)
			}
			require.NoError(t, syscall.Kill(g.pidOf[1], syscall.SIGSTOP))
			jobs = append(jobs, g.allow("first", "second"))
		}
	}
	time.Sleep(2500 * time.Millisecond)
	for _, g := range jobs {
		require.NoError(t, syscall.Kill(g.pidOf[1], syscall.SIGCONT))
		assert.Equal(t, result{0, oneGroup(0, 1), ""}, g.finish(), g.Args)
	}
}
