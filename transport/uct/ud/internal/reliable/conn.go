package reliable

import (
	"math"
	"time"
)

const (
	// AckDelay is how long an acknowledgement waits for a reply to ride on.
	AckDelay = 50 * time.Microsecond
	// ProbeInterval is the longest time between two probes of a silent peer.
	ProbeInterval = 500 * time.Millisecond
	// Never is the deadline of a connection that waits for nothing.
	Never time.Duration = math.MaxInt64
)

// Config is what the handshake and the route say of a connection.
type Config struct {
	To, Token uint64 // for every Header
	// Window is how many unacknowledged bytes the peer has room for.
	Window int
	// Size is the largest datagram that fits the path.
	Size int
	// Local says that the path never leaves the host, so that no loss casts doubt on Size.
	Local bool
	// Timeout is how long a peer may ignore probes or data. If it is 0 a peer may do so
	// for ever, and an idle connection sends none.
	Timeout time.Duration
	Pool    *Pool
}

// An Output takes the datagrams that a connection sends. It copies the header.
// The pieces of the payload stay valid until the connection's next Receive or Close.
type Output func(header *Header, payload [][]byte)

// A Conn is one side of a connection. Its driver guards it. Times are measured
// from any fixed moment.
type Conn struct {
	out sender
	in  receiver

	ackAt    time.Duration
	probeAt  time.Duration
	wait     time.Duration // what probeAt was last set ahead by
	silence  time.Duration // the sum of the waits since the peer last acknowledged more, or was heard and owed nothing
	unheard  time.Duration // the part of it since the peer was heard at all
	silences uint64        // how often a silence has begun
	timeout  time.Duration
	trip     roundTrip

	// What goes to an Output is here, so that it needs no allocation.
	header Header
	pieces [3][]byte
}

// New returns a connection that has just been established.
func New(config Config, now time.Duration) *Conn {
	c := &Conn{ackAt: Never, timeout: config.Timeout, header: Header{To: config.To, Token: config.Token}}
	c.out.buffer.pool, c.in.buffer.pool = config.Pool, config.Pool
	window := min(max(config.Window, MinWindow), MaxWindow)
	c.out.path = path{segment: min(window/4, 2*chunkSize), local: config.Local}
	c.out.path.shrink(config.Size)
	c.out.congestion = newCongestion(window, c.out.path.segment)
	c.restartProbe(now)
	return c
}

// Room returns how many bytes Write can take.
func (c *Conn) Room() int { return c.out.room() }

// Write copies data, for which there is Room, to the end of the stream.
func (c *Conn) Write(data []byte) {
	c.out.buffer.write(c.out.written, data)
	c.out.written += uint64(len(data))
}

// Unsent returns how many written bytes have yet to be sent for the first time.
func (c *Conn) Unsent() int { return int(c.out.written - c.out.sent) }

// Flushed says whether the peer has all that was written.
func (c *Conn) Flushed() bool { return c.out.acked == c.out.written }

// Shrink keeps later datagrams, retransmissions too, within size.
func (c *Conn) Shrink(size int) { c.out.path.shrink(size) }

// Receive takes a datagram from the peer, and returns the part of its payload that
// continues the stream. More may follow from Read, which must be exhausted first.
func (c *Conn) Receive(h *Header, payload []byte, now time.Duration) []byte {
	if !c.out.plausible(h) {
		return nil
	}
	c.unheard = 0
	c.trip.seen(h.Seen, now)
	acked, segment := c.out.acked, c.out.path.segment
	news := c.out.acknowledge(h)
	// A path may pass probes and lose all data, so an answer alone ends no silence. A smaller size gets a fresh start.
	advanced := c.out.acked > acked || c.out.acked == c.out.sent || c.out.path.segment < segment
	if advanced || c.out.path.local {
		c.silence = 0
	}
	if advanced || news {
		c.restartProbe(now)
	}
	if h.Serial == 0 {
		return nil
	}
	orderly := h.Offset == c.in.next && len(c.in.early) == 0
	fresh, ok := c.in.take(h.Offset, payload)
	if ok {
		c.in.seen = max(c.in.seen, h.Serial)
	}
	if orderly && h.Kind == Plain {
		c.ackAt = min(c.ackAt, now+AckDelay)
	} else {
		c.ackAt = 0
	}
	return fresh
}

// Read returns the next bytes of the stream that had come early, or nil. They are valid until the next Read or Close.
func (c *Conn) Read() []byte { return c.in.read() }

// AckNow makes an acknowledgement that is waiting for a reply due now.
func (c *Conn) AckNow() {
	if c.ackAt != Never {
		c.ackAt = 0
	}
}

// Pending says whether Transmit may have something to send that no Deadline announces.
func (c *Conn) Pending() bool { return c.out.lostCount > 0 || c.out.sent < c.out.written }

// Deadline returns when Transmit is next due.
func (c *Conn) Deadline() time.Duration { return min(c.ackAt, c.probeAt) }

// Dead says whether the peer has ignored probes or data for the timeout. Time in which
// this side sent no probe, because it was stopped itself, does not count.
func (c *Conn) Dead() bool { return c.timeout > 0 && c.silence >= c.timeout }

// Silence returns how long the peer has ignored them, as Dead counts it, and the number of this silence.
func (c *Conn) Silence() (length time.Duration, number uint64) { return c.silence, c.silences }

// LosesData says that the peer still answers probes in this silence, so that only data is lost.
func (c *Conn) LosesData() bool { return c.unheard < min(c.silence/2, 3*ProbeInterval) }

// Transmit sends all that is due, and that the windows allow.
func (c *Conn) Transmit(now time.Duration, output Output) {
	c.transmitData(now, true, output)
	if now >= c.probeAt {
		if c.silence == 0 {
			c.silences++
		}
		c.silence += c.wait
		c.unheard += c.wait
		c.wait = min(2*c.wait, ProbeInterval)
		c.probeAt = now + c.wait
		serial := c.out.probe()
		c.trip.probed(serial)
		c.emit(Urgent, serial, Span{}, output)
	} else if now >= c.ackAt {
		c.emit(Plain, 0, Span{}, output)
	}
}

// TransmitFull sends only full datagrams, for a writer that has more to come.
func (c *Conn) TransmitFull(now time.Duration, output Output) { c.transmitData(now, false, output) }

func (c *Conn) transmitData(now time.Duration, all bool, output Output) {
	idle := c.out.acked == c.out.sent
	for f, urgent := c.out.next(all); f != nil; f, urgent = c.out.next(all) {
		kind := Plain
		if urgent {
			kind = Urgent
		}
		c.trip.sent(f.serial, now)
		c.emit(kind, f.serial, f.Span, output)
		if idle {
			c.restartProbe(now)
			idle = false
		} else if f.resent {
			c.probeAt = now + c.wait // the wait stays backed off until something arrives
		}
	}
}

func (c *Conn) restartProbe(now time.Duration) {
	switch {
	case c.out.acked < c.out.sent:
		c.wait = c.trip.probeTimeout()
	case c.timeout > 0:
		c.wait = ProbeInterval
	default:
		c.probeAt = Never
		return
	}
	c.probeAt = now + c.wait
}

// emit sends one datagram. Spans would not fit beside a payload, so one with a
// payload counts as an acknowledgement only while there are none.
func (c *Conn) emit(kind Kind, serial uint64, payload Span, output Output) {
	h := &c.header
	h.Kind, h.Serial, h.Offset, h.Acked = kind, serial, payload.Start, c.in.next
	if payload.Start == payload.End || len(c.in.early) == 0 {
		h.Seen, h.Spans, c.ackAt = c.in.seen, c.in.early, Never
	} else {
		h.Seen, h.Spans = 0, nil
	}
	pieces := c.pieces[:0]
	for payload.Start < payload.End {
		piece := c.out.buffer.piece(payload)
		pieces = append(pieces, piece)
		payload.Start += uint64(len(piece))
	}
	output(h, pieces)
	clear(pieces)
}

// Close returns the connection's memory to the pool.
func (c *Conn) Close() {
	c.out.buffer.clear()
	c.in.buffer.clear()
}
