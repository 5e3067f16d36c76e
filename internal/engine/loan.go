package engine

import "github.com/gorun-mpi/gorun/transport/uct"

// A loan is the zero-copy end of a rendezvous, on a lane whose device can read the
// peer's memory. The receiver reads the sender's buffer straight into its own:
//
//	sender                          receiver
//	          ◄───────────────      accept
//	register, lend(key)  ─────►     register, get
//	          ◄───────────────      return(read?)
//
// Either side takes its buffer back at any time, by closing its registration. If that
// or anything else keeps the get from succeeding, the payload goes in segments after all.

// lend reports whether it has lent the accepted payload.
func (out *outbound) lend() bool {
	ep := out.endpoint
	l := ep.laneFor(bulkRole)
	registrar, _ := l.accessor()
	if registrar == nil || len(out.payload) <= l.maxEager {
		return false
	}
	loan, err := registrar.Register(out.payload, uct.Source)
	if err != nil {
		return false
	}
	if ep.lent == nil {
		ep.lent = map[uint64]*outbound{}
	}
	out.loan, ep.lent[out.serial] = loan, out
	l.enqueue(ep.newOutbound(msgLend, uct.Header{A: out.serial}, loan.Key()))
	return true
}

// endLoan keeps the device from touching a buffer again.
func endLoan(loan *uct.Registration) {
	if *loan != nil {
		(*loan).Close()
		*loan = nil
	}
}

func (l *lane) onLend(serial uint64, key []byte) error {
	ep := l.endpoint
	m := ep.offersIn[serial]
	switch {
	case m != nil && (m.stage != arriving || m.landing()):
		return violation("a loan of message %d out of turn", serial)
	case m == nil || m.target == nil || !m.borrow(l, key):
		ep.settleLoan(serial, false)
	}
	return nil
}

func (m *inbound) borrow(l *lane, key []byte) bool {
	registrar, link := l.accessor()
	if registrar == nil {
		return false
	}
	var err error
	if m.loan, err = registrar.Register(m.target[:m.missing], uct.Sink); err != nil {
		return false
	}
	ep, serial := m.endpoint, m.serial
	done := func(_ []byte, err error) { ep.settleLoan(serial, err == nil) }
	return link.Access(uct.Access{Verb: uct.Get, Key: key, Local: m.loan, Done: done}) == nil
}

// settleLoan answers a loan, whose message may have been dropped meanwhile.
func (ep *Endpoint) settleLoan(serial uint64, read bool) {
	m := ep.offersIn[serial]
	if m != nil {
		endLoan(&m.loan)
	}
	through := read || m == nil || m.target == nil
	if through && m != nil {
		m.landed(m.missing)
	}
	ep.post(msgReturn, uct.Header{A: serial, B: flag(through)}, nil)
}

func (ep *Endpoint) onReturn(serial uint64, through bool) {
	out := ep.lent[serial]
	delete(ep.lent, serial)
	switch {
	case out == nil || out.endpoint != ep || out.serial != serial: // it has ended
	case through:
		out.end(nil)
	default:
		endLoan(&out.loan)
		ep.enqueue(out)
	}
}
