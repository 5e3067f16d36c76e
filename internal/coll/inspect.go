package coll

// Running returns the call that has the turn, if any does.
func (t *Team) Running() (Signature, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, found := t.history.find(t.current)
	return r.Signature, found && t.busy
}

// Calls counts the calls that this rank's teams have begun.
func (h *Hub) Calls() (calls uint64) {
	for _, t := range h.teamList() {
		t.mu.Lock()
		calls += t.current
		t.mu.Unlock()
	}
	return calls
}

// CountTraffic turns on each team's OnTraffic. It comes before the first call.
func (h *Hub) CountTraffic() { h.counting = true }

func (t *Team) noteTraffic(from, to, bytes int) {
	if t.hub.counting {
		t.config.OnTraffic(from, to, bytes)
	}
}

// Bytes returns the size of what a rank brings to the call, or else of what it gets.
func (c *Call) Bytes() int {
	size := len(c.Send)
	if c.Uneven != nil {
		for _, b := range c.Uneven.Send {
			size += len(b.Bytes)
		}
	}
	if size == 0 {
		return len(c.Recv)
	}
	return size
}
