package launcher

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/control"
)

// Whole jobs are tested in cmd/gorun, through the real binary.

func TestStandingGroupsRanksByStage(t *testing.T) {
	r := newRoster(8)
	for _, rank := range []int{0, 1, 2, 4, 6, 7} {
		r.note(control.Message{Kind: control.Joined, Rank: rank})
	}
	r.note(control.Message{Kind: control.Finalized, Rank: 6})
	r.note(control.Message{Kind: control.Finalized, Rank: 7})
	assert.Empty(t, r.note(control.Message{Kind: control.Exited, Rank: 7}))
	assert.Equal(t, `
  ranks 3, 5: running, and not yet in Init
  ranks 0-2, 4: running, between Init and Finalize
  rank 6: running, after Finalize
  rank 7: ended`, r.standing())
}

func TestEachAbsentRankDiesOnceWhenAnotherJoins(t *testing.T) {
	r := newRoster(4)
	assert.Empty(t, r.note(control.Message{Kind: control.Exited, Rank: 0}))
	assert.Empty(t, r.note(control.Message{Kind: control.Exited, Rank: 1}))
	assert.Len(t, r.note(control.Message{Kind: control.Joined, Rank: 2}), 2)
	assert.Empty(t, r.note(control.Message{Kind: control.Joined, Rank: 3}))
}
