package rma

import (
	"context"
	"encoding/binary"
	"errors"
	"math"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A deviceLane reaches remote memory through a transport's device. The worker's lock guards it.
type deviceLane struct {
	driver    *progress.Driver
	endpoint  *engine.Endpoint
	lane      *lane.Lane
	registrar uct.Registrar
	key       []byte
	open      context.Context // ends when the RemoteMemory is closed
	// pending counts the accesses that a flush must wait for, and fault is the first failure among them.
	pending int
	fault   error
	settle  func([]byte, error)
}

// maxPending bounds the copies that puts leave with the transport.
const maxPending = 64

// newDeviceLane waits for the bulk lane if that may have a device. It returns nil if it has none.
func newDeviceLane(ctx, open context.Context, w *engine.Worker, ep *engine.Endpoint, key []byte) (*deviceLane, error) {
	w.Driver().Lock()
	defer w.Driver().Unlock()
	if len(key) == 0 || ep.Ended() || w.InterfacesLocked().Registrar() == nil {
		return nil, nil
	}
	lanes := ep.LanesLocked()
	err := ep.WatchUnlocking(ctx, func() bool { return ep.Ended() || lanes.For(wireup.Bulk).IsReady() })
	if err != nil || ep.Ended() {
		return nil, err
	}
	d := &deviceLane{driver: w.Driver(), endpoint: ep, lane: lanes.For(wireup.Bulk), key: key, open: open}
	if d.registrar, _ = d.lane.Device(); d.registrar == nil {
		return nil, nil
	}
	d.settle = func(_ []byte, err error) {
		if d.pending--; d.fault == nil {
			d.fault = err
		}
		ep.WakeLocked()
	}
	return d, nil
}

// awaitUnlocking waits for a condition, or for the endpoint's end.
func (d *deviceLane) awaitUnlocking(caller context.Context, holds func() bool) error {
	if holds() {
		return nil
	}
	ctx := newAccessContext(caller, d.open)
	defer ctx.release()
	ep := d.endpoint
	if err := ep.WatchUnlocking(ctx, func() bool { return holds() || ep.Ended() }); err != nil || holds() {
		return err
	}
	return ep.ErrLocked()
}

// startUnlocking queues an access. On a lane that has failed, it waits to hear why.
func (d *deviceLane) startUnlocking(ctx context.Context, a uct.Access) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := d.awaitUnlocking(ctx, func() bool { return d.lane.IsReady() && d.pending < maxPending }); err != nil {
		return err
	}
	a.Key = d.key
	d.driver.WakeBackground()
	_, link := d.lane.Device()
	return staleIfRefused(link.Access(a))
}

// The bounds have been checked, so what a device refuses is a key.
func staleIfRefused(err error) error {
	if errors.Is(err, uct.ErrAccess) {
		return ErrStaleKey
	}
	return err
}

// post starts an access that the next flush waits for.
func (d *deviceLane) post(ctx context.Context, a uct.Access) error {
	d.driver.Lock()
	defer d.driver.Unlock()
	a.Done = d.settle
	err := d.startUnlocking(ctx, a)
	if err == nil {
		d.pending++
	}
	return err
}

// ask does an access, and copies its result.
func (d *deviceLane) ask(ctx context.Context, a uct.Access, answer []byte) error {
	d.driver.Lock()
	defer d.driver.Unlock()
	var done bool
	var failure error
	a.Done = func(result []byte, err error) {
		copy(answer, result)
		done, failure = true, err
		d.endpoint.WakeLocked()
	}
	err := d.startUnlocking(ctx, a)
	if err == nil {
		err = d.awaitUnlocking(ctx, func() bool { return done })
	}
	if answer = nil; err != nil { // a late result goes nowhere
		return err
	}
	return staleIfRefused(failure)
}

// transfer moves a long buffer without a copy, if it can be registered, and any other in pieces.
func (d *deviceLane) transfer(ctx context.Context, verb uct.Verb, use uct.Use, buffer []byte, offset int) (err error) {
	if len(buffer) >= lane.MinEager {
		if local, err := d.registrar.Register(buffer, use); err == nil {
			defer local.Close()
			return d.ask(ctx, uct.Access{Verb: verb, Offset: offset, Local: local}, nil)
		}
	}
	for len(buffer) > 0 && err == nil {
		piece := buffer[:min(len(buffer), d.lane.MaxCopy)]
		if verb == uct.Put {
			err = d.post(ctx, uct.Access{Verb: verb, Offset: offset, Data: piece})
		} else {
			err = d.ask(ctx, uct.Access{Verb: verb, Offset: offset, Size: len(piece)}, piece)
		}
		buffer, offset = buffer[len(piece):], offset+len(piece)
	}
	return err
}

func (d *deviceLane) put(ctx context.Context, src []byte, offset int) error {
	return d.transfer(ctx, uct.Put, uct.Source, src, offset)
}

func (d *deviceLane) get(ctx context.Context, dst []byte, offset int) error {
	return d.transfer(ctx, uct.Get, uct.Sink, dst, offset)
}

func (d *deviceLane) flush(ctx context.Context) error {
	d.driver.Lock()
	defer d.driver.Unlock()
	err := d.awaitUnlocking(ctx, func() bool { return d.pending == 0 })
	if err == nil {
		err, d.fault = staleIfRefused(d.fault), nil
	}
	return err
}

// deviceAtomics is the atomic lane of a device, which has words of 8 bytes only. The owner does the others.
type deviceAtomics struct {
	device *deviceLane
	*emulation
}

func (d deviceAtomics) add(ctx context.Context, word Word, operands []byte, offset int) error {
	if word != Int64 { // the owner needs no round trip for each word
		return d.emulation.add(ctx, word, operands, offset)
	}
	for i := 0; i < len(operands); i += 8 {
		a := uct.Access{Verb: uct.FetchAdd, Offset: offset + i, Operand: binary.LittleEndian.Uint64(operands[i:])}
		if err := d.device.post(ctx, a); err != nil {
			return err
		}
	}
	return nil
}

func (d deviceAtomics) fetch(ctx context.Context, op atomicOp, offset int) (uint64, error) {
	if op.word.Size() != 8 {
		return d.emulation.fetch(ctx, op, offset)
	}
	return op.byDevice(offset, func(a uct.Access) (uint64, error) {
		var old [8]byte
		err := d.device.ask(ctx, a, old[:])
		return binary.NativeEndian.Uint64(old[:]), err
	})
}

// byDevice does op on a word of 8 bytes with the two operations that devices have.
func (op atomicOp) byDevice(offset int, do func(uct.Access) (uint64, error)) (uint64, error) {
	switch {
	case op.verb == fetchAdd && op.word == Int64:
		return do(uct.Access{Verb: uct.FetchAdd, Offset: offset, Operand: op.operand})
	case op.verb == compareAndSwap:
		return do(uct.Access{Verb: uct.CompareAndSwap, Offset: offset, Operand: op.operand, Expected: op.expected})
	}
	for guess := uint64(0); ; {
		old, err := do(uct.Access{Verb: uct.CompareAndSwap, Offset: offset, Operand: op.result(guess, math.MaxUint64), Expected: guess})
		if err != nil || old == guess {
			return old, err
		}
		guess = old
	}
}
