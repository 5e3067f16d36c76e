package agree

import "slices"

// A Decision is what the ranks agree on.
type Decision struct {
	// Flags is the bitwise AND of the votes of all ranks that are not in Dead.
	Flags uint8
	// Dead holds, in order, at least the deaths that any of those knew of when it voted.
	Dead []int
}

// A State says how far an agreement has come on one rank.
type State uint8

// The states.
const (
	Open State = iota
	Decided
	// Abandoned means that a living rank will never vote.
	Abandoned
)

// A Send is a message that the machine's user must send.
type Send struct {
	To int
	Message
}

// A Machine is one rank's part in one agreement. It is not safe for concurrent use.
type Machine struct {
	rank  int
	flags uint8
	tree  tree
	state State
	// held is the latest proposal. It outlives the view that it came in.
	held *Decision

	// These belong to the current view.
	parent   int
	children []int
	wave     Kind  // the next that this rank sends up: Vote, Ack, or Done for none
	awaited  []int // the children that have yet to send it
	subtree  uint8 // the AND so far

	outbox []Send
}

// fanOut trades the depth of the tree against the connections of each rank.
const fanOut = 4

// Start casts a rank's vote, given the ranks that it knows to be dead.
func Start(rank, size int, flags uint8, dead []int) (*Machine, []Send) {
	return start(rank, tree{size: size, fanOut: fanOut}, flags, dead)
}

func start(rank int, t tree, flags uint8, dead []int) (*Machine, []Send) {
	m := &Machine{rank: rank, flags: flags, tree: t}
	m.tree.exclude(dead)
	m.enterView()
	return m, m.takeOutbox()
}

// Outcome returns the state, and the decision if that is Decided.
func (m *Machine) Outcome() (Decision, State) {
	if m.state != Decided {
		return Decision{}, m.state
	}
	return *m.held, Decided
}

// Dead returns the ranks that the machine knows to be dead, in order. It may have heard of them from others.
func (m *Machine) Dead() []int { return m.tree.dead }

// Died tells the machine of another rank's death.
func (m *Machine) Died(rank int) []Send {
	if m.state == Open && rank != m.rank && m.tree.exclude([]int{rank}) {
		m.enterView()
	}
	return m.takeOutbox()
}

// Receive gives the machine a message. Messages may come in any order.
func (m *Machine) Receive(from int, message Message) []Send {
	switch {
	case !m.trusts(from, message):
	case m.state != Open:
		if answer, due := AnswerFromOutside(message); due {
			m.outbox = append(m.outbox, Send{from, answer})
		}
	case message.Kind == Done:
		m.finish(from)
	default:
		if m.tree.exclude(message.View) {
			m.enterView()
		}
		if m.state == Open && len(message.View) == len(m.tree.dead) {
			m.follow(from, message)
		}
	}
	return m.takeOutbox()
}

// AnswerFromOutside is the answer, if one is due, of a rank that has finished an agreement or will never start it.
func AnswerFromOutside(to Message) (answer Message, due bool) {
	return Message{Kind: Done}, to.Kind != Done
}

// trusts keeps out the dead, and messages that no living rank could have sent.
func (m *Machine) trusts(from int, message Message) bool {
	foreign := func(rank int) bool { return rank < 0 || rank >= m.tree.size || rank == m.rank }
	return !foreign(from) && !slices.Contains(m.tree.dead, from) &&
		!slices.ContainsFunc(message.View, foreign) && !slices.ContainsFunc(message.Dead, foreign)
}

// enterView starts afresh. Its updates spread the view, and draw a Done from ranks that are outside.
func (m *Machine) enterView() {
	m.parent, m.children = m.tree.neighbours(m.rank)
	m.wave, m.awaited, m.subtree = Vote, slices.Clone(m.children), m.flags
	told := m.children
	switch {
	case m.held != nil:
		// Others may have finished and gone for good. Asking all at once finds that out in one go.
		told = slices.DeleteFunc(m.tree.living(), func(rank int) bool { return rank == m.rank })
	case len(m.children) > 0 && m.parent != none:
		told = append(slices.Clone(told), m.parent)
	}
	m.send(Message{Kind: ViewUpdate}, told...)
	m.climb()
}

// follow takes a message of the current view.
func (m *Machine) follow(from int, message Message) {
	switch child := slices.Index(m.awaited, from); {
	case message.Kind == Proposal && from == m.parent:
		m.hold(Decision{message.Flags, message.Dead})
	case message.Kind == m.wave && child >= 0:
		m.awaited = slices.Delete(m.awaited, child, child+1)
		m.subtree &= message.Flags
		m.climb()
	}
}

// climb passes a wave up once it has come from all children. The root turns it round.
func (m *Machine) climb() {
	switch wave := m.wave; {
	case len(m.awaited) > 0:
	case m.parent != none:
		m.wave = Done
		m.send(Message{Kind: wave, Flags: m.subtree}, m.parent)
	case wave == Ack:
		m.finish(none)
	case m.held != nil:
		m.hold(*m.held)
	default:
		m.hold(Decision{m.subtree, m.tree.dead})
	}
}

func (m *Machine) hold(proposal Decision) {
	m.held, m.wave, m.awaited = &proposal, Ack, slices.Clone(m.children)
	m.send(Message{Kind: Proposal, Flags: proposal.Flags, Dead: proposal.Dead}, m.children...)
	m.climb()
}

// finish tells every neighbour but the rank that told this one.
func (m *Machine) finish(teller int) {
	if m.state = Abandoned; m.held != nil {
		m.state = Decided
	}
	for _, rank := range append(m.children, m.parent) {
		if rank != teller && rank != none {
			m.send(Message{Kind: Done}, rank)
		}
	}
}

func (m *Machine) send(message Message, to ...int) {
	message.View = m.tree.dead
	for _, rank := range to {
		m.outbox = append(m.outbox, Send{rank, message})
	}
}

func (m *Machine) takeOutbox() []Send {
	sends := m.outbox
	m.outbox = nil
	return sends
}
