package link

// A tieBreak decides which connection a Peer gets when both sides may dial, give up
// and dial again at any time. It does no I/O. Each method is a step that one
// connection's goroutine takes; one that returns false has changed nothing, and
// is tried again after the next change.
//
// When dials cross, the lower worker's wins: that side grants nothing while it
// dials. The higher side's dial stays open until the winner is confirmed, so it
// takes over if the winner fails, and breaks if the lower worker dies.
type tieBreak struct {
	lower    bool // this worker's id is below the peer's
	dials    int  // this side's dials that have begun and not ended
	incoming int  // the peer's dials that have proved the key and not ended
	granted  bool // one of those has its reply, and may be confirmed
	linked   bool // a connection is chosen, and its endpoint has not closed
}

func (t *tieBreak) free() bool { return !t.granted && !t.linked }

// beginDial waits out a grant, so that the lower side never has both at once.
func (t *tieBreak) beginDial() bool {
	if !t.free() {
		return false
	}
	t.dials++
	return true
}

// confirm chooses this side's dial, which has its reply. It waits out a grant
// too: the peer may have confirmed that one, and sent data on it.
func (t *tieBreak) confirm() bool {
	if !t.free() {
		return false
	}
	t.linked = true
	return true
}

func (t *tieBreak) endDial() { t.dials-- }

// mayFail says that no connection is in sight that could replace a failed dial.
func (t *tieBreak) mayFail() bool { return t.incoming == 0 && !t.linked }

func (t *tieBreak) beginIncoming() { t.incoming++ }

// grant lets one of the peer's dials have its reply.
func (t *tieBreak) grant() bool {
	if !t.free() || t.lower && t.dials > 0 {
		return false
	}
	t.granted = true
	return true
}

// endGrant chooses the granted connection, or takes the grant back.
func (t *tieBreak) endGrant(confirmed bool) { t.granted, t.linked = false, confirmed }

func (t *tieBreak) endIncoming() { t.incoming-- }

// release gives up the chosen connection.
func (t *tieBreak) release() { t.linked = false }
