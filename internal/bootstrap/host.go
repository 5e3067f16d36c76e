package bootstrap

// A Host is what an agent tells each rank that joins, in two bytes. The flags
// count from the lowest bit.
//
//	┌───────┬────────────────────────────────┐
//	│ cores │ alone, survive, profile, trace │
//	└───────┴────────────────────────────────┘
type Host struct {
	Cores Cores
	// Alone says that the job has no other host.
	Alone bool
	Mode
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
	return b
}

func decodeHost(b []byte) (h Host, ok bool) {
	if len(b) != 2 || Cores(b[0]) > Throttled || b[1]>>len(h.flags()) != 0 {
		return Host{}, false
	}
	h.Cores = Cores(b[0])
	for bit, set := range h.flags() {
		*set = b[1]&(1<<bit) != 0
	}
	return h, true
}
