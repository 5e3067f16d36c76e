package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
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
	assert.Equal(t, suites[:len(suites)-2], chosen)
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

func TestRatioIsToTheBestPeerOrTheNamedRival(t *testing.T) {
	s := suite{workloads: []workload{{"put", 8, 1}}}
	results := []result{{"gorun", []float64{3}}, {"openmpi", []float64{4}}, {"ucx", []float64{2}}}
	var out strings.Builder
	assert.False(t, printTable(&out, s, results))
	assert.Contains(t, out.String(), "0 of 1 targets met against the best peer; put:8 1.50>1")
	s.rival = "openmpi"
	assert.True(t, printTable(&out, s, results))
	assert.Contains(t, out.String(), "0.750")
}

func TestAMissingTimeIsAnErrorAndNoiseIsNot(t *testing.T) {
	workloads := []workload{{"put", 8, 1}, {"put", 80, 1}}
	times, err := parseTimes("[warning] no device 7\nput:80 2.5\nput:8 0.25\n", workloads)
	require.NoError(t, err)
	assert.Equal(t, []float64{0.25, 2.5}, times)
	_, err = parseTimes("put:80 2.5\n", workloads)
	require.EqualError(t, err, "no time for put:8")
}

func TestPlotsAreWellFormedAndSpanTheirData(t *testing.T) {
	s := suite{transport: "shm", workloads: []workload{{"pingpong", 16, 1}, {"pingpong", 1, 1}, {"stream", 4000, 1}}}
	folder := t.TempDir()
	require.NoError(t, writePlots(folder, s, []result{{"gorun", []float64{10, 0.1, 1}}}))
	for name, want := range map[string]string{"latency": "70.0,360.0 730.0,50.0", "bandwidth": "718.7,50.0"} {
		text, err := os.ReadFile(filepath.Join(folder, name+"-shm.svg"))
		require.NoError(t, err)
		var svg struct {
			Line struct {
				Points string `xml:"points,attr"`
			} `xml:"polyline"`
		}
		require.NoError(t, xml.Unmarshal(text, &svg))
		assert.Equal(t, want, svg.Line.Points)
	}
}

func FuzzWorkloadsAndTimes(f *testing.F) {
	f.Add("bcast:70000=0.8", "bcast:70000 1.5\n")
	f.Fuzz(func(t *testing.T, text, said string) {
		if w, err := parseWorkload(text); err == nil {
			again, err := parseWorkload(w.String())
			require.NoError(t, err)
			require.Equal(t, w.String(), again.String())
			times, err := parseTimes(said, []workload{w})
			require.Equal(t, err == nil, len(times) == 1)
		}
	})
}
