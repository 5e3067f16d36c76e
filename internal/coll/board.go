package coll

import (
	"math/bits"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/spin"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A board is memory that all ranks of a one-host team map. They use it in steps: each
// writes its own slot, waits until all have, and reads any. There are two sets of
// slots, used in turn, since a rank that has begun step s+1 has done reading step s.
// Short broadcasts take no step, but go through the logs: see [bcastLog].
type board struct {
	segment uct.Segment
	layout  boardLayout
	step    uint64
	// logged is what the logs have taken since the last step, and broadcasts counts their entries ever.
	logged     logCursor
	broadcasts uint64
	unseen     uint64 // waits since the last that needed the worker
	// slots are those of this step, and mine this rank's of the next.
	slots []slot
	mine  *slot
	// arrived is how many ranks, from 0, are known to have posted this step.
	arrived int
	// crowded is rank 0's word for all, since it bears on the choice of algorithms.
	crowded  bool
	core     int // where a crowded rank last posted from
	operands [][]byte
	yielder  spin.Yielder
	slice    spin.Slice
	courier  cpu.Courier
}

const (
	// callsBeforeBoard spares a short-lived team the cost of making one.
	callsBeforeBoard = 16
	// maxBoards bounds a rank's shared memory. Further teams use messages.
	maxBoards = 8
	// quickLooks is how often a rank with its own core looks at the board before it also polls the worker.
	quickLooks = 256
	// mostYields is how often one that shares its core gives it up before that.
	mostYields = 8
)

// openBoard is collective. Unless it works on every rank, none has a board.
func (t *Team) openBoard() {
	if len(t.hosts) > 1 || t.size == 1 {
		return
	}
	const maxKey = 255
	hasRoom := t.hub.boards.Add(1) <= maxBoards
	var segment uct.Segment
	offer := t.scratch(2 + maxKey) // | crowded 1 | length of the key 1 | key |
	key := offer[1:]
	offer[0] = byteOf(t.hub.config.Crowded)
	if key[0] = 0; t.rank == 0 && hasRoom {
		if segment, _ = t.hub.worker.AllocateSegment(boardSize(t.size)); segment != nil && len(segment.Key()) <= maxKey {
			key[0] = byte(copy(key[1:], segment.Key()))
		}
	}
	t.bcastWithin(t.all, offer)
	if t.rank != 0 && hasRoom && key[0] > 0 && t.err == nil {
		segment, _ = t.hub.worker.AttachSegment(t.ctx, key[1:1+int(key[0])])
	}
	if t.allAgree(segment != nil && len(segment.Bytes()) >= boardSize(t.size)) {
		t.board = &board{
			segment: segment, layout: newBoardLayout(segment.Bytes(), t.size),
			crowded: offer[0] != 0, operands: make([][]byte, t.size),
		}
		t.board.turn(t.rank)
		return
	}
	t.hub.boards.Add(-1)
	if segment != nil {
		_ = segment.Close()
	}
}

// allAgree is a dissemination barrier that also carries a vote.
func (t *Team) allAgree(yes bool) bool {
	votes := t.scratch(2)
	votes[0] = byteOf(yes)
	for round := range bits.Len(uint(t.size - 1)) {
		t.exchange(t.all.ahead(1<<round), votes[:1], t.all.ahead(-1<<round), votes[1:])
		votes[0] &= votes[1]
	}
	return votes[0] == 1 && t.err == nil
}

func byteOf(yes bool) byte {
	if yes {
		return 1
	}
	return 0
}

func (t *Team) closeBoard() {
	if t.board != nil {
		_ = t.board.segment.Close()
		t.board = nil
		t.hub.boards.Add(-1)
	}
}

// turn finds the slots for b.step.
func (b *board) turn(rank int) {
	b.slots, b.mine = b.layout.slots[b.step%2], b.layout.slot(b.step+1, rank)
}

// draft returns this rank's slot for the next step, in which it will post up to size bytes.
func (t *Team) draft(size int) []byte { return t.board.mine.data(size) }

// posted returns what a rank posted in the last step, given the same size as its draft.
func (t *Team) posted(rank, size int) []byte { return t.board.slots[rank].data(size) }

// post publishes this rank's draft, waits for everyone's, and reports whether the call may go on.
func (t *Team) post() bool {
	t.publish()
	return t.collect()
}

// publish is the first half of post. Until the lines have crossed, a little work is free.
func (t *Team) publish() {
	if t.err != nil {
		return
	}
	b := t.board
	b.step++
	race.Sending()
	b.mine.hash = t.hash
	if b.crowded {
		b.core = cpu.Core()
		cpu.StoreRelease(&b.mine.core, int64(b.core))
	}
	cpu.Publish(&b.mine.step, b.step)
	b.turn(t.rank)
	b.logged = logCursor{}
}

func (t *Team) collect() bool {
	if t.err != nil {
		return false
	}
	b := t.board
	b.arrived = 0
	cpu.Fence() // between the post and the look for sleepers
	t.beginWait()
	if !b.crowded {
		for looks := 0; looks < quickLooks && !t.allPosted(); looks++ {
			cpu.Pause()
		}
	} else if t.hub.config.Processes {
		t.takeTurns(b.core)
	}
	if b.arrived < t.size {
		t.awaitPosts()
	}
	race.Received()
	// All have done with the other slot, and taking its line now overlaps with the rest of the call.
	cpu.PrefetchForWrite(&b.mine.short[0])
	if b.layout.sleepers.Load() != 0 && t.err == nil {
		t.nudgeSleepers(b.step)
	}
	return t.err == nil
}

// takeTurns is the first wait of ranks that share cores. Giving the core up helps only
// if a rank that has yet to post is queued on it, and otherwise costs a round of switches.
func (t *Team) takeTurns(core int) {
	const mostLooks = 256
	for yields, looks := 0, 0; yields < mostYields && !t.allPosted(); {
		if looks++; looks < mostLooks && core != cpu.UnknownCore && !t.isWanted(core) {
			cpu.Pause()
			continue
		}
		if !t.board.yielder.Yield() {
			return
		}
		yields, looks = yields+1, 0
	}
}

func (t *Team) isWanted(core int) bool {
	b := t.board
	for rank := b.arrived; rank < t.size; rank++ {
		if b.layout.slot(b.step, rank).step.Load() != b.step && b.layout.slot(b.step-1, rank).core.Load() == int64(core) {
			return true
		}
	}
	return false
}

// allPosted stops at a rank that has not posted, or has posted for another call.
func (t *Team) allPosted() bool {
	b := t.board
	for ; b.arrived < t.size; b.arrived++ {
		if slot := &b.slots[b.arrived]; b.arrived != t.rank && (slot.step.Load() != b.step || slot.hash != t.hash) {
			t.awaited = b.arrived
			return false
		}
	}
	return true
}

func (t *Team) awaitPosts() {
	b := t.board
	if t.spinUntil(b.arrived, t.allPosted); b.arrived == t.size {
		return
	}
	defer t.declareSleep(b.step)()
	for t.err == nil && !t.allPosted() {
		missing := b.arrived
		slot := &b.slots[missing]
		t.sleepUntil(missing, func() bool { return slot.step.Load() == b.step })
		if t.err == nil && slot.hash != t.hash {
			t.check(missing, engine.ErrType)
		}
	}
}
