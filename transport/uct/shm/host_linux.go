//go:build !portable

package shm

import (
	"errors"
	"math/bits"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A hostSegment is one interface's view of the memory that its host's workers share. The driver guards it.
type hostSegment struct {
	hostLayout
	source     hostMemory
	iface      *iface
	index      int
	own        *newsFlags
	doorbell   doorbell
	bulk       bulkArea
	neighbours []neighbour // by index

	// polled are those whose rings are in the interface's polls. The others set their bits.
	polled    []*neighbour
	lingering []lingerer
	sleeps    uint64
	// unrung says that a sleeper's doorbell could not be rung.
	unrung bool

	// These stand in for what a starter lacks. The flags say for ever that the reader is away.
	starterFlags ringFlags
	starterState writerState
}

// A lingerer is a closed endpoint whose peer may still read blocks, until that has taken as many turns.
type lingerer struct {
	endpoint  *endpoint
	neighbour *neighbour
	turns     uint64
}

// joinHost maps the host's segment, and takes the interface's place in it.
func (f *iface) joinHost(given uct.HostMemory) (*hostSegment, error) {
	if given.File == nil || given.Index < 0 || given.Index >= given.Workers || given.Workers > maxWorkers || !f.config.Patient {
		return nil, errors.ErrUnsupported
	}
	h := &hostSegment{hostLayout: newHostLayout(given.Workers), iface: f, index: given.Index}
	h.source = hostMemory{given.File, h.size}
	var err error
	if h.memory, err = h.source.acquire(); err != nil {
		return nil, err
	}
	h.own = h.newsFlags(h.index)
	name := nameAt(f.address.name, h.index)
	if h.doorbell, err = openDoorbell(name); err == nil {
		if err = f.sockets.Add(int(h.doorbell), h.doorbell); err == nil && !h.own.name.CompareAndSwap(0, name) {
			f.sockets.Remove(int(h.doorbell))
			err = errors.New("another worker has had this place")
		}
		if err != nil {
			h.doorbell.close()
		}
	}
	if err != nil {
		h.source.release()
		return nil, err
	}
	h.own.worker.Store(uint64(f.config.Worker))
	f.address.name, f.news = name, &h.own.raised
	h.bulk = newBulkArea(h.bulkArea(h.index))
	h.neighbours = make([]neighbour, h.workers)
	for i := range h.neighbours {
		h.neighbours[i] = neighbour{host: h, index: i}
	}
	h.starterFlags.readerAway.Store(1)
	if h.rings <= maxPrefault {
		// One call maps many pages for the price of a few faults. A kernel before 5.14 refuses, and takes the faults.
		_ = unix.Madvise(h.memory[:h.rings], unix.MADV_POPULATE_READ)
	}
	return h, nil
}

// find returns the neighbour that a peer is, or nil if it must be dialed. Both sides come to the same answer.
func (h *hostSegment) find(peer uct.Peer, a address) *neighbour {
	if h == nil || peer.Link != 0 || a.index() >= h.workers {
		return nil
	}
	if flags := h.newsFlags(a.index()); flags.name.Load() != a.name || flags.worker.Load() != uint64(peer.Worker) {
		return nil
	}
	return &h.neighbours[a.index()]
}

// post tells a worker that there is news from another.
func (h *hostSegment) post(from, to int) *newsFlags {
	h.bits(to, from/64).Or(1 << (from % 64))
	flags := h.newsFlags(to)
	if flags.raised.Load() == 0 {
		flags.raised.Store(1)
	}
	return flags
}

// wake rings the owner of these flags, if it sleeps.
func (h *hostSegment) wake(flags *newsFlags) {
	switch sleep := flags.asleep.Load(); {
	case sleep == 0:
	case h.doorbell.ring(flags.name.Load()):
		flags.asleep.CompareAndSwap(sleep, 0)
	default:
		h.unrung, h.iface.untilSlow = true, 0
		h.iface.config.Bell.Ring()
	}
}

// wakeAgain follows a ring that failed.
func (h *hostSegment) wakeAgain() {
	h.unrung = false
	for worker := range h.workers {
		if flags := h.newsFlags(worker); flags.raised.Load() != 0 {
			h.wake(flags)
		}
	}
}

// withNews takes the bits of this worker's bitmap, and yields their neighbours.
func (h *hostSegment) withNews(yield func(*neighbour) bool) {
	for word := range h.bitmapWords() {
		set := h.bits(h.index, word)
		if set.Load() == 0 {
			continue
		}
		for news := set.Swap(0); news != 0; news &= news - 1 {
			if i := 64*word + bits.TrailingZeros64(news); i < h.workers && !yield(&h.neighbours[i]) {
				return
			}
		}
	}
}

// collect follows the clearing of the raised flag, and counts events.
func (h *hostSegment) collect() (events int) {
	for n := range h.withNews {
		events += n.visit()
	}
	return events
}

// demoteAll leaves every ring to the news flags. Those that are busy come back with their next record.
func (h *hostSegment) demoteAll() {
	for _, n := range h.polled {
		e := n.endpoint
		h.iface.stopPolling(e)
		// The writer stores a record and then looks at the flag, so one of the two sides posts it.
		if e.in.flags.readerAway.Store(1); e.in.ready() {
			n.revisit()
		}
	}
	h.polled = h.polled[:0]
}

// freeLingerers takes back the blocks that no peer will read any more.
func (h *hostSegment) freeLingerers() {
	h.lingering = slices.DeleteFunc(h.lingering, func(l lingerer) bool {
		e, n := l.endpoint, l.neighbour
		if e.reclaim(); e.out.inFlight.count() > 0 && n.theirs().Load() < l.turns && doorbellExists(n.newsFlags().name.Load()) {
			return false
		}
		e.free()
		return true
	})
}

// arm follows demoteAll. It asks for the doorbell, and then says whether there is still nothing to do.
func (h *hostSegment) arm() bool {
	h.sleeps++
	h.own.asleep.Store(h.sleeps)
	return h.own.raised.Load() == 0 && !h.unrung
}

// close follows the end of all that could store to the news flags from this process.
func (h *hostSegment) close() {
	for i := range h.neighbours {
		if e := h.neighbours[i].endpoint; e != nil {
			e.Close()
		}
	}
	// A peer that opens sets its bit and then looks at closed, so one of the two sides tells it.
	h.own.closed.Store(1)
	for n := range h.withNews {
		n.alert()
	}
	h.iface.sockets.Remove(int(h.doorbell))
	h.doorbell.close()
	if h.unrung {
		h.doorbell = noDoorbell // which leaves a descriptor free to ring with
		h.wakeAgain()
	}
	h.source.release()
}
