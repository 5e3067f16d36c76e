package spin

import (
	"math/rand/v2"
	"time"

	"github.com/gorun-mpi/gorun/internal/cpu"
)

// A Yielder offers the core to other threads, and learns from how long that takes
// who shares it. Its zero value is ready. It is not safe for concurrent use.
type Yielder struct {
	yields uint
	// The latest yields in a row that ran nobody, and that ran other pollers.
	empty, shared int
	// hogScore rises with each yield that ran a thread which computes, and falls with any other.
	hogScore int
	// It does not yield before hoggedUntil, and last left its core at moved.
	hoggedUntil, moved time.Duration
	// longTurnEnded is when the last long turn did. displaced says that those have taken a third of the core or more.
	longTurnEnded time.Duration
	displaced     bool
	affinity      affinity
	departure     backOff
}

const (
	// A yield that took less than the first ran nobody, and one that took more than the second ran no poller.
	shortestTurn, longestTurn = 1250 * time.Nanosecond, 100 * time.Microsecond
	// hogsTurn is about the shortest slice that the kernel gives a thread which computes.
	hogsTurn = 700 * time.Microsecond
	// streak is how many like yields in a row are believed.
	streak = 8
)

var epoch = time.Now()

// Yield offers the core, or reports that the caller had better not. Beside a thread
// that computes, each yield gives a whole slice away, while a sleeper is woken at once.
//
// On an oversubscribed core, the turns of all the other pollers can be as long as such a slice, and
// longer once they sleep. So it blames a thread that computes only while another goroutine here is running.
func (y *Yielder) Yield() bool {
	const untimed = 7 // of 8 while nothing is in doubt, to spare the clock
	if y.yields++; y.yields&untimed != 0 && y.empty == 0 && y.hogScore == 0 {
		cpu.Yield()
		return true
	}
	pause := y.hoggedUntil
	yielded := y.timedYield()
	if y.hoggedUntil != pause && !computing() {
		y.hoggedUntil, y.hogScore = pause, 0
	}
	if y.shared >= streak/2 {
		y.affinity.check(time.Since(epoch))
	}
	return yielded
}

func (y *Yielder) timedYield() bool {
	start := time.Since(epoch)
	if start < y.hoggedUntil {
		return false
	}
	cpu.Yield()
	y.note(start, time.Since(epoch)-start)
	return true
}

func (y *Yielder) note(start, turn time.Duration) {
	const step, threshold, longestPause = 8, 20, 50 * time.Millisecond
	y.hogScore, y.displaced = max(0, y.hogScore-1), false
	switch {
	case turn < shortestTurn:
		y.empty, y.shared = y.empty+1, 0
	case turn < longestTurn:
		y.empty, y.shared = 0, y.shared+1
	default:
		y.empty, y.shared = 0, 0
		y.displaced, y.longTurnEnded = start-y.longTurnEnded < 2*turn, start+turn
	}
	if turn > hogsTurn {
		if y.hogScore = min(y.hogScore+step, threshold); y.hogScore == threshold {
			y.hoggedUntil = start + turn + min(16*turn, longestPause)
		}
	}
}

// Alone reports that nobody has wanted the core for a while.
func (y *Yielder) Alone() bool { return y.empty >= streak }

// Shared reports that the last yield ran another poller.
func (y *Yielder) Shared() bool { return y.shared > 0 }

// YieldOrMove is Yield for a poller that should have a core to itself, or whose process computes.
// The kernel can leave two on one core for tens of milliseconds with another idle, so one of them moves.
func (y *Yielder) YieldOrMove() bool {
	if !y.timedYield() {
		y.shared = 0
		return false
	}
	if y.shared >= streak/2 {
		y.MaybeMove()
	} else if y.displaced && rand.N(2) == 0 {
		y.leave(y.longTurnEnded)
	}
	return true
}

// leave is for a poller that takes turns with a thread which computes, most likely its peer between two calls.
// If no core is free, it soon finds itself displaced again, and so tries ever more rarely.
func (y *Yielder) leave(now time.Duration) {
	if y.departure.allows(now) && !computing() {
		y.hogScore, y.hoggedUntil, y.moved = 0, 0, now
		cpu.Move()
	}
}

// A backOff spaces out tries that keep being needed.
type backOff struct{ next, interval time.Duration }

func (b *backOff) allows(now time.Duration) bool {
	const shortest, longest = 250 * time.Microsecond, time.Second
	if now < b.next {
		return false
	}
	if now-b.next > 2*b.interval {
		b.interval = 0
	}
	b.interval = min(max(2*b.interval, shortest), longest)
	b.next = now + b.interval
	return true
}

// MaybeMove is for a poller that seems to share its core with its peer. Chance decides who moves, or both would.
func (y *Yielder) MaybeMove() {
	const odds, betweenMoves = 8, 2 * time.Millisecond // with no idle core to find, moving is all loss
	if now := time.Since(epoch); rand.N(odds) == 0 && now-y.moved > betweenMoves {
		y.shared, y.moved = 0, now
		cpu.Move()
	}
}
