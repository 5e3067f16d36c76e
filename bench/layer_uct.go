package main

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

// A waiter spins for as long as one of package ucp does, and reads the clock only now and then.
const (
	spinTime      = 200 * time.Microsecond
	pollsPerClock = 64
)

// A uctLink drives one endpoint by hand, and is its receiver.
type uctLink struct {
	ctx      context.Context
	bell     *uct.Bell
	iface    uct.Interface
	endpoint uct.Endpoint
	maxCopy  int

	connected bool
	failure   error
	inbox     []byte
	filled    int // bytes of whole messages
	arrived   int
	announced int // the size of the message that comes in pieces
}

// openUCT takes the nearest allowed transport that joins the pair.
func (b *bench) openUCT() (layer, error) {
	config, err := b.networkConfig()
	if err != nil {
		return layer{}, err
	}
	if config.Bell, err = uct.NewBell(); err != nil {
		return layer{}, err
	}
	link := &uctLink{ctx: b.ctx, bell: config.Bell, inbox: make([]byte, b.maxInFlight())}
	config.Worker = uct.WorkerID(1 + b.pair.Rank())
	reasons := []error{errors.New("no transport joins the two ranks")}
	for _, t := range all.Transports() {
		if allowed := allowedTransports(); len(allowed) > 0 && !slices.Contains(allowed, t.Name()) {
			continue
		}
		if err := b.connectUCT(link, t, config); err != nil {
			reasons = append(reasons, err)
			continue
		}
		stopRinging := context.AfterFunc(b.ctx, link.bell.Ring)
		return layer{
			transport: t.Name(),
			active:    link,
			progress:  func() { link.iface.Progress(); runtime.Gosched() },
			close:     func() { _, _, _ = stopRinging(), link.iface.Close(), link.bell.Close() },
		}, link.await(func() bool { return link.connected })
	}
	return layer{}, errors.Join(append(reasons, link.bell.Close())...)
}

// connectUCT starts a connection, or fails on both ranks alike.
func (b *bench) connectUCT(link *uctLink, t uct.Transport, config uct.Config) (err error) {
	// agree swaps what each rank has got so far. One that has failed has nothing.
	agree := func(mine func() []byte) []byte {
		var own []byte
		if err == nil {
			own = mine()
		}
		theirs, lost := b.swap(own)
		if err = errors.Join(err, lost); err == nil && len(theirs) == 0 {
			err = fmt.Errorf("%s: the other rank cannot use it", t.Name())
		}
		return theirs
	}
	peer := uct.Peer{Worker: 3 - config.Worker}
	iface, err := t.Open(config)
	address := agree(func() []byte { return iface.Address() })
	if err == nil {
		err = iface.Reach(peer.Worker, address)
	}
	agree(func() []byte { return []byte("reached") })
	if err != nil {
		if iface != nil {
			_ = iface.Close()
		}
		return err
	}
	link.iface, link.maxCopy = iface, iface.Attributes().MaxCopy
	// From here on, a failure is the link's, and ends the run.
	if iface.Attributes().ConnectsToInterface {
		link.endpoint, link.failure = iface.Connect(peer, address, link)
		return nil
	}
	paired, err := iface.(uct.Pairer).NewEndpoint(peer, link)
	if address = agree(func() []byte { return paired.Address() }); err == nil {
		err = paired.Pair(address)
	}
	link.endpoint, link.failure = paired, err
	return nil
}

// await drives the interface until done.
func (l *uctLink) await(done func() bool) error {
	var idleSince time.Time
	for idle := 0; l.failure == nil && !done(); {
		if l.iface.Progress() > 0 {
			idle = 0
			continue
		}
		switch idle++; {
		case idle == pollsPerClock:
			idleSince = time.Now()
		case idle%pollsPerClock != 0 || time.Since(idleSince) < spinTime:
		case l.ctx.Err() != nil:
			return l.ctx.Err()
		case done(): // the transport may have made room with no event
			return nil
		case l.iface.Arm():
			l.bell.Sleep()
		}
	}
	return l.failure
}

func (l *uctLink) send(data []byte, count int) error {
	for i := range count {
		payload, sent, err := part(data, i, count), 0, error(nil)
		taken := func() bool {
			if len(payload) <= l.maxCopy {
				err = l.endpoint.Send(0, uct.Header{}, payload)
			} else {
				sent, err = l.endpoint.Stream(0, uct.Header{}, payload, sent)
			}
			return err != uct.ErrBusy
		}
		if failure := l.await(taken); failure != nil {
			return failure
		}
		if err != nil {
			return err
		}
	}
	_ = l.endpoint.Flush() // what it cannot push out now, the next wait will
	return nil
}

func (l *uctLink) receive(size, count int) ([]byte, error) {
	if err := l.await(func() bool { return l.arrived >= count }); err != nil {
		return nil, err
	}
	filled := l.filled
	l.filled, l.arrived = 0, 0
	return l.inbox[:filled], checkNumber(filled, size*count)
}

func (l *uctLink) Deliver(_ uct.MessageID, _ uct.Header, payload []byte) {
	l.filled += copy(l.inbox[l.filled:], payload)
	l.arrived++
}

func (l *uctLink) Announce(_ uct.MessageID, _ uct.Header, size int) { l.announced = size }
func (l *uctLink) Buffer(offset int) []byte                         { return l.inbox[l.filled+offset:] }
func (l *uctLink) Complete()                                        { l.filled, l.arrived = l.filled+l.announced, l.arrived+1 }
func (l *uctLink) Connected()                                       { l.connected = true }
func (l *uctLink) Failed(err error)                                 { l.failure = err }
