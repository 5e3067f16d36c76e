package mailbox_test

import (
	"context"
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/mpi"
)

// A spark is a step of a cascade. Its seed decides all that follows from it.
type spark struct {
	seed         uint64
	phase, depth int
}

// A route takes a spark to a rank.
type route func(s spark, dest int) error

// A cascade counts, for each phase, the sparks that have been sent and whose handlers have not ended.
type cascade struct {
	t       *testing.T
	ranks   int
	pending []atomic.Int64
}

func (c *cascade) spread(s spark, routes []route) {
	rng := rand.New(rand.NewPCG(s.seed, 0))
	if rng.IntN(8) == 0 {
		time.Sleep(time.Duration(rng.IntN(1500)) * time.Microsecond)
	}
	// Most have one successor, so that a cascade is often down to a single message.
	for range min(s.depth, [...]int{0, 1, 1, 1, 1, 2}[rng.IntN(6)]) {
		c.pending[s.phase].Add(1)
		assert.NoError(c.t, routes[rng.IntN(len(routes))](spark{rng.Uint64(), s.phase, s.depth - 1}, rng.IntN(c.ranks)))
	}
}

func (c *cascade) handle(s spark, routes []route) {
	c.spread(s, routes)
	c.pending[s.phase].Add(-1)
}

// checkCascades has no barrier between phases, so the faster ranks begin the next while the others are still in Quiesce.
func checkCascades(t *testing.T, ranks, phases, mailboxes int, active bool, options ...mpi.Option) {
	t.Helper()
	all := &cascade{t, ranks, make([]atomic.Int64, phases)}
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var routes []route
		quiesce, ready := c.Quiesce, make(chan struct{})
		if active {
			routes = append(routes, func(s spark, dest int) error { return c.SendActive(ctx, elem.Bytes([]spark{s}), dest, 0) })
			c.Handle(0, func(_ int, payload []byte) { <-ready; all.handle(elem.Slice[spark](payload)[0], routes) })
		}
		for range mailboxes {
			m := open(ctx, t, c, func(_ *mpi.Mailbox[spark], _ int, s spark) { <-ready; all.handle(s, routes) })
			routes = append(routes, func(s spark, dest int) error { return m.Post(ctx, s, dest) })
			if mailboxes == 1 && !active {
				quiesce = m.Quiesce
			}
		}
		close(ready)
		for phase := range phases {
			all.spread(spark{uint64(phase*ranks + c.Rank()), phase, 8}, routes)
			require.NoError(t, quiesce(ctx))
			require.Zero(t, all.pending[phase].Load(), "phase %d", phase)
		}
	}, options...)
}

func TestQuiesceNeverReturnsBeforeACascadeHasEnded(t *testing.T) {
	phases := testsize.Pick(2, 60)
	harness.EachSetup(t, func(t *testing.T, s harness.Setup) {
		checkCascades(t, 3, phases, 0, true, s.Options...)
		checkCascades(t, 3, phases, 1, false, s.Options...)
	})
	t.Run("one rank", func(t *testing.T) { checkCascades(t, 1, phases, 1, false) })
	for name, hostOf := range harness.Placements {
		t.Run(name, func(t *testing.T) { checkCascades(t, 6, phases/2, 2, true, harness.WithHosts(hostOf)) })
	}
}

func TestQuiesceWaitsForEveryRankToCallIt(t *testing.T) {
	var called atomic.Int32
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		time.Sleep(time.Duration(c.Rank()) * 5 * time.Millisecond)
		called.Add(1)
		require.NoError(t, c.Quiesce(ctx))
		assert.EqualValues(t, 3, called.Load())
	})
}
