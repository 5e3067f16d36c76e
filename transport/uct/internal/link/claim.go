package link

// A claim decides which connection a Peer gets when both sides may dial, give up
// and dial again at any time. It does no I/O. Each method is a step that one
// connection's goroutine takes; one that returns false has changed nothing, and
// is tried again after the next change.
//
// When dials cross, the lower worker's wins: that side grants nothing while it
// dials. The higher side's dial stays open until the winner is confirmed, so it
// takes over if the winner fails, and breaks if the lower worker dies.
type claim struct {
	lower   bool // this worker's id is below the peer's
	dials   int  // this side's dials that have begun and not ended
	offers  int  // the peer's dials that have proved the key and not ended
	granted bool // one of those has its verdict, and may be confirmed
	linked  bool // a connection is chosen, and its endpoint has not closed
}

func (c *claim) free() bool { return !c.granted && !c.linked }

// beginDial waits out a grant, so that the lower side never has both at once.
func (c *claim) beginDial() bool {
	if !c.free() {
		return false
	}
	c.dials++
	return true
}

// confirm chooses this side's dial, which has its verdict. It waits out a grant
// too: the peer may have confirmed that one, and sent data on it.
func (c *claim) confirm() bool {
	if !c.free() {
		return false
	}
	c.linked = true
	return true
}

func (c *claim) endDial() { c.dials-- }

// mayFail says that no connection is in sight that could replace a failed dial.
func (c *claim) mayFail() bool { return c.offers == 0 && !c.linked }

func (c *claim) beginOffer() { c.offers++ }

// grant lets one of the peer's dials have its verdict.
func (c *claim) grant() bool {
	if !c.free() || c.lower && c.dials > 0 {
		return false
	}
	c.granted = true
	return true
}

// endGrant chooses the granted connection, or takes the grant back.
func (c *claim) endGrant(confirmed bool) { c.granted, c.linked = false, confirmed }

func (c *claim) endOffer() { c.offers-- }

// release gives up the chosen connection.
func (c *claim) release() { c.linked = false }
