package engine

import (
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// On a lane whose device can read the peer's memory, a rendezvous ends with no copy.
// The receiver reads the sender's buffer straight into its own:
//
//	sender                             receiver
//	                   ◄─────────      clear to send
//	register, read key ─────────►      register, get
//	                   ◄─────────      read done
//
// Either side takes its buffer back at any time, by closing its registration. If that
// or anything else keeps the get from succeeding, the payload goes in segments after all.

// sendReadKey registers the payload and sends its key, and reports whether it could.
func (out *outbound) sendReadKey() bool {
	lanes := &out.endpoint.lanes
	device, _ := lanes.For(wireup.Bulk).Device()
	if device == nil {
		return false
	}
	registration, err := device.Register(out.payload, uct.Source)
	if err != nil {
		return false
	}
	out.registration = registration
	out.enter(beingRead)
	lanes.Post(wireup.Bulk, wire.ReadKey{Serial: out.serial, Key: registration.Key()}.Encode())
	return true
}

// deregister keeps the device from touching a buffer again.
func deregister(r *uct.Registration) {
	if *r != nil {
		(*r).Close()
		*r = nil
	}
}

func (ep *Endpoint) onReadKey(l *lane.Lane, k wire.ReadKey) error {
	switch m := ep.rendezvousIn[k.Serial]; {
	case m != nil && !m.expectsBytes():
		return wire.Violation("a key for message %d out of turn", k.Serial)
	case m == nil || m.target == nil || !m.read(l, k.Key):
		ep.endRead(k.Serial, false)
	}
	return nil
}

func (m *inbound) read(l *lane.Lane, key []byte) bool {
	device, link := l.Device()
	if device == nil {
		return false
	}
	var err error
	if m.registration, err = device.Register(m.target[:m.missing], uct.Sink); err != nil {
		return false
	}
	ep, serial := m.endpoint, m.serial
	done := func(_ []byte, err error) { ep.endRead(serial, err == nil) }
	return link.Access(uct.Access{Verb: uct.Get, Key: key, Local: m.registration, Done: done}) == nil
}

// endRead answers a key, whose message may have been dropped meanwhile.
func (ep *Endpoint) endRead(serial uint64, read bool) {
	m := ep.rendezvousIn[serial]
	if m != nil {
		deregister(&m.registration)
	}
	finished := read || m.isDropped()
	if finished && m != nil {
		m.landed(m.missing)
	}
	ep.post(wire.ReadDone{Serial: serial, Finished: finished}.Encode())
}

func (ep *Endpoint) onReadDone(m wire.ReadDone) {
	switch out := ep.outboundIn(beingRead, m.Serial); {
	case out == nil:
	case m.Finished:
		out.end(nil)
	default:
		deregister(&out.registration)
		out.beginSegments()
	}
}
