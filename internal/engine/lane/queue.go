package lane

import (
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/list"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// An Item is a place in a lane's queue: for a user's message, which is part of its [Sender], or for a control packet.
type Item struct {
	node list.Node[Item]
	role wireup.Role
	lane *Lane // where it is queued, if anywhere
	// sent is how much the transport has taken of the packet that is being written.
	sent int

	sender Sender
	packet wire.Packet // if there is no sender
}

// A Sender is a user's message, which decides what to write only when its turn has come.
type Sender interface {
	// Transmit calls [Lane.Write], and is called again until it dequeues its item or gives an error.
	Transmit(*Lane) error
}

// Init comes before the first use.
func (it *Item) Init(sender Sender) { *it = Item{node: list.Node[Item]{Owner: it}, sender: sender} }

// Begun reports that a packet is partly written, and so must be finished.
func (it *Item) Begun() bool { return it.sent > 0 }

// Sent is how much of that packet's payload the transport has taken.
func (it *Item) Sent() int { return it.sent }

// Dequeue takes the item off its lane, if it is on one.
func (it *Item) Dequeue() {
	if l := it.lane; l != nil {
		l.queueOf(it).Remove(&it.node)
		it.lane = nil
		if l.current == it {
			l.current = nil
		}
	}
}

// queueOf lets all else overtake the payloads of rendezvous, between two segments.
func (l *Lane) queueOf(it *Item) *list.List[Item] {
	if it.sender != nil && it.role == wireup.Bulk {
		return &l.bulk
	}
	return &l.queue
}

func (l *Lane) enqueue(it *Item) {
	it.lane, l.idle = l, false
	l.queueOf(it).Push(&it.node)
	l.push()
}

func (l *Lane) post(r wireup.Role, p wire.Packet) *Item {
	it := l.set.local.spare.Get()
	if it == nil {
		it = &Item{}
		it.Init(nil)
	}
	it.role, it.packet = r, p
	l.enqueue(it)
	return it
}

// recycle ends a control packet's item.
func (l *Lane) recycle(it *Item) {
	const mostSpare = 1024
	it.Dequeue()
	if spare := &l.set.local.spare; len(*spare) < mostSpare {
		it.Init(nil)
		spare.Put(it)
	}
}

func (l *Lane) next() *Item {
	switch {
	case l.current != nil:
		return l.current
	case !l.queue.Empty():
		return l.queue.First()
	default:
		return l.bulk.First()
	}
}

// push sends what is queued, as far as the transport takes it. It reports whether anything moved.
func (l *Lane) push() (moved bool) {
	if !l.ready || l.pushing {
		return false
	}
	l.pushing = true
	if local := l.set.local; l.set == local.self {
		local.driver.WakeBackground()
	}
	var err error
	for it := l.next(); it != nil && err == nil; it = l.next() {
		sent := it.sent
		if it.sender != nil {
			err = it.sender.Transmit(l)
		} else if err = l.Write(it, it.packet); err == nil {
			l.recycle(it)
		}
		moved = moved || err == nil || it.sent != sent
	}
	l.pushing, l.idle = false, err == nil
	if err == nil {
		l.flush()
	} else {
		l.stall(err)
	}
	return moved
}

// Write gives the transport a packet, or more of one. After [uct.ErrBusy] the item must write the same packet again.
func (l *Lane) Write(it *Item, p wire.Packet) error {
	if len(p.Payload) <= l.MaxCopy {
		return l.Link.Send(p.ID, p.Header, p.Payload)
	}
	sent, err := l.Link.Stream(p.ID, p.Header, p.Payload, it.sent)
	return l.wrote(it, sent, err)
}

// Packs reports whether [Lane.WriteFrom] takes a payload of this size.
func (l *Lane) Packs(size int) bool {
	_, packs := l.Link.(uct.Packer)
	return packs && size <= l.maxPack
}

// WriteFrom is Write of a payload of size bytes, which the transport packs. It moves the cursor past what is taken.
func (l *Lane) WriteFrom(it *Item, id uct.MessageID, header uct.Header, cursor uct.Cursor, size int) error {
	sent, err := l.Link.(uct.Packer).StreamFrom(id, header, cursor, size, it.sent)
	return l.wrote(it, sent, err)
}

func (l *Lane) wrote(it *Item, sent int, err error) error {
	it.sent, l.current = 0, nil
	if err != nil && sent > 0 {
		it.sent, l.current = sent, it
	}
	return err
}

// FlushBatch follows a send on the link that must leave now.
func (l *Lane) FlushBatch() {
	if l.batches {
		l.flush()
	}
}

// HoldBack follows one that may wait for others.
// The first after each poll leaves at once, and for a later one it reports true.
func (l *Lane) HoldBack() bool { return l.batches && l.holdBackSlow() }

func (l *Lane) holdBackSlow() bool {
	d := l.set.local.driver
	if turn := d.Turns() + 1; l.burst != turn {
		l.burst = turn
		l.flush()
		return false
	}
	l.addToBacklog()
	d.ExpectWork()
	return true
}

func (l *Lane) flush() {
	if err := l.Link.Flush(); err != nil {
		l.stall(err)
	}
}

func (l *Lane) stall(err error) {
	if err == uct.ErrBusy {
		l.addToBacklog()
		return
	}
	l.ready, l.idle = false, false
	l.set.local.driver.Defer(func() { l.abort(err) })
}

func (l *Lane) addToBacklog() {
	d := l.set.local.driver
	if !l.backlogged {
		l.backlogged = true
		d.AddBacklog(l)
	}
	d.WakeBackground()
}

// Retry implements [progress.Backlogged].
func (l *Lane) Retry() bool {
	l.backlogged = false
	moved := l.push()
	if !l.backlogged {
		l.set.owner.OnSent()
	}
	return moved
}
