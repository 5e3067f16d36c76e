package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const near, far = 60, 300

// scripted is a trial whose jobs find the cores at the given distances, one after another, and then stay at the last.
// A round takes a microsecond for each nanosecond of that distance on gorun, and two on its peer.
func scripted(name string, script map[string][]distance) *trial {
	run := func(_ context.Context, command []string, _ time.Duration) (string, time.Duration, error) {
		who := command[0]
		if script[who] == nil {
			return "", 0, errors.New("it crashed")
		}
		d := script[who][0]
		if len(script[who]) > 1 {
			script[who] = script[who][1:]
		}
		micro := d * map[string]distance{"gorun": 1, "ucx": 2}[who]
		return strings.Repeat(fmt.Sprintf("ring:8 %d %d %[2]d\n", micro, d), 7), 0, nil
	}
	s := suite{name: name, ranks: 2, workloads: []workload{{"ring", 8, 0.4}}}
	t := newTrial(s, []implementation{{"gorun", []string{"gorun"}}, {"ucx", []string{"ucx"}}}, 0, "", run)
	t.lineFile = "line" // whatever cores this machine has
	return t
}

func always(time.Duration) bool { return true }

func TestOnlyRoundsAtALikeDistanceAreCompared(t *testing.T) {
	for _, c := range []struct {
		name        string
		ours, peers []distance
		at          distance
		ratio       float64
	}{
		{"the medians would differ in distance", []distance{near, near, far}, []distance{far, near, far}, near, 0.5},
		{"one needs more tries", []distance{near}, []distance{far, far, far, far, near}, near, 0.5},
		{"one is never at the usual distance", []distance{near, near, far}, []distance{far}, far, 0.5},
		{"they have none in common", []distance{near}, []distance{far}, mixed, 0.1},
	} {
		tr := scripted("shm", map[string][]distance{"gorun": c.ours, "ucx": c.peers})
		require.NoError(t, tr.takeTurn(t.Context()))
		require.NoError(t, tr.finish(t.Context(), 3, near+5, always))
		figures := tr.table(near+5, false)
		assert.True(t, figures.distances[0] == c.at || figures.distances[0].like(c.at), c.name)
		assert.Equal(t, []float64{c.ratio}, figures.ratios(), c.name)
	}
}

func TestRoundsWithNoProbeAllCount(t *testing.T) {
	tr := scripted("crowd", nil)
	tr.rounds = [][][]round{{{{micro: 9}, {micro: 1}}, {{micro: 4}, {micro: 2}, {micro: 50}}}}
	assert.Equal(t, []distance{unknown}, tr.table(near, false).distances)
	assert.Equal(t, []float64{1.25}, tr.table(near, false).ratios())
	assert.Equal(t, []float64{0.5}, tr.table(near, true).ratios())
}

func TestEverySuiteGetsATurnThoughOthersFailOrMissAndTimeIsUp(t *testing.T) {
	steady := map[string][]distance{"gorun": {near}, "ucx": {near}}
	for wantTurns, fits := range map[int]func(time.Duration) bool{1: func(time.Duration) bool { return false }, 3: always} {
		turns := map[string]int{}
		trials := []*trial{scripted("shm", steady), scripted("tcp", nil), scripted("coll", steady)}
		err := options{turns: 3}.runTrials(t.Context(), trials, fits, func(done table) error {
			turns[done.name] = done.turns
			return nil
		})
		require.ErrorIs(t, err, errMissed)
		require.ErrorContains(t, err, "tcp, with 2 ranks")
		assert.Equal(t, map[string]int{"shm": wantTurns, "coll": wantTurns}, turns)
	}
}
