package launcher

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
)

func TestEachAbsentRankDiesOnceWhenAnotherJoins(t *testing.T) {
	var r rankTable
	for id := range 4 {
		r.add(agent.Rank{Number: id, WorldRank: id}, 0)
	}
	assert.Empty(t, r.note(control.Message{Kind: control.Exited, Rank: 0}))
	assert.Empty(t, r.note(control.Message{Kind: control.Exited, Rank: 1}))
	assert.Len(t, r.note(control.Message{Kind: control.Joined, Rank: 2}), 2)
	assert.Empty(t, r.note(control.Message{Kind: control.Joined, Rank: 3}))
}
