package progress

import (
	"context"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/internal/spin"
)

// While the program keeps every P busy, a goroutine that parks gets one back only after 10 or
// 20 ms. By then its peer has parked too, and every message costs as much. So a spinner that
// sees goroutines queue for a P holds on to its own, and gives only the core away.
//
// That keeps a P from the program, which is worth it in a lively exchange and not in a long
// wait. So holding spends an allowance, which each wait adds to, and the passing of time a little.
const (
	holdPerWait = 500 * time.Microsecond
	holdShare   = 8 // of time
	longestHold = 100 * time.Millisecond
	// shortestHold is what a peer that has parked needs to come back.
	shortestHold = 40 * time.Millisecond
	napTime      = 50 * time.Microsecond
)

// A holdAllowance belongs to the spinner.
type holdAllowance struct {
	spent time.Duration // and not yet earned back
	// It was last brought up to date at this time, and this many turns.
	at    time.Duration
	turns uint64
}

// allows adds what has been earned, and reports whether a hold may begin.
func (b *holdAllowance) allows(now time.Duration, turns uint64) bool {
	earned := (now-b.at)/holdShare + holdPerWait*time.Duration(turns-b.turns)
	b.spent, b.at, b.turns = max(0, b.spent-earned), now, turns
	return b.spent <= longestHold-shortestHold
}

// spend reports whether the hold may go on.
func (b *holdAllowance) spend(now time.Duration) bool {
	b.spent, b.at = min(b.spent+now-b.at, longestHold), now
	return b.spent < longestHold
}

func (d *Driver) mayHold() bool {
	if d.policy != Spin && d.policy != YieldCore {
		return false
	}
	again := d.turns-d.holding.turns <= 2
	if !d.holding.allows(Now(), d.turns) || !spin.Saturated() {
		return false
	}
	// A peer that answers only when this side lets go, wait after wait, is likely on the same core.
	if again && d.policy == Spin {
		d.yielder.MaybeMove()
	}
	return true
}

// holdUnlocking passes the time between two polls of a hold, or reports that it is over.
func (d *Driver) holdUnlocking(ctx context.Context) bool {
	if !d.holding.spend(Now()) || ctx.Err() != nil {
		return false
	}
	d.Unlock()
	defer d.Lock()
	if d.slice.IsOld() {
		spin.Renew()
	}
	if !d.yielder.YieldOrMove() {
		cpu.Nap(napTime)
	}
	return true
}
