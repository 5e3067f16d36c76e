package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// Workers on one host can also talk through memory that they all map. They then
// need only a way to wait, and to end each other's sleep.

var errNoSharing = errors.New("no allowed transport can share memory")

// AllocateSegment makes a zeroed segment that workers on this host can attach.
func (w *Worker) AllocateSegment(size int) (uct.Segment, error) {
	sharer, err := w.sharer()
	if err != nil {
		return nil, err
	}
	return sharer.Allocate(size)
}

// AttachSegment maps another worker's segment, given its key.
func (w *Worker) AttachSegment(ctx context.Context, key []byte) (uct.Segment, error) {
	sharer, err := w.sharer()
	if err != nil {
		return nil, err
	}
	return sharer.Attach(ctx, key)
}

func (w *Worker) sharer() (uct.Sharer, error) {
	w.driver.Lock()
	defer w.driver.Unlock()
	if sharer := w.interfaces.Sharer(); sharer != nil {
		return sharer, nil
	}
	return nil, fmt.Errorf("ucp: %w", errNoSharing)
}

// Await drives the worker until ready holds. It fails like a receive from that
// endpoint, which may be nil. Once the channel's OnSlow has been called the waiter
// may be asleep, and whoever makes ready true must call [Endpoint.WakeUp].
// The function ready must not call the worker. Unseen is how many waits the caller
// has ended by itself since its last call, which count as turns.
func (ch *Channel) Await(ctx context.Context, from *Endpoint, unseen uint64, ready func() bool) error {
	w := ch.worker
	var failure error
	w.driver.Lock()
	w.driver.AddTurns(unseen)
	op := w.pools.operation().set(ch, external, from, Envelope{}, nil)
	err := w.driver.WaitUnlocking(ctx, &w.driver.Events, func() bool {
		if failure = ch.err; failure == nil && from != nil {
			failure = from.silence[ch.config.Class]
		}
		if ready() {
			failure = nil
			return true
		}
		return failure != nil
	}, op)
	w.recycle(op)
	w.driver.Unlock()
	if err != nil {
		return err
	}
	return failure
}

// WakeUp has all who are in Await on the peer's worker look again.
func (ep *Endpoint) WakeUp() {
	ep.worker.driver.Lock()
	defer ep.worker.driver.Unlock()
	ep.post(wire.Packet{ID: wire.WakeUpID})
}
