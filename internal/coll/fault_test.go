package coll

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/coll/control"
)

func TestANoticeWithACauseThatNoRankSendsIsIgnored(t *testing.T) {
	hub := &Hub{}
	team := &Team{hub: hub, faulted: make(chan struct{})}
	hub.teams = map[uint64]*Team{9: team}
	for _, cause := range []Cause{Closed, 200} {
		hub.onFault(control.Notice{Context: 9, From: 7, Cause: uint8(cause)})
		assert.Nil(t, team.Fault())
	}
	hub.onFault(control.Notice{Context: 9, From: 7, Cause: uint8(Failed), Rank: 3, Detail: "rank 3 has died"})
	assert.Equal(t, &Fault{Cause: Failed, Rank: 3, Detail: "rank 3 has died", from: 7}, team.Fault())
}
