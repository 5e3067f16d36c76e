// Package flow is the arithmetic of flow control. It has no lock, I/O or clock.
//
// A sender spends [Credit] on each eager message. The receiver counts that in a [Window], and
// returns it while what it holds is within its [Budget]. A sender without credit sends only a
// ready-to-send, which can still be matched, and whose payload is fetched once the budget allows.
// So a worker holds at most [Limit], plus one message and the credit that is out.
//
// Handlers that wait for each other's budget go past it, and must not pay a round trip for each
// message. So they get credit that only handlers may spend: a flood from elsewhere stays within the bound.
package flow

const (
	// Limit is the unexpected-message budget.
	Limit = 64 << 20
	// MaxCredit is the most that can be out.
	MaxCredit = firstWindows + windowReserve
	// Bookkeeping is what holding a message takes beside its payload.
	Bookkeeping = 384

	// firstWindows is shared among the peers as their first credit.
	firstWindows = 4 << 20
	// windowReserve goes to peers that run out although the budget is not spent.
	windowReserve = 8 << 20
	minWindow     = 4 << 10
)

// Cost is the most memory that a receiver needs to hold a message, since buffers come in classes.
func Cost(size int) int { return size + size>>2 + Bookkeeping }

// A Budget is a worker's account of the metered messages that it holds.
type Budget struct {
	held        int
	limit       int // Limit, unless it has yielded
	firstWindow int
	reserve     int
}

// NewBudget takes about how many peers will send.
func NewBudget(peers int) Budget {
	return Budget{limit: Limit, reserve: windowReserve, firstWindow: max(minWindow, firstWindows/max(2, peers))}
}

// FirstWindow is the credit that each peer starts with.
func (b *Budget) FirstWindow() int { return b.firstWindow }

// Held returns the bytes on the account.
func (b *Budget) Held() int { return b.held }

// Spent reports that no more should be taken in.
func (b *Budget) Spent() bool { return b.held >= b.limit }

// Hold puts a message on the account.
func (b *Budget) Hold(bytes int) { b.held += bytes }

// Release takes it off.
func (b *Budget) Release(bytes int) {
	if b.held -= bytes; b.held < Limit/2 {
		b.limit = Limit
	}
}

// Yield raises the limit by a step, until the account is half empty again.
func (b *Budget) Yield() { b.limit = max(b.limit, b.held) + Limit/8 }

// A Window is a receiver's account of one peer's credit.
type Window struct {
	// Of size, owed is spent and not yet returned.
	size, owed int
	// forHandlers says that the peer has had credit for handlers, which ordinary credit will free for all.
	forHandlers bool
}

// Open gives the peer its first credit.
func (w *Window) Open(b *Budget) { w.size = b.firstWindow }

// Close takes back what a peer that has gone had of the reserve.
func (w *Window) Close(b *Budget) { b.reserve += max(0, w.size-b.firstWindow) }

// DueAfter reports whether credit should be returned once a message of this cost has come.
func (w *Window) DueAfter(cost int) bool { return 2*(w.owed+cost) >= w.size }

// Spend counts a message, and reports whether the peer had the credit.
func (w *Window) Spend(cost int) bool {
	w.owed += cost
	return w.owed <= w.size
}

// Widen answers a peer that ran out of credit.
func (w *Window) Widen(b *Budget) {
	if !b.Spent() {
		more := min(w.size, b.reserve/2)
		b.reserve, w.size, w.owed = b.reserve-more, w.size+more, w.owed+more
	}
}

// Owes reports whether the peer has any use for a repayment.
func (w *Window) Owes(forHandlers bool) bool { return w.owed > 0 || w.forHandlers && !forHandlers }

// Repay returns the credit that the peer has spent.
func (w *Window) Repay(forHandlers bool) (bytes int) {
	bytes, w.owed, w.forHandlers = w.owed, 0, forHandlers
	return bytes
}

// A Credit is what a sender may still spend with one peer.
type Credit struct {
	available int
	// forHandlers is what only handlers may spend, and unchecked how much of it may go without asking who sends.
	forHandlers, unchecked int
}

// Asking who sends is dear, so one answer stands for this much. Another goroutine may take that, and then waits.
const checkEvery = 16 << 10

// Available returns what anybody may spend.
func (c *Credit) Available() int { return c.available }

// Spend takes the cost of a message that has left.
func (c *Credit) Spend(cost int) { c.available -= cost }

// Add takes a repayment.
func (c *Credit) Add(bytes int, forHandlers bool) {
	if c.forHandlers += bytes; !forHandlers {
		*c = Credit{available: c.available + c.forHandlers}
	}
}

// Draw makes cost available from the credit for handlers, if there is enough and the sender is one.
// With mayReuse, an earlier answer of isHandler can stand for this message too.
func (c *Credit) Draw(cost int, mayReuse bool, isHandler func() bool) bool {
	lacking := cost - c.available
	switch {
	case lacking > c.forHandlers:
		return false
	case mayReuse && cost <= c.unchecked:
		c.unchecked -= cost
	case isHandler():
		c.unchecked = checkEvery
	default:
		return false
	}
	c.available, c.forHandlers = cost, c.forHandlers-lacking
	return true
}
