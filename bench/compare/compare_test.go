package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWorkloadsReplaceASuitesOwnAndKeepItsTargets(t *testing.T) {
	chosen, err := chooseSuites(strings.Fields("crowd barrier:0 bcast:7 ring:8=0.3"), 5, false)
	require.NoError(t, err)
	require.Len(t, chosen, 1)
	assert.Equal(t, 5, chosen[0].ranks)
	assert.Equal(t, []workload{{"barrier", 0, 0.5}, {"bcast", 7, 1}, {"ring", 8, 0.3}}, chosen[0].workloads)

	chosen, err = chooseSuites(strings.Fields("programs halo:512"), 0, false)
	require.NoError(t, err)
	assert.Zero(t, chosen[0].mean, "the mean's target is for the suite's own workloads")
}

func TestSweepsRunOnlyByNameOrAsPartOfAll(t *testing.T) {
	chosen, err := chooseSuites(nil, 0, false)
	require.NoError(t, err)
	assert.Equal(t, suites, chosen)
	chosen, err = chooseSuites([]string{"all"}, 0, false)
	require.NoError(t, err)
	assert.Len(t, chosen, len(suites)+len(sweeps(false)))
}

func TestBadArgumentsAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"fast":                "neither a suite nor a workload",
		"bcast:8":             "name a suite",
		"coll allreduce:4":    "want 8 bytes to",
		"coll bcast:8=NaN":    "want a target above 0",
		"crowd pingpong:8":    "takes 2 ranks, not 8",
		"shm start:0 bcast:8": "must run alone",
		"wide halo:8 first:8": "must come first",
		"programs shard:4":    "want 8 bytes to",
	} {
		_, err := chooseSuites(strings.Fields(args), 0, false)
		assert.ErrorContains(t, err, want)
	}
}

func printed(t table) string {
	var out strings.Builder
	t.distances = make([]distance, len(t.workloads))
	t.print(&out)
	return out.String()
}

func TestRatioIsToTheBestPeerOrTheNamedBaseline(t *testing.T) {
	figures := table{
		suite:   suite{workloads: []workload{{"put", 8, 1}}},
		results: []result{{"gorun", []float64{3}}, {"openmpi", []float64{4}}, {"ucx", []float64{2}}},
	}
	assert.Equal(t, []string{"put:8 1.50>1"}, figures.misses())
	assert.Contains(t, printed(figures), "0 of 1 targets met against the best peer")
	figures.baseline = "openmpi"
	assert.Empty(t, figures.misses())
	assert.Contains(t, printed(figures), "0.750")
}

func TestHalvesAreComparedWithTheFastestFloat32OfTheirSizeOursIncluded(t *testing.T) {
	figures := table{
		suite:   suite{workloads: cross([]string{"float16", "float32", "bfloat16"}, []int{8, 16})},
		results: []result{{"gorun", []float64{2, 5, 4, 20, 3, 8}}, {"ucx", []float64{8, 10, 8, 10, 8, 10}}},
	}
	assert.Equal(t, []float64{0.5, 0.5, 0.5, 2, 0.75, 0.8}, figures.ratios())
}

func TestATableEndsInASummaryAndItsMeanHasATarget(t *testing.T) {
	figures := table{
		suite:   suite{mean: 0.4, workloads: []workload{{"ring", 1, 1.1}, {"ring", 2, 1.1}, {"ring", 3, 1.1}}},
		results: []result{{"gorun", []float64{1, 8, 1}}, {"ucx", []float64{4, 4, 4}}},
	}
	assert.Contains(t, printed(figures), "geometric mean 0.50, worst 2.00 at ring:2\nmissed: ring:2 2.00>1.1; geometric mean 0.50>0.4\n")
}

func TestSweepsHoldOnlyWorkloadsThatCouldBeAskedFor(t *testing.T) {
	for _, s := range append(sweeps(false), sweeps(true)...) {
		seen := map[workload]bool{}
		for _, w := range s.workloads {
			again, err := parseWorkload(w.String() + "=1.1")
			require.NoError(t, err)
			require.Equal(t, w, again)
			require.False(t, seen[w], "%v is there twice", w)
			seen[w] = true
		}
	}
	assert.Subset(t, messageSizes(true), []int{1, 3, 7, 2049, 16385, 65537, 48*mib + 1, 64 * mib})
}

func TestSweepsBoundBuffersAtAnyRanks(t *testing.T) {
	for ranks, want := range map[int]map[int]int{
		0:  {3: 2*mib + 1, 6: 200_001, 16: 16*kib + 1},
		64: {64: 700},
	} {
		chosen, err := chooseSuites([]string{"sweep-coll"}, ranks, false)
		require.NoError(t, err)
		require.Len(t, chosen, len(want))
		for _, s := range chosen {
			assert.Equal(t, workload{"alltoall", want[s.ranks], 1.1}, s.workloads[len(s.workloads)-2])
			assert.Contains(t, s.workloads, workload{"bcast", 200_001, 1.1})
		}
	}
}

func TestPeersAlsoRunWithTheirOwnCopiesInSharedMemory(t *testing.T) {
	names := func(s suite) (found []string) {
		for _, i := range implementations(s, "", "") {
			found = append(found, i.name)
		}
		return found
	}
	assert.Equal(t, []string{"gorun", "openmpi", "ucx", "openmpi-copy", "ucx-copy"}, names(suite{ranks: 1 << 20, transport: "shm"}))
	assert.Equal(t, []string{"gorun", "openmpi", "ucx"}, names(suite{ranks: 1, transport: "tcp"}))
}

func TestAMissingTimeIsAnErrorAndNoiseIsNot(t *testing.T) {
	workloads := []workload{{"put", 8, 1}, {"put", 80, 1}}
	rounds, err := parseRounds("[warning] no device 7\nput:80 2.5 0 0\nput:8 0.25 60 66\nput:8 0.5 66 300\n", workloads)
	require.NoError(t, err)
	assert.Equal(t, [][]round{{{0.25, 60}, {0.5, mixed}}, {{2.5, unknown}}}, rounds)
	_, err = parseRounds("put:80 2.5 0 0\n", workloads)
	require.EqualError(t, err, "no time for put:8")
}

func FuzzWorkloadsAndRounds(f *testing.F) {
	f.Add("bcast:70000=0.8", "bcast:70000 1.5 60 61\n")
	f.Fuzz(func(t *testing.T, text, output string) {
		if w, err := parseWorkload(text); err == nil {
			again, err := parseWorkload(w.String())
			require.NoError(t, err)
			require.Equal(t, w.String(), again.String())
			rounds, err := parseRounds(output, []workload{w})
			require.Equal(t, err == nil, len(rounds) == 1)
		}
	})
}

func TestSuiteWithALimitIsJudgedByItsOwnTime(t *testing.T) {
	figures := table{
		suite:   suite{limit: 20, workloads: []workload{{"post", 8, 0}, {"crosspost", 8, 0}}},
		results: []result{{"gorun", []float64{19, 21}}, {"openmpi", []float64{1, 30}}},
	}
	assert.Equal(t, []string{"crosspost:8 21.00>20 µs"}, figures.misses())
	assert.Contains(t, printed(figures), "20 µs *")
}
