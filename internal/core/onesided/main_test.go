package onesided

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/internal/typemap"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestMain(m *testing.M) { leak.Main(m) }

var int64Type = typemap.Of(typemap.Int64)

// A fixture is one rank's window of int64, whose first element is at displacement first.
type fixture struct {
	*Window
	t     *testing.T
	ctx   context.Context //nolint:containedctx // a test's
	world *mpi.Comm
	local []int64
	first int
}

func open(ctx context.Context, t *testing.T, c *mpi.Comm, flavor Flavor, length int) *fixture {
	f := &fixture{t: t, ctx: ctx, world: c, local: make([]int64, length)}
	config := Config{Flavor: flavor, Size: 8 * length, Unit: 1}
	if flavor == Created {
		config.Memory = elem.Bytes(f.local)
	}
	var err error
	f.Window, err = Open(harness.Core(c), config)
	require.NoError(t, err)
	if flavor == Dynamic {
		f.first = 0x10000
		require.NoError(t, f.Attach(f.first, elem.Bytes(f.local)))
	} else {
		memory, _ := f.Part(c.Rank())
		f.local = elem.Slice[int64](memory)
	}
	f.barrier()
	return f
}

// onWindows runs a test on each flavor, and without the transport that shares memory.
// The short form leaves out Shared windows, whose accesses take the same ways as those of the other flavors.
func onWindows(t *testing.T, ranks, length int, test func(t *testing.T, f *fixture)) {
	for name, c := range map[string]struct {
		flavor  Flavor
		options []mpi.Option
	}{
		"created": {flavor: Created}, "allocated": {flavor: Allocated}, "shared": {flavor: Shared}, "dynamic": {flavor: Dynamic},
		"shared through a file": {Shared, []mpi.Option{mpi.WithTransports("tcp")}},
	} {
		if c.flavor == Shared && !testsize.Full {
			continue
		}
		t.Run(name, func(t *testing.T) {
			harness.Run(t, ranks, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
				test(t, open(ctx, t, world, c.flavor, length))
			}, c.options...)
		})
	}
}

func (f *fixture) rank() int { return f.world.Rank() }

func (f *fixture) barrier() { require.NoError(f.t, f.world.Barrier(f.ctx)) }

func (f *fixture) must(err error) {
	f.t.Helper()
	require.NoError(f.t, err)
}

// at is count elements from an index on.
func (f *fixture) at(rank, index, count int) Target {
	return Target{Rank: rank, Displacement: f.first + 8*index, Type: int64Type, Count: count}
}

func bufferOf(values ...int64) Buffer { return Buffer{elem.Bytes(values), int64Type, len(values)} }

func sequence(from, length int) []int64 {
	values := make([]int64, length)
	for i := range values {
		values[i] = int64(from + i)
	}
	return values
}

// everyNth is the type of count elements that lie n apart.
func everyNth(t *testing.T, n, count int) *typemap.Type {
	vector, err := typemap.Vector(count, 1, 8*n, int64Type)
	require.NoError(t, err)
	return vector
}
