package rma

import (
	"bytes"
	"context"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/enginetest"
)

// A remoteFixture is one worker's memory, and another's access to it.
type remoteFixture struct {
	owner, accessor *side
	endpoint        *engine.Endpoint
	memory          *Memory
	remote          *RemoteMemory
}

func eachRemoteMemory(t *testing.T, size int, test func(*testing.T, remoteFixture)) {
	t.Helper()
	ways := []string{"allocated", "registered", "allocated over tcp"}
	if enginetest.HasRDMA() {
		ways = append(ways, "allocated over rdma")
	}
	for _, way := range ways {
		t.Run(way, func(t *testing.T) {
			config := engine.Config{Waiting: engine.YieldGoroutine}
			if transport, only := strings.CutPrefix(way, "allocated over "); only {
				config.Allowed = []string{transport}
			}
			f := remoteFixture{owner: newSide(t, config), accessor: newSide(t, config)}
			var err error
			if way == "registered" {
				f.memory, err = f.owner.Register(make([]byte, size))
			} else {
				f.memory, err = f.owner.Allocate(size)
			}
			require.NoError(t, err)
			defer f.memory.Close()
			f.endpoint, err = f.accessor.Connect(f.owner.Address())
			require.NoError(t, err)
			f.remote, err = f.accessor.Unpack(t.Context(), f.endpoint, f.memory.Key())
			require.NoError(t, err)
			defer f.remote.Close()
			assert.Equal(t, way == "allocated" && f.endpoint.Transport() == "shm", f.remote.Mapped())
			test(t, f)
		})
	}
}

func TestRemotePutsLandInFenceOrder(t *testing.T) {
	const size = 1 << 20
	eachRemoteMemory(t, size, func(t *testing.T, f remoteFixture) {
		ctx, r := t.Context(), f.remote
		require.NoError(t, r.Put(ctx, bytes.Repeat([]byte{1}, size), 0))
		require.NoError(t, r.Fence(ctx))
		require.NoError(t, r.Put(ctx, []byte{2, 3}, size-2))
		require.NoError(t, r.Flush(ctx))
		want := append(bytes.Repeat([]byte{1}, size-2), 2, 3)
		assert.True(t, bytes.Equal(want, f.memory.Bytes()))
		got := make([]byte, r.Size())
		require.NoError(t, r.Get(ctx, got, 0))
		assert.True(t, bytes.Equal(want, got))
	})
}

func TestRemoteAtomicsReturnTheOldValue(t *testing.T) {
	eachRemoteMemory(t, 64, func(t *testing.T, f remoteFixture) {
		ctx, r := t.Context(), f.remote
		expect := func(want uint64) func(uint64, error) {
			return func(got uint64, err error) {
				t.Helper()
				require.NoError(t, err)
				assert.Equal(t, want, got)
			}
		}
		for word := Int8; word <= Int64; word++ {
			offset := 16*int(word) + word.Size()
			expect(0)(r.Swap(ctx, word, 5, offset))
			expect(5)(r.FetchAdd(ctx, word, 2, offset))
			expect(7)(r.CompareAndSwap(ctx, word, 6, 1, offset))
			expect(7)(r.CompareAndSwap(ctx, word, 7, 9, offset))
			expect(9)(r.FetchAdd(ctx, word, math.MaxUint64-8, offset))
		}
		assert.Equal(t, make([]byte, 64), f.memory.Bytes(), "no carry reached a neighbour")
		require.NoError(t, r.Add(ctx, Float32, []byte{0, 0, 0xc0, 0x3f}, 4))
		require.NoError(t, r.Fence(ctx))
		expect(uint64(math.Float32bits(1.5)))(r.FetchAdd(ctx, Float32, uint64(math.Float32bits(1)), 4))
		expect(uint64(math.Float32bits(2.5)))(r.Swap(ctx, Float32, 0, 4))
	})
}

func TestRemoteAccessOutOfBoundsIsAnError(t *testing.T) {
	eachRemoteMemory(t, 16, func(t *testing.T, f remoteFixture) {
		ctx, r := t.Context(), f.remote
		for _, offset := range []int{-1, 9, 17, math.MaxInt} {
			require.ErrorIs(t, r.Put(ctx, make([]byte, 8), offset), ErrOutOfBounds)
			require.ErrorIs(t, r.Get(ctx, make([]byte, 8), offset), ErrOutOfBounds)
		}
		_, err := r.FetchAdd(ctx, Int64, 1, 4)
		require.ErrorIs(t, err, ErrOutOfBounds)
		require.ErrorIs(t, r.Add(ctx, Int32, make([]byte, 6), 0), ErrOutOfBounds)

		// The owner does not take the key's word for the size.
		key := f.memory.key
		key.size, key.device = 1<<20, nil
		forged, err := f.accessor.Unpack(ctx, f.endpoint, key.pack())
		require.NoError(t, err)
		defer forged.Close()
		require.ErrorIs(t, forged.Get(ctx, make([]byte, 8), 16), ErrOutOfBounds)
		require.NoError(t, forged.Put(ctx, make([]byte, 8), 16))
		require.ErrorIs(t, forged.Flush(ctx), ErrOutOfBounds)
	})
}

func TestRemoteAccessWithAStaleKeyIsAnError(t *testing.T) {
	eachRemoteMemory(t, 16, func(t *testing.T, f remoteFixture) {
		ctx, key, region := t.Context(), f.memory.Key(), f.memory.region.Load()
		require.NoError(t, f.memory.Close())
		late, err := f.accessor.Unpack(ctx, f.endpoint, key)
		require.NoError(t, err)
		defer late.Close()
		for _, r := range []*RemoteMemory{f.remote, late} {
			require.ErrorIs(t, r.Get(ctx, make([]byte, 8), 0), ErrStaleKey)
			_, err := r.Swap(ctx, Int64, 1, 0)
			require.ErrorIs(t, err, ErrStaleKey)
			if err = r.Put(ctx, []byte{1}, 0); err == nil {
				err = r.Flush(ctx)
			}
			require.ErrorIs(t, err, ErrStaleKey)
		}
		assert.Equal(t, make([]byte, 16), region.bytes)
		runtime.KeepAlive(region)
	})
}

func TestGetUnderWaySeesNothingWrittenAfterClose(t *testing.T) {
	a, owner := join(t, "tcp")
	buffer := bytes.Clone(enginetest.Content(1, enginetest.Long))
	memory, err := owner.Register(buffer)
	require.NoError(t, err)
	require.NoError(t, a.start())

	// This is a Get in two halves, so that the answer waits at the owner in between.
	emulated := &emulation{service: a.Service, endpoint: a.peer, id: memory.key.id}
	require.NoError(t, emulated.send(a.ctx, accessRequest{atomicOp: atomicOp{verb: get, operand: enginetest.Long}}))
	_, err = a.channel.Probe(a.ctx, a.peer, engine.Envelope{})
	require.NoError(t, err)
	require.NoError(t, memory.Close())
	clear(buffer)

	got := make([]byte, enginetest.Long)
	_, err = a.channel.Recv(a.ctx, a.peer, engine.Envelope{}, got)
	require.NoError(t, err)
	assert.True(t, bytes.Equal(enginetest.Content(1, enginetest.Long), got))
}

func TestUnpackKeyThatIsCutShortGivesNoSlowerAccess(t *testing.T) {
	eachRemoteMemory(t, 8, func(t *testing.T, f remoteFixture) {
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		_, err := f.accessor.Unpack(ctx, f.endpoint, f.memory.Key())
		require.ErrorIs(t, err, context.Canceled)
	})
}

func TestRemoteAccessFailsWithItsPeer(t *testing.T) {
	eachRemoteMemory(t, 8, func(t *testing.T, f remoteFixture) {
		ctx := t.Context()
		require.NoError(t, f.endpoint.Flush(ctx))
		require.NoError(t, f.remote.Get(ctx, make([]byte, 8), 0))
		require.NoError(t, f.owner.Close())
		var err error
		for err == nil {
			err = f.remote.Get(ctx, make([]byte, 8), 0)
		}
		assert.Regexp(t, "reset|unreachable", err)
	})
}

func TestRemoteMemoryOfOnesOwnKeepsItsSegment(t *testing.T) {
	eachRemoteMemory(t, 8, func(t *testing.T, f remoteFixture) {
		itself, err := f.owner.Connect(f.owner.Address())
		require.NoError(t, err)
		memory, err := f.owner.Allocate(8)
		require.NoError(t, err)
		r, err := f.owner.Unpack(t.Context(), itself, memory.Key())
		require.NoError(t, err)
		require.NoError(t, memory.Close())
		for range 3 {
			runtime.GC()
			require.ErrorIs(t, r.Get(t.Context(), make([]byte, 8), 0), ErrStaleKey)
		}
	})
}

func TestUnpackKeyRefusesAnotherWorkersKey(t *testing.T) {
	eachRemoteMemory(t, 8, func(t *testing.T, f remoteFixture) {
		key := f.memory.key
		key.worker += 2
		_, err := f.accessor.Unpack(context.Background(), f.endpoint, key.pack())
		require.ErrorContains(t, err, "the endpoint leads to")
	})
}

func FuzzMemoryKey(f *testing.F) {
	f.Add(memoryKey{worker: 1, id: 2, size: 3, segment: []byte("key")}.pack())
	f.Add(memoryKey{worker: 1, id: 2, size: 3, segment: []byte("key"), data: []byte("arena"), offset: 4}.pack())
	f.Fuzz(func(t *testing.T, packed []byte) {
		if key, err := unpackMemoryKey(packed); err == nil {
			assert.Equal(t, packed, key.pack())
		}
	})
}

func FuzzAccessRequest(f *testing.F) {
	for v := put; v <= swapEach; v++ {
		f.Add(accessRequest{memory: 1, offset: 8, atomicOp: atomicOp{verb: v, word: Int32, operand: 4}, data: []byte{0, 0, 0, 0, 1, 2, 3, 4}}.appendTo(nil))
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		request, ok := decodeAccessRequest(packed)
		if !ok {
			return
		}
		var s Service
		memory := make([]byte, 64)
		s.regions.Store(uint64(1), privateRegion(memory[16:48]))
		_, outcome := s.perform(request)
		assert.NotZero(t, outcome)
		assert.Equal(t, make([]byte, 32), append(memory[:16:16], memory[48:]...), "nothing outside the region is written")
	})
}
