package main

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

func TestMain(m *testing.M) { leak.Main(m) }

// hello returns what was printed, or else rank 0's error.
func hello(t *testing.T, transports []uct.Transport, args ...string) string {
	var out strings.Builder
	var errs [2]error
	mpitest.Run(t, 2, func(ctx context.Context, world *mpi.Comm) error {
		errs[world.Rank()] = run(ctx, world, transports, args, &out)
		return nil
	})
	require.Equal(t, errs[0] == nil, errs[1] == nil, "%v", errs)
	if errs[0] != nil {
		return errs[0].Error()
	}
	return out.String()
}

func TestHelloArrivesOverEveryTransportAndTheBestIsPicked(t *testing.T) {
	var said []string
	for _, transport := range all.Transports()[1:] {
		devices, _ := transport.Devices()
		if i := slices.IndexFunc(devices, func(d uct.Device) bool { return slices.Contains([]string{"memory", "lo", "lo0"}, d.Name) }); i >= 0 {
			said = append(said, hello(t, all.Transports(), devices[i].Name, transport.Name()))
			assert.Equal(t, `rank 1 got "hello" over `+transport.Name()+"\n", said[len(said)-1])
		}
	}
	require.NotEmpty(t, said)
	assert.Equal(t, said[0], hello(t, all.Transports()))
}

func TestHelloArrivesEndpointToEndpoint(t *testing.T) {
	assert.Equal(t, "rank 1 got \"hello\" over tcp\n", hello(t, []uct.Transport{uctmock.PairsOnly{Transport: tcp.Transport{}}}))
}

func TestTheBestIsPickedFromTheAllowedTransports(t *testing.T) {
	assert.Equal(t, "rank 1 got \"hello\" over tcp\n", hello(t, allowed("ud, tcp")))
	assert.Len(t, allowed(""), len(all.Transports()))
}

func TestWrongArgumentsAreExplained(t *testing.T) {
	assert.Contains(t, hello(t, all.Transports(), "tcp"), "usage:")
	assert.Contains(t, hello(t, all.Transports(), "lo", "pigeon"), `no transport "pigeon"`)
	assert.Contains(t, hello(t, all.Transports(), "eth99", "tcp"), `tcp has no device "eth99"`)
	assert.Contains(t, hello(t, all.Transports(), "memory", "self"), "cannot reach each other")
}
