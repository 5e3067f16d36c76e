//go:build !portable

package shm

import (
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// Both sides must agree on these. A change needs a new addressVersion.
const (
	lineSize  = cpu.LineSize
	ringLines = 32 << 10 / lineSize // a power of two
	maxInline = 1 << 10             // the longest payload in a ring
	blockSize = 16 << 10            // the unit of the bulk area, and a long message's piece
	maxCopy   = blockSize           // the longest message in one record

	bulkBlocks = 2 << 20 / blockSize // in a sender's bulk area
	// blockSkew is where the first block begins. Long buffers mostly begin near the start of a page,
	// and a copy is slow if its two sides lie just apart within their pages.
	blockSkew = 2 << 10
	bulkSize  = (bulkBlocks + 1) * blockSize

	starterLines = 1<<10/lineSize - 1 // room for a hello, a few messages and a close
	maxWorkers   = 1 << 12            // in a host's segment, which then spans 560 GiB of addresses
)

// These are each side's own choice.
const (
	maxHeldBlocks = 1 << 20 / blockSize // by one receiver; with fewer, a block comes round while its reader still has it cached

	drainLimit  = 64            // records from one ring in one Progress
	returnLines = ringLines / 4 // a reader returns ring space in batches of this
	returnBytes = 64 << 10      // and bulk space in batches of this, or at a message's end

	prefetchAfter = 2       // sends with no answer that make a stream
	prefetchLines = 4       // how far ahead a stream takes its lines
	prefetchBlock = 4 << 10 // and how much of its next block a writer takes

	maxPolled   = 16      // rings of a host's segment that are polled directly
	maxPrefault = 8 << 20 // bytes of starters that are worth mapping before they are used

	clockEvery = 1024                  // polls between looks at the clock
	sweepEvery = 10 * time.Millisecond // between a spinning driver's looks at the sockets
)

// A writer that waits for bulk space must be owed a batch.
const _ = uint(maxHeldBlocks*blockSize - returnBytes)
