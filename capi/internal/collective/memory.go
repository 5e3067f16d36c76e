package collective

import (
	"math/bits"
	"slices"
	"strconv"
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/core"
)

// allocations holds what MPI_Alloc_mem has given, by the address that the program has.
var allocations = struct {
	sync.Mutex
	live map[abi.Address][]byte
	// exposed have been freed while a window still had them, as programs often do just before they free that.
	exposed [][]byte
}{live: map[abi.Address][]byte{}}

// leastAlignment is malloc's.
const leastAlignment = 16

// AllocMem implements MPI_Alloc_mem.
func AllocMem(size int, info *object.Info) (abi.Address, error) {
	if size < 0 {
		return 0, object.Errorf(abi.ErrArg, "the size is %d", size)
	}
	alignment := leastAlignment
	text, _ := info.Get("mpi_minimum_memory_alignment")
	if asked, err := strconv.ParseUint(text, 10, 40); err == nil && bits.OnesCount64(asked) == 1 {
		alignment = max(alignment, int(asked))
	}
	memory, err := alloc(size)
	if err == nil && padding(memory, alignment) != 0 {
		_ = object.World.Core.FreeMemory(memory) // nothing has it yet
		memory, err = alloc(size + alignment)
	}
	if err != nil {
		return 0, err
	}
	base := abi.AddressOf(memory).Add(padding(memory, alignment))
	allocations.Lock()
	defer allocations.Unlock()
	allocations.live[base] = memory
	return base, nil
}

func alloc(size int) ([]byte, error) {
	if size > core.MaxAlloc {
		return nil, object.Errorf(abi.ErrNoMem, "%d bytes are more than memory can hold", size)
	}
	memory, err := object.World.Core.Alloc(size)
	if err != nil {
		return nil, object.Errorf(abi.ErrNoMem, "%w", err)
	}
	return memory, nil
}

func padding(memory []byte, alignment int) int { return -int(abi.AddressOf(memory)) & (alignment - 1) }

// FreeMem implements MPI_Free_mem.
func FreeMem(base abi.Address) error {
	if base == 0 {
		return nil
	}
	allocations.Lock()
	defer allocations.Unlock()
	memory, found := allocations.live[base]
	if !found {
		return object.Errorf(abi.ErrBase, "address %#x is not from MPI_Alloc_mem, or it was freed before", base)
	}
	delete(allocations.live, base)
	allocations.exposed = slices.DeleteFunc(append(allocations.exposed, memory), func(memory []byte) bool {
		return object.World.Core.FreeMemory(memory) == nil
	})
	return nil
}
