package integration

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

// A wiretap is TCP that notes each message that arrives.
type wiretap struct {
	tcp.Transport
	mu    sync.Mutex
	heard []overheard
}

type overheard struct {
	from, to uct.WorkerID
	header   uct.Header // that of a tagged message has its context in A, and its size in D
}

func (w *wiretap) Open(config uct.Config) (uct.Interface, error) {
	tap := func(peer uct.Peer, r uct.Receiver) uct.Receiver {
		if r == nil {
			return nil
		}
		return tappedReceiver{r, func(h uct.Header) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.heard = append(w.heard, overheard{peer.Worker, config.Worker, h})
		}}
	}
	accept := config.Accept
	config.Accept = func(peer uct.Peer, ep uct.Endpoint) uct.Receiver { return tap(peer, accept(peer, ep)) }
	iface, err := w.Transport.Open(config)
	return tappedInterface{iface, tap}, err
}

type tappedInterface struct {
	uct.Interface
	tap func(uct.Peer, uct.Receiver) uct.Receiver
}

func (i tappedInterface) Connect(peer uct.Peer, address []byte, r uct.Receiver) (uct.Endpoint, error) {
	return i.Interface.Connect(peer, address, i.tap(peer, r))
}

type tappedReceiver struct {
	uct.Receiver
	note func(uct.Header)
}

func (r tappedReceiver) Deliver(id uct.MessageID, h uct.Header, payload []byte) {
	r.note(h)
	r.Receiver.Deliver(id, h, payload)
}

func (r tappedReceiver) Announce(id uct.MessageID, h uct.Header, size int) {
	r.note(h)
	r.Receiver.Announce(id, h, size)
}

type traffic struct{ messages, bytes int }

// crossings returns what goes between hosts in each of some calls.
func crossings(t *testing.T, ranks int, hostOf func(rank int) int, calls ...collectiveCall) []traffic {
	tap := &wiretap{}
	workers, contexts := make([]uct.WorkerID, ranks), make([]uint64, len(calls))
	harness.Run(t, ranks, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		workers[world.Rank()] = harness.Core(world).WorkerID()
		for i, call := range calls {
			c := harness.Dup(ctx, t, world)
			if require.NoError(t, call(ctx, c)); c.Rank() == 0 {
				contexts[i] = harness.Core(c).TeamContext()
			}
			require.NoError(t, world.Barrier(ctx))
			c.Free()
		}
	}, harness.WithCandidates(tap), mpi.WithTransports("tcp"), harness.WithHosts(hostOf))

	host := map[uct.WorkerID]int{}
	for rank, worker := range workers {
		host[worker] = hostOf(rank)
	}
	counts := make([]traffic, len(calls))
	for i := range counts {
		for _, m := range tap.heard {
			if m.header.A == contexts[i] && host[m.from] != host[m.to] {
				counts[i].messages++
				counts[i].bytes += int(m.header.D)
			}
		}
	}
	return counts
}

func TestCollectivesCrossTheNetworkAsLittleAsTheyCan(t *testing.T) {
	const ranks, short, medium = 8, 8, 600_000
	bcast := func(size int) collectiveCall {
		return func(ctx context.Context, c *mpi.Comm) error { return mpi.Bcast(ctx, c, make([]byte, size), 5) }
	}
	allgather := func(size int) collectiveCall {
		return func(ctx context.Context, c *mpi.Comm) error {
			return mpi.Allgather(ctx, c, make([]byte, size), make([]byte, ranks*size))
		}
	}
	allreduce := func(size int) collectiveCall {
		return func(ctx context.Context, c *mpi.Comm) error {
			return mpi.Allreduce(ctx, c, make([]byte, size), make([]byte, size), mpi.Xor)
		}
	}
	reduce := func(ctx context.Context, c *mpi.Comm) error {
		return mpi.Reduce(ctx, c, make([]byte, short), make([]byte, short), mpi.Xor, 5)
	}
	for placement, want := range map[string]struct {
		hosts int
		// These are the fewest crossings with which the tree can be evaluated: anywhere, and on rank 5.
		joins, joinsToRoot int
		rounds             int
	}{"block": {2, 1, 1, 1}, "uneven": {4, 4, 4, 2}, "round-robin": {3, 5, 6, 2}} {
		t.Run(placement, func(t *testing.T) {
			got := crossings(t, ranks, harness.Placements[placement], barrier, bcast(short), bcast(medium), allgather(short), allgather(medium), allreduce(short), allreduce(medium), reduce,
				allreduceHalfOf[mpi.Float16](medium/4))
			others := want.hosts - 1
			assert.Equal(t, traffic{want.hosts * want.rounds, 0}, got[0], "Barrier")
			assert.Equal(t, traffic{others, others * short}, got[1], "Bcast")
			assert.Equal(t, others*medium, got[2].bytes, "long Bcast")
			assert.Equal(t, traffic{want.hosts * want.rounds, others * ranks * short}, got[3], "Allgather")
			assert.LessOrEqual(t, got[4].bytes, want.hosts*(ranks-1)*medium, "long Allgather")
			assert.Equal(t, traffic{want.joins + others, (want.joins + others) * short}, got[5], "Allreduce")
			assert.Equal(t, (want.joins+others)*medium, got[6].bytes, "long Allreduce")
			assert.Equal(t, want.joinsToRoot, got[7].messages, "Reduce")
			assert.Equal(t, want.joins*medium+others*medium/2, got[8].bytes, "long AllreduceHalf, whose partial sums are float32")
		})
	}
}
