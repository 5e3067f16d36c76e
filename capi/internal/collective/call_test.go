package collective

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestBlockingCallsAndRequestsAllocateNothing(t *testing.T) {
	if race.Enabled {
		t.Skip("the race detector makes a pool drop what it is given")
	}
	world, err := core.Init(t.Context(), object.Wording{}, nil)
	require.NoError(t, err)
	defer func() { require.NoError(t, world.Finalize(context.Background())) }()
	comm := &object.Comm{Core: world, Local: world, Peers: 1}

	memory := []int32{1, 2, 3, 0, 0, 0, 1, 0}
	send := abi.AddressOf(memory)
	recv, counts, displs := send.Add(12), abi.Ints{Address: send.Add(24)}, abi.Ints{Address: send.Add(28)}
	ints, sum := object.Datatypes.Lookup(abi.TypeInt), object.Ops.Lookup(abi.OpSum)
	spaced, err := typemap.Resized(ints.Map, 0, 8)
	require.NoError(t, err)
	gaps := object.NewDatatype(spaced, &object.Contents{})
	gaps.Commit()

	for name, call := range map[string]func() error{
		"Allreduce":           func() error { return Allreduce(send, recv, 1, ints, sum, comm) },
		"Allreduce with gaps": func() error { return Allreduce(send, recv, 2, gaps, sum, comm) },
		"Bcast":               func() error { return Bcast(send, 1, abi.TypeInt, 0, comm) },
		"Allgather":           func() error { return Allgather(send, 1, abi.TypeInt, recv, 1, abi.TypeInt, comm) },
		"Gatherv":             func() error { return Gatherv(send, 1, abi.TypeInt, recv, counts, displs, abi.TypeInt, 0, comm) },
		"Alltoallv": func() error {
			return Alltoallv(send, counts, displs, abi.TypeInt, recv, counts, displs, abi.TypeInt, comm)
		},
		"a request": func() error { object.NewRequest(comm, nil, object.Steps{}).Recycle(); return nil },
	} {
		assert.Zero(t, testing.AllocsPerRun(200, func() { err = call() }), name)
		require.NoError(t, err, name)
	}
	assert.Equal(t, []int32{1, 0, 3}, memory[3:6])
}
