package match

import (
	"cmp"
	"slices"

	"github.com/gorun-mpi/gorun/internal/list"
)

// A Receive is the part of a T that waits in [Posted].
type Receive[T any] struct {
	node    list.Node[Receive[T]]
	owner   *T
	pattern Key
	serial  uint64
	queue   queue
}

// A queue says where in Posted a receive is.
type queue uint8

const (
	fresh queue = iota
	passed
	probes
)

// Init comes before the first use.
func (r *Receive[T]) Init(owner *T) { r.node.Owner, r.owner = r, owner }

// Posted holds the receives and probes that wait for a message. Messages mostly come in
// the order of their receives, so a receive is hashed only once a message has passed by more than a few.
type Posted[T any] struct {
	fresh  list.List[Receive[T]] // each is newer than all in passed
	passed table[Receive[T]]
	probes list.List[Receive[T]]
	// wild counts the passed receives with wildcards. While it is 0, one lookup is enough.
	wild int
	// serial counts all that were added, and withdrawn those that left with no match.
	serial, withdrawn uint64
}

// Empty reports that no receive and no probe waits.
func (p *Posted[T]) Empty() bool { return p.fresh.Empty() && p.passed.owners == 0 && p.probes.Empty() }

// HasReceives reports that some receive waits.
func (p *Posted[T]) HasReceives() bool { return !p.fresh.Empty() || p.passed.owners > 0 }

// HasProbes reports that some probe waits.
func (p *Posted[T]) HasProbes() bool { return !p.probes.Empty() }

// Add posts a receive.
func (p *Posted[T]) Add(r *Receive[T], pattern Key) {
	p.serial++
	r.pattern, r.serial, r.queue = pattern, p.serial, fresh
	p.fresh.Push(&r.node)
}

// AddProbe posts a probe, which sees a message and leaves it for a receive.
func (p *Posted[T]) AddProbe(r *Receive[T], pattern Key) {
	p.serial++
	r.pattern, r.serial, r.queue = pattern, p.serial, probes
	p.probes.Push(&r.node)
}

// Withdraw takes back a receive or a probe that is posted.
func (p *Posted[T]) Withdraw(r *Receive[T]) {
	p.withdrawn++
	p.remove(r)
}

func (p *Posted[T]) remove(r *Receive[T]) {
	switch r.queue {
	case fresh:
		p.fresh.Remove(&r.node)
	case probes:
		p.probes.Remove(&r.node)
	case passed:
		p.passed.remove(r.pattern, &r.node)
		if r.pattern.shape() != exact {
			p.wild--
		}
	}
}

// Next returns the oldest receive if it names this very message, and otherwise nil.
// It and [Posted.TakeNext] are the common case of [Posted.Take], in two parts that are inlined.
func (p *Posted[T]) Next(message Key) *T {
	if r := p.fresh.First(); r != nil && r.pattern == message && p.passed.owners == 0 {
		return r.owner
	}
	return nil
}

// TakeNext removes the receive that Next has returned.
func (p *Posted[T]) TakeNext() { p.fresh.DropFirst() }

// Take removes and returns the oldest receive that a message matches, or returns nil.
func (p *Posted[T]) Take(message Key) *T {
	var r *Receive[T]
	if p.wild > 0 {
		r = p.takePassed(message)
	} else if p.passed.owners > 0 {
		r = p.passed.take(message)
	}
	if r != nil {
		return r.owner
	}
	return p.takeFresh(message)
}

func (p *Posted[T]) takeFresh(message Key) *T {
	r := p.fresh.First()
	for range longestScan {
		if r == nil {
			return nil
		}
		if message.matches(r.pattern) {
			p.fresh.Remove(&r.node)
			return r.owner
		}
		r = p.fresh.After(&r.node)
	}
	return p.takeFreshSlow(message)
}

// takeFreshSlow hashes the receives that the message passes by.
func (p *Posted[T]) takeFreshSlow(message Key) *T {
	for r := p.fresh.First(); r != nil; r = p.fresh.First() {
		p.fresh.DropFirst()
		if message.matches(r.pattern) {
			return r.owner
		}
		r.queue = passed
		p.passed.push(r.pattern, &r.node)
		if r.pattern.shape() != exact {
			p.wild++
		}
	}
	return nil
}

func (p *Posted[T]) takePassed(message Key) (oldest *Receive[T]) {
	for _, wildcard := range wildcards {
		if r := p.passed.first(message | wildcard); r != nil && (oldest == nil || r.serial < oldest.serial) {
			oldest = r
		}
	}
	if oldest != nil {
		p.remove(oldest)
	}
	return oldest
}

// TakeProbe removes and returns a probe that a message matches, or returns nil.
func (p *Posted[T]) TakeProbe(message Key) *T {
	for r := p.probes.First(); r != nil; r = p.probes.After(&r.node) {
		if message.matches(r.pattern) {
			p.probes.Remove(&r.node)
			return r.owner
		}
	}
	return nil
}

// Waiting lists the receives and probes, oldest first.
func (p *Posted[T]) Waiting() []*T {
	all := p.probes.AppendTo(p.fresh.AppendTo(p.passed.appendTo(nil)))
	slices.SortFunc(all, func(a, b *Receive[T]) int { return cmp.Compare(a.serial, b.serial) })
	owners := make([]*T, len(all))
	for i, r := range all {
		owners[i] = r.owner
	}
	return owners
}

// Matched counts the receives and probes that have found a message here. It is worked out from
// those that have not, which spares the path of a message. Of a great many waiting ones, some count too.
func (p *Posted[T]) Matched() uint64 {
	const mostCounted = 4096
	waiting := 0
	count := func(*Receive[T]) bool {
		waiting++
		return waiting < mostCounted
	}
	p.probes.All(count)
	p.fresh.All(count)
	return p.serial - p.withdrawn - uint64(waiting+p.passed.owners)
}
