package main

import (
	goflag "flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const shortChaos = 4

var (
	chaosRuns = goflag.Int("chaos", shortChaos, "jobs to run on each transport in TestChaos")
	chaosSeed = goflag.Int("chaos-seed", 0, "the seed of the first of them")
)

// The scene chaos brings on its own faults, checks its own data, and aborts the job if any is wrong.
func TestChaosLeavesNoHangAndNoWrongResult(t *testing.T) {
	for _, transport := range []string{"shm", "tcp", "ud"} {
		t.Run(transport, func(t *testing.T) {
			if transport != "tcp" && (runtime.GOOS != "linux" || buildTags == "portable") {
				t.Skip(transport + " needs Linux")
			}
			t.Parallel()
			var said transcript
			for seed := *chaosSeed; seed < *chaosSeed+*chaosRuns; seed++ {
				t.Run(strconv.Itoa(seed), func(t *testing.T) {
					c := startChaos(t, transport, seed)
					c.sendJoiners()
					fmt.Fprint(&said, c.check())
				})
			}
			for _, event := range []string{"was killed", "replacing", ": admitted", "stop\n", "outage\n"} {
				count := strings.Count(said.String(), event)
				t.Logf("%q: %d times", event, count)
				if *chaosSeed == 0 && *chaosRuns >= shortChaos { // the first seeds have some of each
					assert.Positive(t, count, event)
				}
			}
		})
	}
}

// A chaosJob is a job that runs the scene chaos, and the goruns that join it.
type chaosJob struct {
	*job
	size               int
	random             *rand.Rand
	folder, invitation string
	scene, env         []string
	joins              []plannedJoin
	joiners            []*job
}

// A plannedJoin starts at one step. The job goes no further than a later step until the ranks wait, or have failed.
type plannedJoin struct{ start, hold int }

func startChaos(t *testing.T, transport string, seed int) *chaosJob {
	c := &chaosJob{size: 3 + seed%4, random: rand.New(rand.NewPCG(uint64(seed), 1)), folder: t.TempDir()}
	size := strconv.Itoa(c.size)
	c.invitation, c.scene = filepath.Join(c.folder, "job"), []string{rankPath, "chaos", strconv.Itoa(seed), size, c.folder}
	args := []string{"-survive", "-timeout", "30s", "-iface", "127.0.0.1", "-transports", transport, "-np", size}
	if spare := []int{100, 0, 2, 100, 1}[seed%5]; spare > 0 {
		args = append(args, "-respawn", strconv.Itoa(spare))
	} else if seed%2 == 1 {
		c.env = append(c.env, "SHRINK=1")
	}
	if c.random.IntN(3) > 0 {
		c.env = append(c.env, "RESETS=10ms")
	}
	for i := range []int{1, 0, 2}[seed%3] {
		start := 6*i + c.random.IntN(4)
		c.joins = append(c.joins, plannedJoin{start, start + c.random.IntN(3)})
		if c.random.IntN(8) > 0 { // or else the joiners race with the job's end
			require.NoError(t, os.WriteFile(filepath.Join(c.folder, fmt.Sprint("hold-", c.joins[i].hold)), nil, 0o600))
		}
	}
	if len(c.joins) > 0 {
		args = append(args, "-open", c.invitation)
	}
	c.job = c.launch(t, args...)
	t.Cleanup(func() {
		for _, j := range append(c.joiners, c.job) {
			if t.Failed() {
				t.Logf("%s %s\n%s%s", c.env, j.Args, &j.stdout, &j.stderr)
			}
		}
	})
	return c
}

func (c *chaosJob) launch(t *testing.T, flags ...string) *job {
	j := gorun(t, append(flags, c.scene...)...)
	j.Env = append(j.Env, c.env...)
	return j.start()
}

// until waits for a condition, or for the end of a gorun.
func (j *job) until(done func() bool) {
	for limit := time.Now().Add(hangLimit); !done(); {
		require.True(j.t, time.Now().Before(limit), "the job hangs")
		select {
		case <-j.ended:
			return
		case <-time.After(time.Millisecond):
		}
	}
}

// sendJoiners also kills some of their goruns: as they start, or about when they are admitted.
func (c *chaosJob) sendJoiners() {
	for _, planned := range c.joins {
		c.until(func() bool {
			_, err := os.Stat(c.invitation)
			return err == nil && strings.Contains(c.stdout.String(), fmt.Sprintln("step", planned.start))
		})
		waiting := func() int { return strings.Count(c.stderr.String(), "waiting to join") }
		before := waiting()
		joiner := c.launch(c.t, "-join", c.invitation, "-np", strconv.Itoa(1+c.random.IntN(2)))
		c.joiners = append(c.joiners, joiner)
		fate, delay := c.random.IntN(8), time.Duration(c.random.Int64N(1<<(20+c.random.IntN(6))))
		kill := func() { _ = joiner.Process.Kill() }
		if fate == 0 {
			time.AfterFunc(delay, kill)
		}
		joiner.until(func() bool { return waiting() > before })
		require.NoError(c.t, os.WriteFile(filepath.Join(c.folder, fmt.Sprint("release-", planned.hold)), nil, 0o600))
		if fate == 1 || fate == 2 {
			time.AfterFunc(delay, kill)
		}
	}
}

// What the goruns may say, and what a survivor does.
var (
	chaosJobSays = regexp.MustCompile(`(?m)^gorun: (\S+: )?(rank \d+ was killed by signal 9 \(SIGKILL\)|replacing rank \d+|` +
		`(waiting to join:|admitted) ranks? [-\d]+)\n`)
	chaosJoinerLost = regexp.MustCompile(`(?m)^gorun: (ranks? [-,\d ]+ died: )?lost .*\n`)
	chaosJoinerSays = regexp.MustCompile(`(?m)^gorun: (rank \d+ was killed by signal 9 \(SIGKILL\)|no rank survived|.*job has ended.*(\n  .*)*)\n`)
	chaosHistory    = regexp.MustCompile(`(?m)^rank (\d+) (of \[(.*?)\] tells .*)$`)
)

// check waits for the job's end, and returns what was said.
func (c *chaosJob) check() string {
	t, r := c.t, c.wait()
	require.Zero(t, r.status)
	told, killedGoruns := r.stdout, 0
	for _, joiner := range c.joiners {
		own := joiner.wait()
		told += own.stdout
		assert.Empty(t, chaosJoinerSays.ReplaceAllString(own.stderr, ""))
		if own.status < 0 {
			killedGoruns++
		} else if own.status != 0 {
			assert.NotEmpty(t, own.stderr, "a joiner that fails says why")
			assert.NotRegexp(t, "(?s)never admitted.*tells", own.stderr+own.stdout)
		}
	}
	assert.LessOrEqual(t, len(chaosJoinerLost.FindAllString(r.stderr, -1)), killedGoruns, "only a gorun that was killed is lost")
	assert.Empty(t, chaosJobSays.ReplaceAllString(chaosJoinerLost.ReplaceAllString(r.stderr, ""), ""))

	histories := chaosHistory.FindAllStringSubmatch(told, -1)
	require.NotEmpty(t, histories)
	tellers := map[string]int{}
	for _, h := range histories {
		tellers[h[1]]++
		assert.Equal(t, histories[0][2], h[2])
		assert.Equal(t, 1, tellers[h[1]], "two processes ended as rank %s", h[1])
		assert.Contains(t, strings.Fields(h[3]), h[1])
	}
	for rank := range strings.FieldsSeq(histories[0][3]) {
		number, _ := strconv.Atoi(rank)
		if mayBeUnheard := number >= c.size && killedGoruns > 0; tellers[rank] == 0 && !mayBeUnheard {
			assert.Contains(t, r.stderr, "rank "+rank+" was killed", "it told no history")
		}
	}
	return told + r.stderr
}
