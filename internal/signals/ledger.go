package signals

import (
	"slices"
	"syscall"
	"time"
)

// Spread is how far apart the copies of one signal may arrive, as a batch system goes
// from process to process. An agent holds each copy for so long before it passes it on.
const Spread = 500 * time.Millisecond

// A Route is the way by which a copy of a signal has come to a host.
type Route int

// The routes.
const (
	Direct   Route = iota // to the ranks themselves
	ViaGorun              // as an order on the link
	ViaStep               // to the task of the agent's Slurm step, or to the agent
)

// A Copy is one arrival of a signal.
type Copy struct {
	Signal syscall.Signal
	Route  Route
	At     time.Time
}

// A Ledger knows which signals a host's ranks have had of late. Its zero value knows of none.
type Ledger struct{ receipts []receipt }

// A receipt is a signal that the ranks have had, with the routes whose copies it accounts for.
type receipt struct {
	Copy
	settled [ViaStep + 1]bool
}

// isNear reports whether c came close enough to be the same signal. On a busy host, the witness or gorun may be late.
func (r receipt) isNear(c Copy) bool {
	lag := c.At.Sub(r.At)
	return lag.Abs() <= Spread || r.Route == Direct && (lag < 0 || c.Route == ViaGorun)
}

// Enter takes a direct copy as it arrives, and any other once it has been held for [Spread].
// It reports whether the ranks have yet to be sent this signal.
//
// Two copies by one route are two signals, but the ranks get a signal that
// ends the job only once: at a time limit, Slurm sends SIGTERM twice.
func (l *Ledger) Enter(c Copy) (send bool) {
	l.receipts = slices.DeleteFunc(l.receipts, func(r receipt) bool { return !Ends(r.Signal) && c.At.Sub(r.At) > 4*Spread })
	for i := range l.receipts {
		switch r := &l.receipts[i]; {
		case r.Signal != c.Signal:
		case Ends(c.Signal):
			return false
		case c.Route == Direct, !r.isNear(c):
		case !r.settled[c.Route], r.Route == Direct && c.Route == ViaStep: // both the task and the agent have had that
			r.settled[c.Route] = true
			return false
		}
	}
	r := receipt{Copy: c}
	r.settled[c.Route] = true
	l.receipts = append(l.receipts, r)
	return c.Route != Direct
}
