package engine

// A key is a source and a tag in one word. In a pattern, either may be a wildcard, which is all ones.
type key uint64

func keyOf(source, tag int32) key { return key(uint32(source))<<32 | key(uint32(tag)) }

func (k key) source() int32 { return int32(k >> 32) }
func (k key) tag() int32    { return int32(k) }

// A shape says which halves of a pattern are wildcards. A message matches one pattern of each shape.
type shape uint8

const (
	exact shape = iota
	anyTag
	anySource
	anything // anyTag | anySource
	shapes
)

var wildcards = [shapes]key{exact: 0, anyTag: 1<<32 - 1, anySource: (1<<32 - 1) << 32, anything: 1<<64 - 1}

func (k key) shape() shape {
	var s shape
	if k.tag() == AnyTag {
		s |= anyTag
	}
	if k.source() == AnySource {
		s |= anySource
	}
	return s
}

func (k key) matches(pattern key) bool { return k|wildcards[pattern.shape()] == pattern }

// postedReceives finds the oldest receive that a message matches, in constant time.
// Messages mostly come in the order of their receives, so a receive is hashed only
// once a message has passed it by.
type postedReceives struct {
	fresh  list[operation] // each is newer than all in passed
	passed table[operation]
	// wild counts the passed receives with wildcards. While it is 0, one lookup is enough.
	wild int
	// serial counts the channel's receives and waiting probes, and withdrawn those that ended with no match.
	serial, withdrawn uint64
}

func (p *postedReceives) empty() bool { return p.fresh.empty() && p.passed.owners == 0 }

func (p *postedReceives) add(op *operation) {
	p.serial++
	op.serial, op.passed = p.serial, false
	p.fresh.push(&op.posted)
}

func (p *postedReceives) remove(op *operation) {
	if !op.passed {
		p.fresh.remove(&op.posted)
		return
	}
	p.passed.remove(op.pattern, &op.posted)
	if op.pattern.shape() != exact {
		p.wild--
	}
}

// next returns the oldest receive, if it is fresh and names this very message. It is inlined.
func (p *postedReceives) next(message key) *operation {
	if op := p.fresh.first(); op != nil && op.pattern == message && p.passed.owners == 0 {
		return op
	}
	return nil
}

// take removes and returns the receive for a message, or returns nil.
func (p *postedReceives) take(message key) *operation {
	var op *operation
	if p.wild > 0 {
		op = p.takePassed(message)
	} else if p.passed.owners > 0 {
		op = p.passed.take(message)
	}
	if op == nil {
		op = p.takeFresh(message)
	}
	return op
}

func (p *postedReceives) takeFresh(message key) *operation {
	for op := p.fresh.first(); op != nil; op = p.fresh.first() {
		p.fresh.remove(&op.posted)
		if message == op.pattern || message.matches(op.pattern) {
			return op
		}
		op.passed = true
		p.passed.push(op.pattern, &op.posted)
		if op.pattern.shape() != exact {
			p.wild++
		}
	}
	return nil
}

func (p *postedReceives) takePassed(message key) *operation {
	var oldest *operation
	for _, wildcard := range wildcards {
		if op := p.passed.first(message | wildcard); op != nil && (oldest == nil || op.serial < oldest.serial) {
			oldest = op
		}
	}
	if oldest != nil {
		p.remove(oldest)
	}
	return oldest
}

func (p *postedReceives) snapshot() []*operation { return p.fresh.snapshot(p.passed.snapshot(nil)) }

// unexpectedMessages finds the oldest message that a pattern matches, in constant time.
// A message is filed under one pattern of each shape that a receive has asked for.
type unexpectedMessages struct {
	inOrder   list[inbound] // serves the shape anything
	byPattern table[inbound]
	indexed   [anything]bool
}

func (u *unexpectedMessages) add(m *inbound) {
	u.inOrder.push(&m.filed[anything])
	for s, indexed := range u.indexed {
		if indexed {
			u.byPattern.push(m.key|wildcards[s], &m.filed[s])
		}
	}
}

func (u *unexpectedMessages) remove(m *inbound) {
	u.inOrder.remove(&m.filed[anything])
	for s, indexed := range u.indexed {
		if indexed {
			u.byPattern.remove(m.key|wildcards[s], &m.filed[s])
		}
	}
	if u.inOrder.empty() {
		u.indexed = [anything]bool{}
	}
}

// first returns the message for a pattern, or nil.
func (u *unexpectedMessages) first(pattern key) *inbound {
	// Receives mostly come in the order of their messages, and then no index is ever built.
	if m := u.inOrder.first(); m == nil || m.key.matches(pattern) {
		return m
	}
	if s := pattern.shape(); !u.indexed[s] {
		u.index(s)
	}
	return u.byPattern.first(pattern)
}

func (u *unexpectedMessages) index(s shape) {
	u.indexed[s] = true
	for n := u.inOrder.head; ; n = n.next {
		u.byPattern.push(n.owner.key|wildcards[s], &n.owner.filed[s])
		if n.next == u.inOrder.head {
			return
		}
	}
}
