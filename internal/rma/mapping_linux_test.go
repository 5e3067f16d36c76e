//go:build !portable

package rma

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// surelyCollected is a size whose Close runs a collection.
const surelyCollected = 1 << 30

func TestCloseUnmapsLargeMemoryThoughItsHandlesAreKept(t *testing.T) {
	eachRemoteMemory(t, 8, func(t *testing.T, f remoteFixture) {
		if !f.remote.Mapped() {
			t.Skip("nothing is mapped")
		}
		memory, err := f.owner.Allocate(surelyCollected)
		require.NoError(t, err)
		remote, err := f.accessor.Unpack(t.Context(), f.endpoint, memory.Key())
		require.NoError(t, err)
		owners, peers := memory.region.Load().segment.Bytes(), remote.mapped.region.Load().segment.Bytes()

		require.NoError(t, remote.Close())
		require.ErrorIs(t, unix.Msync(peers, unix.MS_ASYNC), unix.ENOMEM)
		require.NoError(t, unix.Msync(owners, unix.MS_ASYNC))
		require.NoError(t, memory.Close())
		require.ErrorIs(t, unix.Msync(owners, unix.MS_ASYNC), unix.ENOMEM)

		assert.Nil(t, memory.Bytes())
		require.ErrorIs(t, remote.Put(t.Context(), []byte{1}, 0), engine.ErrClosed)
	})
}

func TestPinnedMemoryStaysMappedWhileItsRemoteMemoryIsInUse(t *testing.T) {
	eachRemoteMemory(t, 8, func(t *testing.T, f remoteFixture) {
		if f.memory.region.Load().segment == nil {
			t.Skip("nothing is mapped")
		}
		memory, err := f.owner.Allocate(surelyCollected)
		require.NoError(t, err)
		buffer := memory.Bytes()
		f.remote.Pin(memory)
		require.NoError(t, memory.Close())
		require.NoError(t, f.remote.Get(t.Context(), buffer[:8], 0))
		require.NoError(t, f.remote.Put(t.Context(), buffer[surelyCollected-8:], 0))
	})
}
