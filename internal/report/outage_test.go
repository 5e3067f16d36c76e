package report

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestCutLinkIsNoDeadlockAndAStoppedRankIsNoCutLink(t *testing.T) {
	waitsFor := func(peer int, outages ...Outage) RankStatus {
		return RankStatus{State: Answered, Snapshot: Snapshot{Waits: []Wait{{Site: Site{Call: "Recv"}, Direction: Receiving, Peer: peer}}, Outages: outages}}
	}
	text := Stall([]RankStatus{waitsFor(1, Outage{1, "no route"}), waitsFor(0)})
	assert.Contains(t, text, "  rank 0 cannot reach rank 1: no route\n")
	assert.NotContains(t, text, "deadlock")

	assert.NotContains(t, Stall([]RankStatus{waitsFor(1, Outage{1, "silent"}), {State: Silent}}), "cannot reach")
}
