package core

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/rankmap"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
)

func TestLaterIncarnationOfAWorldRankIsAnotherProcess(t *testing.T) {
	rt := &Runtime{processes: processTable{byID: map[int]*process{}}}
	rt.self, _, _ = rt.processes.add(bootstrap.Member{})
	first, _, _ := rt.processes.add(bootstrap.Member{ID: 1, Rank: 1})
	older := rt.newGroup(rankmap.Range(2))
	rt.processes.record(first, dead)

	second, _, _ := rt.processes.add(bootstrap.Member{ID: 5, Rank: 1})
	newer := rt.newGroup(rankmap.Of([]int{rt.self.index, second.index}))

	assert.Equal(t, dead, rt.processes.stateOf(older.process(1)))
	assert.Equal(t, alive, rt.processes.stateOf(newer.process(1)))
	assert.Equal(t, Undefined, older.rankOf(second))
	assert.Equal(t, Undefined, newer.rankOf(first))
}

// It would otherwise abort their links, and the faults of its own calls would spread to ranks that live.
func TestRankThatIsClosingStillKnowsItsPeers(t *testing.T) {
	worker, err := engine.NewWorker(engine.Config{Transports: []uct.Transport{self.Transport{}}})
	require.NoError(t, err)
	defer worker.Close()
	id, err := engine.WorkerOf(worker.Address())
	require.NoError(t, err)

	rt := &Runtime{processes: processTable{byID: map[int]*process{}}}
	peer, _, _ := rt.processes.add(bootstrap.Member{Address: worker.Address()})
	rt.closed.Store(true)
	assert.Same(t, peer, rt.peerOf(uint64(id)))
}

func TestACallThatConnectsJustAfterADeathGetsTheDeadRanksEndpoint(t *testing.T) {
	var workers [2]*engine.Worker
	for i := range workers {
		w, err := engine.NewWorker(engine.Config{Allowed: []string{"tcp"}, LoopbackOnly: true})
		require.NoError(t, err)
		defer w.Close()
		workers[i] = w
	}
	rt := &Runtime{worker: workers[0], processes: processTable{byID: map[int]*process{}}}
	p, _, _ := rt.processes.add(bootstrap.Member{Address: workers[1].Address()})
	fenced, err := rt.connect(p)
	require.NoError(t, err)
	fenced.FenceOff(p.died())

	got, err := rt.connectSlow(p) // as one does that saw no endpoint a moment before
	require.NoError(t, err)
	assert.Same(t, fenced, got)
}
