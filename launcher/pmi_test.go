package launcher

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/agent"
)

func at(rank int, s stage) process {
	return process{Rank: agent.Rank{Number: rank, WorldRank: rank}, stage: s}
}

func TestRankThatNeverUsesPMIFailsTheJobOnceAnotherDoes(t *testing.T) {
	for s, want := range map[stage]string{ended: "rank 1 exited without calling Init", joined: "rank 1 uses gorun's package mpi"} {
		w := pmiWorld{size: 2, began: map[int]bool{}}
		w.follow(at(1, s))
		require.Nil(t, w.deadlock())
		w.began[0] = true
		require.NotNil(t, w.deadlock())
		assert.Contains(t, w.deadlock().text, want)
	}
}

func TestRankThatHasFinishedFailsOnlyALaterBarrier(t *testing.T) {
	w := pmiWorld{size: 2, began: map[int]bool{0: true, 1: true}}
	assert.False(t, w.enter())
	assert.True(t, w.enter())
	w.follow(at(1, ended))
	w.follow(at(2, joined)) // a joiner is none of the world
	require.Nil(t, w.deadlock())
	assert.False(t, w.enter())
	require.NotNil(t, w.deadlock())
	assert.Contains(t, w.deadlock().text, "rank 1 has finished")
}
