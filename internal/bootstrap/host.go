package bootstrap

import (
	"encoding/binary"
	"time"
)

// A Host is what an agent tells each rank that joins, in ten bytes. The flags
// count from the lowest bit, and the timeout is little-endian.
//
//	0       1                                2         10
//	┌───────┬────────────────────────────────┬─────────┐
//	│ cores │ alone, survive, profile, trace │ timeout │
//	└───────┴────────────────────────────────┴─────────┘
type Host struct {
	Cores Cores
	// Alone says that the job has no other host.
	Alone bool
	Mode
	// Timeout is for [Self].
	Timeout time.Duration
}

// A Mode is how the user asked gorun to run a job.
type Mode struct{ Survive, Profile, Trace bool }

func (h *Host) flags() []*bool { return []*bool{&h.Alone, &h.Survive, &h.Profile, &h.Trace} }

// Encode returns the data of a welcome.
func (h Host) Encode() []byte {
	b := []byte{byte(h.Cores), 0}
	for bit, set := range h.flags() {
		if *set {
			b[1] |= 1 << bit
		}
	}
	return binary.LittleEndian.AppendUint64(b, uint64(h.Timeout))
}

func decodeHost(b []byte) (h Host, ok bool) {
	if len(b) != 10 || Cores(b[0]) > Throttled || b[1]>>len(h.flags()) != 0 {
		return Host{}, false
	}
	h.Cores, h.Timeout = Cores(b[0]), time.Duration(binary.LittleEndian.Uint64(b[2:]))
	for bit, set := range h.flags() {
		*set = b[1]&(1<<bit) != 0
	}
	return h, true
}
