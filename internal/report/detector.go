package report

import "time"

// DefaultStall is how long all ranks must wait before that is reported.
const DefaultStall = 10 * time.Second

// A Pulse shows whether a rank is getting anywhere.
type Pulse struct {
	// Waiting says that some goroutine is blocked in a call.
	Waiting bool
	// Activity changes whenever a call is made or a byte of the user's moves.
	Activity uint64
	// CPU is the processor time that the rank's process has used.
	CPU time.Duration
}

// A Detector finds stalls in the ranks' pulses. It has no clock of its own.
type Detector struct {
	// After is how long a stall must last.
	After time.Duration

	last         map[int]Pulse
	lastAt, calm time.Time
	reported     bool
}

// Interval is how often to take the pulses.
func (d *Detector) Interval() time.Duration { return max(d.After/10, 50*time.Millisecond) }

// idleShare is the part of a core that a process may use and still count as not computing.
const idleShare = 0.1

// Observe takes the pulses of all ranks that are still running, by rank. A rank that did
// not answer has the zero Pulse. It returns true once for each stall.
func (d *Detector) Observe(now time.Time, pulses map[int]Pulse) bool {
	calm := len(pulses) > 0 && len(pulses) == len(d.last)
	for rank, p := range pulses {
		before := d.last[rank]
		if p.Activity != before.Activity {
			d.reported = false
		}
		calm = calm && p.Waiting && before.Waiting && p.Activity == before.Activity &&
			float64(p.CPU-before.CPU) <= idleShare*float64(now.Sub(d.lastAt))
	}
	d.last, d.lastAt = pulses, now
	if !calm {
		d.calm = now
	}
	if d.reported || now.Sub(d.calm) < d.After {
		return false
	}
	d.reported = true
	return true
}
