package engine

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestFirstMessageToANeighbourLeavesAtOnceAndAllocatesLittle(t *testing.T) {
	const workers, pairs = 24, 24 * 23
	file := bootstrap.NewHostMemory(workers)
	if file == nil {
		t.Skip("this build has no shared memory")
	}
	defer file.Close()
	var sides []*side
	var addresses [][]byte
	for i := range workers {
		s := newSide(t, Config{Patient: true, Peers: workers, HostMemory: uct.HostMemory{File: file, Index: i, Workers: workers}})
		sides, addresses = append(sides, s), append(addresses, s.Address())
	}
	var endpoints [workers][workers]*Endpoint
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i, s := range sides {
		for j, address := range addresses {
			if i != j {
				ep, err := s.Connect(address)
				if err != nil {
					require.NoError(t, err)
				}
				endpoints[i][j] = ep
				s.driver.Lock()
				_, idle := ep.lanes.IdleFor(2)
				if s.driver.Unlock(); !idle {
					t.Fatal("the first message would have to wait")
				}
			}
		}
	}
	runtime.ReadMemStats(&after)
	assert.LessOrEqual(t, (after.Mallocs-before.Mallocs)/pairs, uint64(3), "allocations for each endpoint")
	assert.Less(t, (after.TotalAlloc-before.TotalAlloc)/pairs, uint64(2<<10), "bytes for each endpoint")

	for i, s := range sides {
		for j, ep := range endpoints[i] {
			if i != j {
				require.NoError(t, s.ch.Send(s.ctx, ep, Envelope{Source: int32(i)}, []byte{byte(i), byte(j)}))
			}
		}
	}
	for j, s := range sides {
		for i, ep := range endpoints[j] {
			if got := make([]byte, 2); i != j {
				_, err := s.ch.Recv(s.ctx, ep, Envelope{Source: int32(i)}, got)
				require.NoError(t, err)
				require.Equal(t, []byte{byte(i), byte(j)}, got)
			}
		}
	}
}
