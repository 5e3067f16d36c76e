package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWorkloadsReplaceASuitesOwnAndKeepItsTargets(t *testing.T) {
	chosen, err := chooseSuites(strings.Fields("crowd barrier:0 bcast:7 ring:8=0.3"), 5)
	require.NoError(t, err)
	require.Len(t, chosen, 1)
	assert.Equal(t, 5, chosen[0].ranks)
	assert.Equal(t, []workload{{"barrier", 0, 0.6}, {"bcast", 7, 1}, {"ring", 8, 0.3}}, chosen[0].workloads)

	chosen, err = chooseSuites(nil, 0)
	require.NoError(t, err)
	assert.Equal(t, suites[:len(suites)-len(sweeps())], chosen)
}

func TestBadArgumentsAreExplained(t *testing.T) {
	for args, want := range map[string]string{
		"fast":                "neither a suite nor a workload",
		"bcast:8":             "name a suite",
		"coll allreduce:4":    "want 8 bytes to",
		"coll bcast:8=NaN":    "want a target above 0",
		"crowd pingpong:8":    "takes 2 ranks, not 8",
		"shm start:0 bcast:8": "must run alone",
	} {
		_, err := chooseSuites(strings.Fields(args), 0)
		assert.ErrorContains(t, err, want)
	}
}

func TestRatioIsToTheBestPeerOrTheNamedBaseline(t *testing.T) {
	s := suite{workloads: []workload{{"put", 8, 1}}}
	results := []result{{"gorun", []float64{3}}, {"openmpi", []float64{4}}, {"ucx", []float64{2}}}
	var out strings.Builder
	assert.False(t, table{s, results}.print(&out))
	assert.Contains(t, out.String(), "0 of 1 targets met against the best peer; put:8 1.50>1")
	s.baseline = "openmpi"
	assert.True(t, table{s, results}.print(&out))
	assert.Contains(t, out.String(), "0.750")
}

func TestASweepEndsInASummary(t *testing.T) {
	s := suite{name: "sweep", ranks: 2, sweep: true, workloads: []workload{{"ring", 1, 1.1}, {"ring", 2, 1.1}, {"ring", 3, 1.1}}}
	var out strings.Builder
	assert.False(t, table{s, []result{{"gorun", []float64{1, 8, 1}}, {"ucx", []float64{4, 4, 4}}}}.print(&out))
	assert.Contains(t, out.String(), "sweep, 2 ranks: 3 points, 1 above the target, worst 2.00 at ring:2, geometric mean 0.50\n")
}

func TestSweepsHoldOnlyWorkloadsThatCouldBeAskedFor(t *testing.T) {
	for _, s := range sweeps() {
		seen := map[workload]bool{}
		for _, w := range s.workloads {
			again, err := parseWorkload(w.String() + "=1.1")
			require.NoError(t, err)
			require.Equal(t, w, again)
			require.False(t, seen[w], "%v is there twice", w)
			seen[w] = true
		}
	}
	assert.Subset(t, messageSizes(), []int{1, 3, 7, 2049, 16385, 65537, 48*mib + 1, 64 * mib})
}

func TestTheCollectiveSweepBoundsBuffersAtAnyRanks(t *testing.T) {
	for ranks, want := range map[int]map[int]int{
		0:  {3: 6 * mib, 5: 6 * mib, 6: 2*mib + 1, 12: 2*mib + 1, 16: mib},
		64: {64: 256 * kib},
	} {
		chosen, err := chooseSuites([]string{"sweep-coll"}, ranks)
		require.NoError(t, err)
		require.Len(t, chosen, len(want))
		for _, s := range chosen {
			assert.Equal(t, workload{"alltoall", want[s.ranks], 1.1}, s.workloads[len(s.workloads)-1])
			assert.Contains(t, s.workloads, workload{"bcast", 6 * mib, 1.1})
		}
	}
}

func TestAMissingTimeIsAnErrorAndNoiseIsNot(t *testing.T) {
	workloads := []workload{{"put", 8, 1}, {"put", 80, 1}}
	times, err := parseTimes("[warning] no device 7\nput:80 2.5\nput:8 0.25\n", workloads)
	require.NoError(t, err)
	assert.Equal(t, []float64{0.25, 2.5}, times)
	_, err = parseTimes("put:80 2.5\n", workloads)
	require.EqualError(t, err, "no time for put:8")
}

func FuzzWorkloadsAndTimes(f *testing.F) {
	f.Add("bcast:70000=0.8", "bcast:70000 1.5\n")
	f.Fuzz(func(t *testing.T, text, output string) {
		if w, err := parseWorkload(text); err == nil {
			again, err := parseWorkload(w.String())
			require.NoError(t, err)
			require.Equal(t, w.String(), again.String())
			times, err := parseTimes(output, []workload{w})
			require.Equal(t, err == nil, len(times) == 1)
		}
	})
}
