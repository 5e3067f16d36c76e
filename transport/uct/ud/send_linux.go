//go:build !portable

package ud

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// burst is how much is copied before it is sent, while it is still in the cache.
// With its headers it fits one packet for the kernel to cut, at any common MTU.
const burst = 60 << 10

func (e *endpoint) begin(f frame) {
	var encoded [frameSize]byte
	f.encode(&encoded)
	e.conn.Write(encoded[:])
}

func (e *endpoint) Send(id uct.MessageID, header uct.Header, payload []byte) error {
	switch {
	case e.state != connected:
		return e.refusal()
	case len(payload) > maxCopy:
		return fmt.Errorf("ud: Send takes at most %d bytes, not %d; use Stream", maxCopy, len(payload))
	case e.conn.Room() < frameSize+len(payload):
		return uct.ErrBusy
	}
	race.Sending()
	e.begin(frame{id, len(payload), header})
	e.conn.Write(payload)
	e.deferWork()
	if e.conn.Unsent() >= burst {
		e.pushFull()
	}
	return nil
}

func (e *endpoint) Stream(id uct.MessageID, header uct.Header, payload []byte, sent int) (int, error) {
	switch {
	case e.state != connected:
		return sent, e.refusal()
	case len(payload) == 0:
		return 0, e.Send(id, header, nil)
	}
	room := e.conn.Room()
	if sent == 0 {
		room -= frameSize
	}
	if room <= 0 {
		return sent, uct.ErrBusy
	}
	race.Sending()
	if sent == 0 {
		e.begin(frame{id, len(payload), header})
	}
	for end := min(sent+room, len(payload)); ; e.pushFull() {
		n := min(end-sent, burst)
		e.conn.Write(payload[sent:][:n])
		if sent += n; sent == end {
			break
		}
	}
	if sent < len(payload) {
		e.pushFull()
		e.deferWork()
		return sent, uct.ErrBusy
	}
	e.push()
	return sent, nil
}

func (e *endpoint) Flush() error {
	if e.state == connected && e.conn.Pending() {
		e.push()
	}
	if e.state == closed || e.conn != nil && !e.conn.Flushed() {
		return e.refusal()
	}
	return nil
}

func (e *endpoint) push() {
	e.transmit(e.iface.now())
	e.iface.socket.Flush()
}

// pushFull leaves the rest, and the timer, to a later transmit.
func (e *endpoint) pushFull() {
	e.conn.TransmitFull(e.iface.now(), e.output)
	e.iface.socket.Flush()
}
