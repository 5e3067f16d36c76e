package coll

import (
	"math"

	"github.com/gorun-mpi/gorun/internal/engine"
)

// In an exchange no rank knows who sends to it. Each first sends every destination an announcement, which never waits
// for a receive. The ranks then synchronize in a way that shows each whose announcements it has.
// The announcement's count says what it is:
//
//	n ≥ 0    the block itself, of n elements
//	None     a refusal, which goes to every rank
//	^n       word of a long block of n elements, which follows once the ranks have synchronized

// maxAnnounced is the longest block that is its own announcement. It is eager on every transport,
// so once it has arrived, neither its sender's death nor a revocation there can take it away unnoticed.
const maxAnnounced = 16 * kib

// Sparse is the arguments of an Exchange, beside the Send and Allocate of [Uneven]. Allocate gets the source for an index.
type Sparse struct {
	// Dests has the rank for each block of Send, once each. A negative one gets nothing.
	Dests []int
	// Refuse says that this rank's arguments are bad. It then takes part only to tell the others.
	Refuse bool
	// Refused is set by the call to the ranks that have refused. If any has, all know, and what they got is to be dropped.
	Refused []int

	long []longBlock // that have been announced to this rank
}

type longBlock struct{ source, count int }

// exchangeShared: one message for each destination, and one step, in which each rank posts a bit for each rank.
func exchangeShared(t *Team, c *Call) {
	u, bitmap := c.Uneven, t.scratch((t.size+7)/8)
	clear(bitmap)
	t.announce(u, func(dest int) { bitmap[dest/8] |= 1 << (dest % 8) })
	if t.put(t.segment.Next(len(bitmap)), bitmap); t.step() {
		for source := range t.size {
			if t.segment.Posted(source, len(bitmap))[t.rank/8]&(1<<(t.rank%8)) != 0 {
				t.takeAnnouncement(u, source)
			}
		}
	}
	t.finishExchange(u)
}

// exchangeConsensus: one message and one round trip for each destination, and a barrier. This is the non-blocking
// consensus of Hoefler, Siebert and Lumsdaine, but the destination's worker answers, so no rank probes while it waits.
func exchangeConsensus(t *Team, c *Call) {
	type delivery struct {
		dest    int
		receipt *engine.Receipt
	}
	u := c.Uneven
	deliveries := make([]delivery, 0, len(u.Send))
	t.announce(u, func(dest int) {
		if ep := t.peer(dest); ep != nil {
			deliveries = append(deliveries, delivery{dest, ep.RequestReceipt()})
		}
	})
	for _, d := range deliveries {
		if t.awaited = d.dest; t.err == nil {
			t.check(d.dest, d.receipt.Wait(t.ctx, t.channel))
		}
	}
	t.choose(&barrierCall).run(t, &barrierCall)
	for t.err == nil {
		got, found, err := t.channel.Peek(t.announcement(engine.AnySource, 0))
		if t.check(t.rank, err); !found {
			break
		}
		t.takeAnnouncement(u, int(got.Source))
	}
	t.finishExchange(u)
}

// announcement has a tag that no message of a nearby call has, since it is received after later messages from its source.
func (t *Team) announcement(source, count int) engine.Envelope {
	e := t.envelope(source, count)
	e.Tag ^= math.MaxInt32/2 + 1
	return e
}

// announce calls sent after each announcement.
func (t *Team) announce(u *Uneven, sent func(dest int)) {
	send := func(dest int, b Block) {
		if ep := t.peer(dest); ep != nil {
			t.noteTraffic(t.rank, dest, len(b.Bytes))
			t.pending = append(t.pending, pendingRequest{dest, None, t.channel.Isend(ep, t.announcement(t.rank, b.Count), b.Bytes)})
			sent(dest)
		}
	}
	if u.Sparse.Refuse {
		u.Sparse.Refused = append(u.Sparse.Refused, t.rank)
		for steps := 1; steps < t.size; steps++ {
			send(t.all.ahead(steps), Block{Count: None})
		}
		return
	}
	for i, dest := range u.Sparse.Dests {
		switch b := u.Send[i]; {
		case dest < 0:
		case dest == t.rank:
			t.copy(u.Allocate(dest, b.Count), b.Bytes)
		case len(b.Bytes) > maxAnnounced:
			send(dest, Block{Count: ^b.Count})
		default:
			send(dest, b)
		}
	}
}

func (t *Team) takeAnnouncement(u *Uneven, source int) {
	ep := t.peer(source)
	if ep == nil {
		return
	}
	t.awaited = source
	_, err := t.channel.RecvAlloc(t.ctx, ep, t.announcement(source, 0), func(got engine.Envelope, size int) []byte {
		switch {
		case got.Count == None:
			u.Sparse.Refused = append(u.Sparse.Refused, source)
		case got.Count < 0:
			u.Sparse.long = append(u.Sparse.long, longBlock{source, ^got.Count})
		case size == 0 || size == got.Count*t.call.Unit:
			return u.Allocate(source, got.Count)
		}
		return nil
	})
	t.check(source, err)
}

// finishExchange moves the long blocks, all at once.
func (t *Team) finishExchange(u *Uneven) {
	if s := u.Sparse; t.err == nil && len(s.Refused) == 0 {
		for i, dest := range s.Dests {
			if b := u.Send[i].Bytes; dest >= 0 && dest != t.rank && len(b) > maxAnnounced {
				t.isend(dest, b)
			}
		}
		for _, b := range s.long {
			t.irecv(b.source, u.Allocate(b.source, b.count))
		}
	}
	t.waitAll()
}
