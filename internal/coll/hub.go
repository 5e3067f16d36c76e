package coll

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/coll/control"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Hub is what the teams of one rank share.
type Hub struct {
	*control.Channel
	worker   *engine.Worker
	config   HubConfig
	counting bool

	segments atomic.Int32
	scratch  atomic.Pointer[scratchArena] // kept from the last call that needed one
	// moreScratch holds those of calls that were under way beside it.
	moreScratch sync.Pool

	// leaving says that this rank will start no more calls.
	leaving atomic.Bool
	// raising is held from when a fault can be seen until its notices are sent.
	raising sync.Mutex

	mu      sync.Mutex // guards what follows
	teams   map[uint64]*Team
	retired []*Team // the latest to be released, oldest first
}

// HubConfig tunes the choice of algorithms.
type HubConfig struct {
	// Oversubscribed says that ranks take turns on the cores, so that every round of an algorithm is costly.
	Oversubscribed bool
	// Processes says that each rank is a process, so that yielding the core lets another run.
	Processes bool
}

// NewHub opens a control channel with this context.
func NewHub(worker *engine.Worker, context uint64, config HubConfig) (*Hub, error) {
	h := &Hub{worker: worker, config: config, teams: map[uint64]*Team{}}
	var err error
	if h.Channel, err = control.Open(worker, context, h.onFault, h.onHistoryQuery); err != nil {
		return nil, err
	}
	return h, nil
}

// CountTraffic turns on each team's OnTraffic. It comes before the first call.
func (h *Hub) CountTraffic() { h.counting = true }

// Calls counts the calls that this rank's teams have begun.
func (h *Hub) Calls() (calls uint64) {
	for _, t := range h.teamList() {
		t.mu.Lock()
		calls += t.current
		t.mu.Unlock()
	}
	return calls
}

func (h *Hub) team(context uint64) *Team {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.teams[context]
}

func (h *Hub) teamList() []*Team {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Collect(maps.Values(h.teams))
}

// maxRetired is how many released teams are kept for their histories. Without those, a
// rank that made the wrong call and then freed its team would never be found out.
const maxRetired = 16

func (h *Hub) retire(t *Team) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.teams, t.context)
	if len(h.retired) == maxRetired {
		h.retired = slices.Delete(h.retired, 0, 1)
	}
	h.retired = append(h.retired, t)
}

// forget drops the retired team with this context, if there is one.
func (h *Hub) forget(context uint64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.retired = slices.DeleteFunc(h.retired, func(t *Team) bool { return t.context == context })
}

func (h *Hub) teamOrRetired(context uint64) *Team {
	h.mu.Lock()
	defer h.mu.Unlock()
	if i := slices.IndexFunc(h.retired, func(t *Team) bool { return t.context == context }); i >= 0 {
		return h.retired[i]
	}
	return h.teams[context]
}

func (h *Hub) teamsAndRetired() []*Team {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.AppendSeq(slices.Clone(h.retired), maps.Values(h.teams))
}

// Idle comes after a rank's last call. It waits for the non-blocking ones, and until the ranks that were
// told of a fault have acted on it. Otherwise they might blame a call's failure on this rank's leaving.
func (h *Hub) Idle(ctx context.Context) error {
	h.leaving.Store(true)
	for _, t := range h.teamList() {
		t.mu.Lock()
		last := t.lastRequest
		t.mu.Unlock()
		if last == nil {
			continue
		}
		if _, err := last.Wait(ctx); err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
	}
	h.raising.Lock()
	h.raising.Unlock() //nolint:staticcheck // it only waits
	if err := h.Flush(ctx); err != nil {
		return ctx.Err()
	}
	return nil
}

// Close closes every team.
func (h *Hub) Close() {
	for _, t := range h.teamList() {
		t.Close()
	}
}
