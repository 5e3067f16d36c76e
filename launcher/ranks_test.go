package launcher

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/control"
)

// Whole jobs are tested in cmd/gorun, through the real binary.

func TestEachAbsentRankDiesOnceWhenAnotherJoins(t *testing.T) {
	r := newRankTable(4)
	assert.Empty(t, r.note(control.Message{Kind: control.Exited, Rank: 0}))
	assert.Empty(t, r.note(control.Message{Kind: control.Exited, Rank: 1}))
	assert.Len(t, r.note(control.Message{Kind: control.Joined, Rank: 2}), 2)
	assert.Empty(t, r.note(control.Message{Kind: control.Joined, Rank: 3}))
}
