package reliable

// congestion limits the bytes in flight: it doubles the limit each round trip until
// the first loss, then adds a datagram each round trip, and takes off 30% for each
// round trip with a loss.
type congestion struct {
	limit     int
	threshold int    // where doubling ends
	ceiling   int    // the receiver's window
	earned    int    // bytes acknowledged since the limit last grew
	cutAt     uint64 // the last serial sent before the last cut
}

func newCongestion(window, segment int) congestion {
	return congestion{limit: min(window, max(32<<10, 4*segment)), threshold: window, ceiling: window}
}

// arrived counts bytes that were acknowledged while the limit was in use.
func (c *congestion) arrived(bytes, segment int) {
	if c.limit < c.threshold {
		c.limit = min(c.limit+bytes, c.threshold)
	} else if c.earned += bytes; c.earned >= c.limit {
		c.limit, c.earned = min(c.limit+segment, c.ceiling), 0
	}
}

// lost takes the loss of one transmission, and says whether it is the first of its round trip.
func (c *congestion) lost(serial, lastSent uint64, segment int) bool {
	if serial <= c.cutAt {
		return false
	}
	c.limit = min(max(c.limit*7/10, 4*segment), c.limit)
	c.threshold, c.earned, c.cutAt = c.limit, 0, lastSent
	return true
}
