package coll

import (
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/race"
)

// longestLogged leaves room in a log for several broadcasts between two steps.
const longestLogged = 32 * kib

// bcastLog: the root writes n bytes once and goes on, and each other rank waits for the root alone.
//
// All ranks count the same entries and bytes off the logs. A step shows that all have read what came before, and so empties them.
func bcastLog(t *Team, c *Call) {
	b := t.board
	if !b.logged.hasRoom(len(c.Recv)) && !t.post() {
		return
	}
	e, data := b.layout.logs[c.Root].next(&b.logged, len(c.Recv))
	b.broadcasts++
	if t.rank == c.Root {
		race.Sending()
		b.courier.Copy(data, c.Recv)
		e.hash = t.hash
		cpu.Publish(&e.number, b.broadcasts)
		if cpu.Fence(); b.layout.sleepers.Load() != 0 {
			t.nudgeSleepers(t.hash)
		}
		return
	}
	if t.awaitEntry(e, c.Root); t.err == nil {
		race.Received()
		t.take(c.Recv, c.Root, data)
	}
}

func (t *Team) awaitEntry(e *entry, root int) {
	b := t.board
	written := func() bool { return e.number.Load() == b.broadcasts && e.hash == t.hash }
	t.beginWait()
	for looks := 0; !b.crowded && looks < quickLooks && !written(); looks++ {
		cpu.Pause()
	}
	for yields := 0; b.crowded && t.hub.config.Processes && yields < mostYields && !written() && b.yielder.Yield(); {
		yields++
	}
	if written() {
		return
	}
	if t.spinUntil(root, written); !written() {
		defer t.declareSleep(t.hash)()
		t.sleepUntil(root, written)
	}
}
