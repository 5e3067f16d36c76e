package reliable

import "time"

// roundTrip estimates the time to an acknowledgement, with the gains of RFC 6298,
// from one transmission at a time.
type roundTrip struct {
	mean, deviation, least time.Duration

	timed   uint64 // the serial being timed, or 0
	started time.Duration
	probe   uint64 // the first probe since then, or 0
}

func (r *roundTrip) sent(serial uint64, now time.Duration) {
	if r.timed == 0 {
		r.timed, r.started, r.probe = serial, now, 0
	}
}

func (r *roundTrip) probed(serial uint64) {
	if r.probe == 0 {
		r.probe = serial
	}
}

func (r *roundTrip) seen(serial uint64, now time.Duration) {
	if r.timed == 0 || serial < r.timed {
		return
	}
	r.timed = 0
	if r.probe != 0 && serial >= r.probe {
		return // it would measure the wait for the probe
	}
	sample := max(now-r.started, 1)
	if r.mean == 0 {
		r.mean, r.deviation, r.least = sample, sample/2, sample
		return
	}
	r.deviation += ((sample - r.mean).Abs() - r.deviation) / 4
	r.mean += (sample - r.mean) / 8
	r.least = min(r.least, sample)
}

// probeTimeout is how long an acknowledgement may take before a probe is due. Samples
// include the time that either side spent computing, so the least one caps it.
func (r *roundTrip) probeTimeout() time.Duration {
	if r.mean == 0 {
		return time.Millisecond
	}
	return min(min(r.mean+4*r.deviation, 4*r.least+time.Millisecond)+2*AckDelay, ProbeInterval)
}
