//go:build !portable

package ud

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/handshake"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/reliable"
	"github.com/gorun-mpi/gorun/transport/uct/ud/internal/udp"
)

const (
	readLimit = 4 // in one Progress
	// maxQueued is more packets than the socket can hold.
	maxQueued = 32 << 10
	// lingerPolls is how long an interface with no endpoint is polled before a watcher takes over.
	lingerPolls = 1024
)

func (f *iface) Progress() int {
	if f.watcher != nil && !f.watcher.Fired() || f.closed {
		return 0
	}
	return f.progress()
}

func (f *iface) progress() int {
	f.resumePolling()
	f.disarm()
	now := f.now()
	f.runDeferred(now)

	// Neither a probe nor a failure may overtake what is waiting in the socket.
	failures, due := len(f.broken), now >= f.timers.next()
	events, drained := f.read(now, failures > 0 || due)
	if due {
		for e := f.timers.expire(now); e != nil; e = f.timers.expire(now) {
			e.deferWork()
		}
		f.runDeferred(f.now())
	}
	if f.socket.MayHaveErrors() {
		f.takeSendErrors()
	}
	if failures > 0 {
		f.reportFailures(failures, drained)
	}
	if events > 0 || len(f.byID) > 0 {
		f.idlePolls = 0
	} else if f.idlePolls++; f.idlePolls%lingerPolls == 0 {
		f.stopPolling()
	}
	return events + max(failures, len(f.broken))
}

func (f *iface) runDeferred(now time.Duration) {
	if len(f.deferred) == 0 {
		return
	}
	for _, e := range f.deferred {
		e.isDeferred = false
		e.transmit(now)
	}
	clear(f.deferred)
	f.deferred = f.deferred[:0]
	f.socket.Flush()
}

// read takes in packets, and returns how many. After a lull it takes just one,
// which someone is likely waiting for, unless it is to be thorough.
func (f *iface) read(now time.Duration, thorough bool) (count int, drained bool) {
	for range readLimit {
		limit := 1
		if f.flowing {
			limit = udp.Batch
		}
		var packets []udp.Packet
		packets, drained = f.socket.Receive(limit)
		if f.flowing = len(packets) > 0; !f.flowing {
			break
		}
		race.Received()
		if count > 0 {
			now = f.now()
		}
		for i := range packets {
			for datagram := packets[i].Next(); len(datagram) > 0; datagram = packets[i].Next() {
				f.dispatch(datagram, &packets[i].From, now)
			}
		}
		f.runDeferred(now)
		f.received += len(packets)
		if count += len(packets); len(packets) < udp.Batch && !thorough {
			break
		}
	}
	return count, drained
}

// dispatch takes a datagram from anyone.
func (f *iface) dispatch(datagram []byte, from *udp.Address, now time.Duration) {
	if handshake.Is(datagram) {
		f.greet(datagram, from)
		return
	}
	h := &f.header
	payload, ok := h.Decode(datagram)
	if !ok {
		return
	}
	switch e := f.byToken[h.Token]; {
	case h.Kind == reliable.Reset:
		if e != nil {
			e.failLater(uct.ErrClosed)
		}
	case e != nil:
		if h.To == e.link.ID { // or else it is one of ours, reflected
			e.receive(h, payload, now)
		}
	case f.links.Issued(h.To):
		// An endpoint that is connecting has missed the end of its handshake, and will ask again.
		if e = f.byID[h.To]; e == nil || e.state != connecting {
			f.reset(from, h.Token)
		}
	}
}

// takeSendErrors learns from the datagrams that did not get through. As in TCP, an
// unreachable host or network ends only an attempt to connect that has had no answer: routes come back.
func (f *iface) takeSendErrors() {
	for _, failed := range f.socket.SendErrors() {
		if handshake.Is(failed.Quote) {
			if failed.Err == syscall.ECONNREFUSED || !f.links.Answered(failed.Quote) {
				f.checkCandidates(f.links.Undelivered(failed.Quote, failed.Err))
			}
			continue
		}
		token, ok := reliable.Token(failed.Quote)
		switch e := f.byToken[token]; {
		case !ok || e == nil:
		case failed.Err == syscall.ECONNREFUSED:
			e.failLater(fmt.Errorf("%w: nothing listens at %v any more", uct.ErrClosed, e.to.AddrPort()))
		case failed.Err == syscall.EMSGSIZE:
			e.conn.Shrink(udp.PathSize(e.to.AddrPort()))
		}
	}
}

// reportFailures tells the receivers of the first count broken endpoints, once their peers' last messages have been read.
func (f *iface) reportFailures(count int, drained bool) {
	reported := 0
	for ; reported < count && (drained || f.received-f.broken[reported].failedAt > maxQueued); reported++ {
		f.broken[reported].report()
	}
	f.broken = slices.Delete(f.broken, 0, reported)
}
