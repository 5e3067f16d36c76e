package arena_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/arena"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

const size = 1 << 20

func newHeap(t *testing.T) *arena.Heap {
	w, err := engine.NewWorker(engine.Config{LoopbackOnly: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, w.Close()) })
	if alloc(t, w.Heap(), arena.MinShared); !w.Heap().IsShared() {
		t.Skip("no memory is shared")
	}
	return w.Heap()
}

func alloc(t *testing.T, h *arena.Heap, size int) []byte {
	buffer, err := h.Alloc(size)
	require.NoError(t, err)
	return buffer
}

func free(t *testing.T, h *arena.Heap, buffer []byte) { assert.NoError(t, h.Free(buffer, func() {})) }

// share grants a buffer of the owner's to another heap.
func share(t *testing.T, owner, other *arena.Heap, buffer []byte) (*arena.Grant, *arena.View) {
	grant, peer := owner.Grant(buffer), other.Peer(1)
	index := grant.Location.Arena()
	require.NoError(t, peer.Attach(context.Background(), index, owner.Key(index)))
	view := peer.View(grant.Location, len(buffer))
	require.False(t, view.IsZero())
	t.Cleanup(view.Release)
	return &grant, &view
}

func TestAllocationsAreZeroedAndNeverOverlap(t *testing.T) {
	h, random := newHeap(t), rand.New(rand.NewPCG(1, 2))
	var live [][]byte
	for range 2000 {
		if len(live) > 0 && random.IntN(5) < 2 {
			i := random.IntN(len(live))
			b := live[i]
			require.Equal(t, []byte{byte(len(b)) | 1, byte(len(b)) | 1}, []byte{b[0], b[len(b)-1]})
			free(t, h, b)
			live = slices.Delete(live, i, i+1)
			continue
		}
		b := alloc(t, h, arena.MinShared*(1+random.IntN(8))+random.IntN(2)*random.IntN(1000))
		require.True(t, h.Holds(b))
		require.Zero(t, b[0]|b[len(b)-1])
		b[0], b[len(b)-1] = byte(len(b))|1, byte(len(b))|1
		live = append(live, b)
	}
	address := func(b []byte) int { return int(uintptr(unsafe.Pointer(&b[0]))) }
	slices.SortFunc(live, func(a, b []byte) int { return address(a) - address(b) })
	for i, b := range live[1:] {
		require.GreaterOrEqual(t, address(b), address(live[i])+len(live[i]))
	}
}

func TestArenasOfAClosedWorkerAreUnmappedOnceItIsUnreachable(t *testing.T) {
	shared := false
	if t.Run("its life", func(t *testing.T) { shared = newHeap(t).IsShared() }); !shared {
		t.Skip("no memory is shared")
	}
	require.Eventually(t, func() bool {
		runtime.GC()
		maps, err := os.ReadFile("/proc/self/maps")
		return err == nil && !bytes.Contains(maps, []byte("gorun-segment"))
	}, 10*time.Second, time.Millisecond)
}

func residentPages(t *testing.T, memory []byte) int {
	pages := make([]byte, len(memory)/os.Getpagesize())
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&memory[0])), uintptr(len(memory)), uintptr(unsafe.Pointer(&pages[0])))
	require.Zero(t, errno)
	return len(pages) - bytes.Count(pages, []byte{0})
}

func TestFreeGivesPagesBackThoughAPeerHasThemMapped(t *testing.T) {
	if testing.Short() {
		t.Skip("the short tests also run under qemu-user, which gives no page back")
	}
	owner, other := newHeap(t), newHeap(t)
	buffer := alloc(t, owner, size)
	grant, view := share(t, owner, other, buffer)
	seen := view.Bytes(0, size)
	copy(buffer, bytes.Repeat([]byte{7}, size))
	require.Equal(t, buffer, seen)
	require.Equal(t, size/os.Getpagesize(), residentPages(t, seen))
	grant.Release()
	free(t, owner, buffer)
	assert.Zero(t, residentPages(t, seen))
}

func TestOnlyABufferWithinALiveAllocationIsGranted(t *testing.T) {
	h := newHeap(t)
	buffer, freed := alloc(t, h, size-1), alloc(t, h, size)
	free(t, h, freed)
	for _, b := range [][]byte{nil, make([]byte, size), alloc(t, h, 10), freed, unsafe.Slice(&buffer[0], size)} {
		assert.True(t, h.Grant(b).Location.IsZero())
	}
	assert.False(t, h.Grant(buffer[5:]).Location.IsZero())
}

func TestEachPieceIsClaimedOnce(t *testing.T) {
	owner, other := newHeap(t), newHeap(t)
	grant, view := share(t, owner, other, alloc(t, owner, size))
	count := func(claim func(int) bool) (n int) {
		for claim(arena.MaxPieces) {
			n++
		}
		return n
	}
	byPeer := make(chan int)
	go func() { byPeer <- count(view.Claim) }()
	assert.Equal(t, arena.MaxPieces, count(grant.Claim)+<-byPeer)
}

func TestClosedGateStaysClosedWhenItsWordIsUsedAgain(t *testing.T) {
	owner, other := newHeap(t), newHeap(t)
	buffer := alloc(t, owner, size)
	grant, stale := share(t, owner, other, buffer)
	require.True(t, stale.Write(3, []byte{1}))
	grant.Release()
	_, fresh := share(t, owner, other, buffer)
	assert.False(t, stale.IsOpen())
	assert.False(t, stale.Claim(2))
	assert.False(t, stale.Write(4, []byte{2}))
	assert.True(t, fresh.Write(5, []byte{3}))
	other.Close()
	assert.False(t, fresh.Write(6, []byte{4}))
	assert.Equal(t, []byte{1, 0, 3, 0}, buffer[3:7])
}

func TestOwnerSeesAWriteThatOutlastsItsClose(t *testing.T) {
	owner, other := newHeap(t), newHeap(t)
	grant, view := share(t, owner, other, alloc(t, owner, size))
	require.True(t, view.Claim(2))
	grant.Close()
	assert.True(t, grant.IsWritten())
	assert.False(t, view.Claim(2))
	view.EndWrite()
	assert.False(t, grant.IsWritten())
}

func TestFreeWaitsForItsGrants(t *testing.T) {
	h := newHeap(t)
	buffer := alloc(t, h, size)
	buffer[0] = 1
	grant := h.Grant(buffer)
	require.NoError(t, h.Free(buffer, func() {
		time.AfterFunc(5*time.Millisecond, func() {
			assert.EqualValues(t, 1, buffer[0])
			grant.Release()
		})
	}))
	assert.Zero(t, buffer[0])
}

func TestViewOutlivesItsPeer(t *testing.T) {
	owner, other := newHeap(t), newHeap(t)
	buffer := alloc(t, owner, size)
	buffer[9] = 1
	grant, view := share(t, owner, other, buffer)
	peer := other.Peer(1)
	other.DropPeer(1)
	assert.Equal(t, []byte{1}, view.Bytes(9, 10))
	late := peer.View(grant.Location, size)
	assert.True(t, late.IsZero())
}

func TestViewLiesWithinItsArenaWhateverTheLocation(t *testing.T) {
	owner, other := newHeap(t), newHeap(t)
	share(t, owner, other, alloc(t, owner, size))
	random, viewed := rand.New(rand.NewPCG(3, 4)), 0
	for range 200 {
		length := 1 + random.IntN(1<<26)
		view := other.Peer(1).View(arena.Location{random.Uint64() >> (30 + random.IntN(20)), random.Uint64()}, length)
		if !view.IsZero() {
			viewed++
			view.IsOpen()
			require.Equal(t, []byte{0}, view.Bytes(length-1, length))
			view.Release()
		}
	}
	assert.Positive(t, viewed)
}

func TestShortAllocationsShareAnArenaWithLongOnesAndComeZeroed(t *testing.T) {
	h, random := newHeap(t), rand.New(rand.NewPCG(1, 2))
	var held [][]byte
	for range 300 {
		size := 1 + random.IntN([]int{200, 2 * arena.MinShared}[random.IntN(2)])
		b := alloc(t, h, size)
		require.True(t, h.Holds(b))
		require.Equal(t, size, bytes.Count(b, []byte{0}))
		copy(b, bytes.Repeat([]byte{byte(size) | 1}, size))
		held = append(held, b)
		if i := random.IntN(2 * len(held)); i < len(held) {
			b = held[i]
			require.Equal(t, len(b), bytes.Count(b, []byte{byte(len(b)) | 1}))
			require.NoError(t, h.Free(b, func() {}))
			held = slices.Delete(held, i, i+1)
		}
	}
}

func TestShortAllocationsThatComeAndGoKeepFewPages(t *testing.T) {
	if testing.Short() {
		t.Skip("the short tests also run under qemu-user, which gives no page back")
	}
	const short, times = 1000, 2000
	h := newHeap(t)
	last := alloc(t, h, short)
	passed := unsafe.Slice(&last[0], short*times)
	for range times {
		next := alloc(t, h, short)
		next[0] = 1
		free(t, h, last)
		require.EqualValues(t, 1, next[0])
		last = next
	}
	assert.LessOrEqual(t, residentPages(t, passed)*os.Getpagesize(), 2*arena.MinShared)
}
