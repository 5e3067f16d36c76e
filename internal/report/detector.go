package report

import "time"

// DefaultStall is how long all ranks must wait before that is reported.
const DefaultStall = 10 * time.Second

// ShortPause is how long a rank may always sleep between two tries of a call, and still count as waiting.
const ShortPause = 2 * time.Second

// A Sample shows whether a rank is getting anywhere.
type Sample struct {
	// Waiting says that some goroutine is blocked in a call.
	Waiting bool
	// Activity changes whenever a collective begins, or a message or a byte of the user's moves.
	Activity uint64
	// Tries rises between two samples if a call came to nothing: it timed out, or it polled and found nothing.
	Tries uint64
	// CPU is the processor time that the rank's process has used. Up to Overhead of it went on those tries.
	CPU, Overhead time.Duration
}

// idleShare is the part of a core that a process may use and still count as not computing.
const idleShare = 0.1

// advanced reports whether the rank has moved data or computed since a sample that was taken so long before.
func (p Sample) advanced(before Sample, elapsed time.Duration) bool {
	computed := p.CPU - before.CPU - max(0, p.Overhead-before.Overhead)
	return p.Activity != before.Activity || float64(computed) > idleShare*float64(elapsed)
}

// A Detector finds stalls in the ranks' samples. It has no clock of its own.
type Detector struct {
	// After is how long a stall must last.
	After time.Duration

	ranks             map[int]history
	lastAt, idleSince time.Time
	reported          bool
}

// A history is a rank's last sample, with when it was last seen to try a call in vain, and to try or block.
type history struct {
	Sample
	tried, waited time.Time
}

// Interval is how often to take the samples.
func (d *Detector) Interval() time.Duration { return max(d.After/10, 50*time.Millisecond) }

// Observe takes the samples of all ranks that are still running, by rank. A rank that did
// not answer has the zero Sample. It returns true once for each stall.
//
// A rank that has tried a call in vain may pause before the next try. It may also have gone on to
// other things, so the pause counts towards a stall only once the rank is seen to wait again.
func (d *Detector) Observe(now time.Time, samples map[int]Sample) bool {
	idle := len(samples) > 0 && len(samples) == len(d.ranks)
	ranks, allWaited := make(map[int]history, len(samples)), now
	for rank, p := range samples {
		h := d.ranks[rank]
		if p.Activity != h.Activity {
			d.reported = false
		}
		if p.Tries > h.Tries {
			h.tried, h.waited = now, now
		} else if p.Waiting {
			h.waited = now
		}
		if p.advanced(h.Sample, now.Sub(d.lastAt)) {
			idle, h.tried = false, time.Time{}
		}
		retrying := now.Sub(h.tried) <= max(d.After, ShortPause)
		idle = idle && (retrying || p.Waiting && h.Waiting)
		if h.waited.Before(allWaited) {
			allWaited = h.waited
		}
		h.Sample = p
		ranks[rank] = h
	}
	d.ranks, d.lastAt = ranks, now
	if !idle {
		d.idleSince = now
	}
	if d.reported || allWaited.Sub(d.idleSince) < d.After {
		return false
	}
	d.reported = true
	return true
}
