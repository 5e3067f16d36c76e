package flow

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const longest = 256 << 10

// A link is one sender, the receiver's account of it, and what is on its way in each direction.
type link struct {
	credit     Credit
	window     Window
	messages   []int // their costs, or 0 for a ready-to-send
	repayments []repayment
}

type repayment struct {
	bytes       int
	forHandlers bool
}

// A world is a receiver and its peers, who keep the rules in the package's comment.
type world struct {
	t      *testing.T
	random *rand.Rand
	budget Budget
	links  []*link
	held   []int
	// handlers says that they take part, and so that the bound does not apply.
	handlers bool
}

func (w *world) open() *link {
	l := &link{}
	l.window.Open(&w.budget)
	l.credit.Add(w.budget.FirstWindow(), false)
	return l
}

func (w *world) send(l *link) {
	cost := Cost(w.random.IntN(longest) >> w.random.IntN(4))
	isHandler := func() bool { return w.handlers && w.random.IntN(2) == 0 }
	if cost > l.credit.Available() && !l.credit.Draw(cost, true, isHandler) {
		cost = 0
	}
	l.credit.Spend(cost)
	l.messages = append(l.messages, cost)
}

func (w *world) hold(bytes int) {
	w.budget.Hold(bytes)
	w.held = append(w.held, bytes)
}

func (w *world) arrive(l *link) {
	cost := l.messages[0]
	l.messages = l.messages[1:]
	switch {
	case cost == 0:
		if l.window.Widen(&w.budget); !w.budget.Spent() {
			w.hold(Cost(longest))
		}
		w.repay(l)
	case !l.window.DueAfter(cost):
		require.True(w.t, l.window.Spend(cost))
		w.hold(cost)
	default:
		require.True(w.t, l.window.Spend(cost), "a sender that keeps the rules was taken for one that broke them")
		w.repay(l)
		w.hold(cost)
	}
}

func (w *world) repay(l *link) {
	if forHandlers := w.budget.Spent(); (w.handlers || !forHandlers) && l.window.Owes(forHandlers) {
		l.repayments = append(l.repayments, repayment{l.window.Repay(forHandlers), forHandlers})
	}
}

func (w *world) step(receives bool) {
	i := w.random.IntN(len(w.links))
	switch l, draw := w.links[i], w.random.IntN(1000); {
	case draw < 300:
		w.send(l)
	case draw < 650 && len(l.messages) > 0:
		w.arrive(l)
	case draw < 850 && len(l.repayments) > 0:
		l.credit.Add(l.repayments[0].bytes, l.repayments[0].forHandlers)
		l.repayments = l.repayments[1:]
	case !receives:
	case draw == 999 && !w.budget.Spent():
		l.window.Close(&w.budget)
		w.links[i] = w.open()
	case len(w.held) > 0:
		w.budget.Release(w.held[0])
		w.held = w.held[1:]
		w.repay(l)
	}
}

// simulate calls check after each step of floods that fill the budget, with pauses in which it empties.
func simulate(t *testing.T, handlers bool, check func(*world)) {
	for _, peers := range []int{1, 2, 7, 40} {
		w := &world{t: t, random: rand.New(rand.NewPCG(1, uint64(peers))), budget: NewBudget(peers), handlers: handlers}
		for range peers {
			w.links = append(w.links, w.open())
		}
		spent := false
		for step := range 20_000 {
			w.step(step/5000%2 == 1)
			spent = spent || w.budget.Spent()
			check(w)
		}
		require.True(t, spent, "the flood of %d peers was too small", peers)
	}
}

func TestCreditIsNeitherLostNorMadeUp(t *testing.T) {
	for _, handlers := range []bool{false, true} {
		simulate(t, handlers, func(w *world) {
			reserve := w.budget.reserve
			for _, l := range w.links {
				total := l.credit.available + l.credit.forHandlers + l.window.owed
				for _, cost := range l.messages {
					total += cost
				}
				for _, r := range l.repayments {
					total += r.bytes
				}
				if total != l.window.size || l.credit.available < 0 || l.credit.forHandlers < 0 {
					t.Fatalf("%d bytes of credit are about: %+v", total, l)
				}
				reserve += l.window.size - w.budget.FirstWindow()
			}
			if reserve != windowReserve {
				t.Fatalf("the reserve and what was taken from it add up to %d", reserve)
			}
		})
	}
}

func TestReceiverHoldsNoMoreThanTheLimitOneMessageAndTheCreditThatIsOut(t *testing.T) {
	simulate(t, false, func(w *world) {
		if w.budget.Held() > Limit+Cost(longest)+MaxCredit {
			t.Fatalf("it holds %d bytes", w.budget.Held())
		}
	})
}

func TestWindowNoticesASenderThatOverspends(t *testing.T) {
	b, w := NewBudget(2), Window{}
	assert.True(t, w.DueAfter(0), "nothing is taken before the window is open")
	w.Open(&b)
	assert.True(t, w.DueAfter(b.FirstWindow()/2), "credit is due at half")
	assert.True(t, w.Spend(b.FirstWindow()))
	assert.False(t, w.Spend(1))
}

func TestBudgetThatHasYieldedIsBackOnceItIsHalfEmpty(t *testing.T) {
	b := NewBudget(2)
	b.Hold(2 * Limit)
	b.Yield()
	assert.False(t, b.Spent())
	b.Release(3 * Limit / 2)
	b.Hold(Limit / 2)
	assert.False(t, b.Spent())
	b.Release(Limit/2 + 1)
	b.Hold(Limit/2 + 1)
	assert.True(t, b.Spent())
}

func TestOthersSpendNoMoreOfTheHandlersCreditThanWasVouchedFor(t *testing.T) {
	const cost = 1 << 10
	var c Credit
	draw := func(mayReuse, isHandler bool) bool {
		drawn := c.Draw(cost, mayReuse, func() bool { return isHandler })
		if drawn {
			c.Spend(cost)
		}
		return drawn
	}
	assert.False(t, draw(true, true), "there is none yet")
	c.Add(1<<20, true)
	assert.Zero(t, c.Available())
	assert.False(t, draw(true, false))
	assert.True(t, draw(true, true))
	assert.False(t, draw(false, false))
	spent := 0
	for draw(true, false) {
		spent += cost
	}
	assert.Equal(t, checkEvery, spent)

	c.Add(0, false)
	assert.Equal(t, 1<<20-cost-checkEvery, c.Available(), "ordinary credit frees the rest for all")
}
