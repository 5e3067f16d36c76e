//go:build rdma && linux

package rdma

import (
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

func (f *iface) Progress() int {
	if len(f.byQP) == 0 && len(f.polled) == 0 && len(f.deferred) == 0 {
		return 0 // an interface that nobody uses costs no call into C
	}
	work := f.poll()
	if f.tickDue.Load() {
		work += f.tick()
	}
	for range len(f.deferred) {
		callback := f.deferred[0]
		f.deferred = f.deferred[1:]
		callback()
		work++
	}
	return work
}

// poll handles one batch of completions.
func (f *iface) poll() int {
	batch := f.polled
	if f.polled = nil; len(batch) == 0 {
		if batch = f.completions.Poll(); len(batch) == 0 {
			return 0
		}
	}
	race.Received()
	for _, c := range batch {
		if id := uint32(c.ID >> 32); id == 0 {
			f.onReceive(c)
		} else if s := f.senders[id]; s != nil {
			s.complete(uint32(c.ID), c.Status)
		}
	}
	if len(f.emptied) >= verbs.MaxBatch {
		f.failAll(f.refill())
	}
	return len(batch)
}

func (f *iface) onReceive(c verbs.Completion) {
	switch e := f.byQP[c.QP]; {
	case e == nil:
	case c.Status != verbs.Success:
		e.failOnStatus(c.Status)
	default:
		e.receive(f.inbox.bytes(int(c.ID))[:c.Length])
	}
	f.emptied = append(f.emptied, uint32(c.ID))
}

func (f *iface) refill() error {
	emptied := f.emptied
	f.emptied = f.emptied[:0]
	for batch := range slices.Chunk(emptied, verbs.MaxBatch) {
		if err := f.receives.Post(f.inbox.region, slotSize, batch); err != nil {
			return err
		}
	}
	return nil
}

func (f *iface) failAll(err error) {
	if err != nil {
		for _, e := range f.byPeer {
			_ = e.failLater(explain(err))
		}
	}
}

func (f *iface) Arm() bool {
	switch {
	case len(f.polled) > 0 || len(f.deferred) > 0:
		return false
	case len(f.byQP) == 0:
		return true
	case f.tickDue.Load():
		return false
	}
	err := f.completions.Arm()
	if err == nil {
		err = f.config.Bell.Watch(f.completions.Descriptor(), false)
	}
	f.failAll(err)
	// A completion from before the request raises no event.
	f.polled = f.completions.Poll()
	return len(f.polled) == 0 && len(f.deferred) == 0
}

const (
	tickPeriod = time.Second
	// probesPerTick bounds the average cost of watching many quiet peers.
	probesPerTick = 64
)

func (f *iface) startTimer() {
	if f.timer == nil {
		f.timer = time.AfterFunc(tickPeriod, func() {
			f.tickDue.Store(true)
			f.config.Bell.Ring()
		})
	}
}

// tick does all that depends on time. It returns how much it changed.
func (f *iface) tick() (work int) {
	f.tickDue.Store(false)
	f.timer, f.slots.growFailed = nil, false
	f.failAll(f.device.Fault())
	// Empty the queue of all that it held, so that no queue pair is destroyed with a buffer of the inbox in it.
	for range f.completions.Parts() * (1 + (receiveSlots+len(f.senders)*sendDepth)/verbs.MaxBatch) {
		found := f.poll()
		if work += found; found == 0 {
			break
		}
	}
	for _, e := range f.byQP {
		work += e.tick()
	}
	if len(f.byQP) > 0 {
		f.startTimer()
	}
	return work
}
