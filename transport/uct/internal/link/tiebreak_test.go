package link

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A model is two workers, their tie-breaks, and every goroutine's place in dial.go
// and answer.go. Dial i is made by side i%2.
type model struct {
	sides   [2]modelSide
	dials   [4]modelDial
	mishaps int // closes and unreachable dials that may still happen
	calm    bool
}

type modelSide struct {
	tieBreak
	connects int
	waiting  int // 1 + the dial of an endpoint that is not connected
	attached int // 1 + the dial that an endpoint is connected by
	result   int // 1 + the dial that is chosen, and not yet attached
}

type modelDial struct {
	dialer, acceptor   int
	cancelled, hungUp  bool
	reply, isConfirmed bool
}

// Where a goroutine is.
const (
	atStart = iota
	atBeginDial
	atReply
	atMayFail
	atGrant
	atConfirmation
	atEnd
)

// next returns the states that one step leads to. Chosen steps need not ever be taken.
func (m model) next(t *testing.T) (forced, chosen []model) {
	step := func(to *[]model, change func(*model) bool) {
		if n := m; change(&n) {
			*to = append(*to, n)
		}
	}
	for i := range m.dials {
		step(&forced, func(n *model) bool { return n.stepDialer(t, i) })
		step(&forced, func(n *model) bool { return n.stepAcceptor(t, i) })
		step(&forced, func(n *model) bool { return n.interrupt(i) })
		step(&chosen, func(n *model) bool { // the address is unreachable
			d := &n.dials[i]
			if d.dialer != atReply || d.acceptor != atStart || !n.mishap() {
				return false
			}
			n.sides[i%2].endDial()
			d.dialer, d.acceptor, d.hungUp = atMayFail, atEnd, true
			return true
		})
	}
	for side := range m.sides {
		step(&forced, func(n *model) bool { return n.progress(side) })
		step(&chosen, func(n *model) bool { // Connect
			s := &n.sides[side]
			if s.waiting+s.attached != 0 || s.connects == len(n.dials)/2 {
				return false
			}
			s.waiting = 1 + side + 2*s.connects
			s.connects++
			n.dials[s.waiting-1].dialer = atBeginDial
			return true
		})
		step(&chosen, func(n *model) bool {
			return n.sides[side].waiting+n.sides[side].attached != 0 && n.mishap() && n.close(side)
		})
	}
	return forced, chosen
}

func (m *model) mishap() bool {
	m.mishaps--
	m.calm = false
	return m.mishaps >= 0
}

func (m *model) choose(t *testing.T, side, dial int) {
	if s := &m.sides[side]; s.result+s.attached != 0 {
		t.Fatalf("side %d chose a second connection: %+v", side, *m)
	}
	m.sides[side].result = 1 + dial
}

func (m *model) stepDialer(t *testing.T, i int) bool {
	d, s := &m.dials[i], &m.sides[i%2]
	switch {
	case d.cancelled && (d.dialer == atBeginDial || d.dialer == atMayFail):
		d.dialer = atEnd
	case d.cancelled && d.dialer == atReply:
		s.endDial()
		d.dialer, d.hungUp = atEnd, true
	case d.dialer == atBeginDial && s.beginDial():
		d.dialer = atReply
	case d.dialer == atReply && d.reply && s.confirm():
		s.endDial()
		d.dialer, d.isConfirmed = atEnd, true
		m.choose(t, i%2, i)
	case d.dialer == atMayFail && s.mayFail():
		d.dialer = atEnd
		m.close(i % 2)
	default:
		return false
	}
	return true
}

func (m *model) stepAcceptor(t *testing.T, i int) bool {
	d, s := &m.dials[i], &m.sides[1-i%2]
	switch {
	case d.acceptor == atStart && (d.dialer == atReply || d.hungUp):
		s.beginIncoming()
		d.acceptor = atGrant
	case d.acceptor == atGrant && s.grant():
		d.acceptor, d.reply = atConfirmation, true
	case d.acceptor == atConfirmation && (d.isConfirmed || d.hungUp):
		s.endGrant(d.isConfirmed)
		s.endIncoming()
		d.acceptor = atEnd
		if d.isConfirmed {
			m.choose(t, 1-i%2, i)
		}
	default:
		return false
	}
	return true
}

// interrupt lets a withheld grant notice that its dialer hung up.
func (m *model) interrupt(i int) bool {
	d := &m.dials[i]
	if d.acceptor != atGrant || !d.hungUp {
		return false
	}
	m.sides[1-i%2].endIncoming()
	d.acceptor = atEnd
	return true
}

func (m *model) progress(side int) bool {
	s := &m.sides[side]
	switch {
	case s.result != 0 && (s.result-1)%2 == side && s.waiting != s.result: // its endpoint has closed
		m.dials[s.result-1].hungUp = true
		s.result = 0
		s.release()
	case s.result != 0:
		if s.waiting != 0 {
			m.dials[s.waiting-1].cancelled = true
		}
		s.attached, s.result, s.waiting = s.result, 0, 0
	case s.attached != 0 && m.dials[s.attached-1].hungUp:
		m.close(side)
	default:
		return false
	}
	return true
}

func (m *model) close(side int) bool {
	s := &m.sides[side]
	if s.waiting != 0 {
		m.dials[s.waiting-1].cancelled = true
	} else {
		m.dials[s.attached-1].hungUp = true
		s.release()
	}
	s.waiting, s.attached = 0, 0
	return true
}

// settled checks a state in which nothing more has to happen.
func (m *model) settled() bool {
	a, b := m.sides[0], m.sides[1]
	for _, s := range m.sides {
		if s.waiting != 0 || s.dials != 0 || s.incoming != 0 || s.granted || s.linked != (s.attached != 0) {
			return false
		}
	}
	return a.attached == b.attached && (a.attached != 0 || !m.calm || a.connects+b.connects == 0)
}

func TestEveryInterleavingEndsOnOneConnectionOrNone(t *testing.T) {
	start := model{mishaps: 2, calm: true}
	start.sides[0].lower = true
	seen, todo := map[model]bool{start: true}, []model{start}
	winners := map[int]bool{}
	for len(todo) > 0 {
		m := todo[len(todo)-1]
		forced, chosen := m.next(t)
		todo = todo[:len(todo)-1]
		if len(forced) == 0 {
			if !m.settled() {
				t.Fatalf("stuck at %+v", m)
			}
			winners[m.sides[0].attached] = true
		}
		for _, n := range append(forced, chosen...) {
			if !seen[n] {
				seen[n] = true
				todo = append(todo, n)
			}
		}
	}
	assert.Len(t, winners, 1+len(start.dials), "each dial wins somewhere, and somewhere none does")
	t.Logf("%d states", len(seen))
}
