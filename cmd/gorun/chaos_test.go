package main

import (
	goflag "flag"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	chaosRuns = goflag.Int("chaos", 4, "jobs to run on each transport in TestChaos")
	chaosSeed = goflag.Int("chaos-seed", 0, "the seed of the first of them")
)

// The scene chaos checks its own data, and aborts the job if any is wrong.
func TestChaosLeavesNoHangAndNoWrongResult(t *testing.T) {
	killed := regexp.MustCompile(`(?m)^gorun: rank \d was killed by signal 9 \(SIGKILL\)\n`)
	for _, transport := range []string{"shm", "tcp", "ud"} {
		t.Run(transport, func(t *testing.T) {
			if transport != "tcp" && (runtime.GOOS != "linux" || buildTags == "portable") {
				t.Skip(transport + " needs Linux")
			}
			deaths := 0
			for seed := *chaosSeed; seed < *chaosSeed+*chaosRuns; seed++ {
				size := 3 + seed%4
				r := gorun(t, "-survive", "-timeout", "30s", "-transports", transport, "-np", strconv.Itoa(size), rankPath, "chaos", strconv.Itoa(seed)).run()
				story := fmt.Sprintf("seed %d\n%s%s", seed, r.stdout, r.stderr)
				require.Zero(t, r.status, story)
				assert.Empty(t, killed.ReplaceAllString(r.stderr, ""), story)
				dead, histories := len(killed.FindAllString(r.stderr, -1)), lines(r.stdout)
				assert.GreaterOrEqual(t, len(histories), size-dead, story)
				assert.Len(t, slices.Compact(histories), 1, story)
				assert.NotEmpty(t, r.stdout, story)
				deaths += dead
			}
			t.Logf("%d jobs outlived %d deaths", *chaosRuns, deaths)
			assert.Positive(t, deaths)
		})
	}
}
