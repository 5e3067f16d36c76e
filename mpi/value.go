package mpi

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/value"
)

// SendValue sends any Go value, such as a string, a map or a nested struct, by the
// rules of [encoding/gob]. A field that gob would drop in silence gives [ErrType].
// It is much slower than [Send].
func SendValue[T any](ctx context.Context, c *Comm, v T, dest, tag int) error {
	to := target{"SendValue", engine.Sending, dest, tag}
	if err := c.checkTarget(ctx, to); err != nil {
		return err
	}
	encoded, err := value.Encode(v)
	if err != nil {
		return c.fail(to.String(), err.Error(), ErrType)
	}
	ep := c.route(ctx, dest, tag)
	if ep == nil {
		return c.explainAt(to, c.obstacle(dest))
	}
	if t := c.tape(); t != nil {
		defer t.sending(c, dest, tag, len(encoded)).End()
	}
	return c.explainAt(to, c.channel.Send(ctx, ep, c.envelope(tag, elem.Value, len(encoded)), encoded))
}

// RecvValue receives what [SendValue] sent. The count in the status is 1. If T cannot
// hold all of the value it gives [ErrType], and the message is consumed.
func RecvValue[T any](ctx context.Context, c *Comm, source, tag int) (v T, status Status, err error) {
	from := target{"RecvValue", engine.Receiving, source, tag}
	encoded, status, err := recvAlloc[byte](ctx, c, from, elem.Value)
	if status.Count = 0; err != nil || source == ProcNull {
		return v, status, err
	}
	if v, err = value.Decode[T](encoded); err != nil {
		return v, status, c.fail(from.String(), err.Error(), ErrType)
	}
	status.Count = 1
	return v, status, nil
}

// BcastValue returns the root's v on every rank. It takes what [SendValue] does. In this call and its kin,
// a value that cannot be encoded gives [ErrType] and the cause, on its own rank and on each that was to get it.
func BcastValue[T any](ctx context.Context, c *Comm, v T, root int) (T, error) {
	parcels, encoded := parcels[T]{comm: c, kind: coll.BcastValue}, make([][]byte, 1)
	var call collective
	switch {
	case !beginRooted[byte](&call, c, parcels.kind, root, coll.None):
	case call.atRoot():
		setSendBlocks(&call, [][]byte{parcels.pack(v)}, 1)
	default:
		setRecvBlocks(&call, encoded, 1)
	}
	if err := call.ofValues().run(ctx); err != nil {
		var zero T
		return zero, err
	}
	if !call.atRoot() {
		v = parcels.unpack(encoded[0], root)
	}
	return v, parcels.err
}

// GatherValue returns every rank's v, in rank order, on the root, and nil elsewhere.
func GatherValue[T any](ctx context.Context, c *Comm, v T, root int) ([]T, error) {
	parcels, encoded := parcels[T]{comm: c, kind: coll.GatherValue}, make([][]byte, c.Size())
	if err := gatherv(new(collective), c, parcels.kind, parcels.pack(v), encoded, root).ofValues().run(ctx); err != nil {
		return nil, err
	}
	if c.rank != root {
		return nil, parcels.err
	}
	return parcels.unpackAll(encoded)
}

// AllgatherValue returns every rank's v, in rank order.
func AllgatherValue[T any](ctx context.Context, c *Comm, v T) ([]T, error) {
	parcels, encoded := parcels[T]{comm: c, kind: coll.AllgatherValue}, make([][]byte, c.Size())
	if err := allgatherv(new(collective), c, parcels.kind, parcels.pack(v), encoded).ofValues().run(ctx); err != nil {
		return nil, err
	}
	return parcels.unpackAll(encoded)
}

// ScatterValue returns on rank r the root's values[r]. Other ranks may pass nil.
func ScatterValue[T any](ctx context.Context, c *Comm, values []T, root int) (T, error) {
	parcels, mine := parcels[T]{comm: c, kind: coll.ScatterValue}, make([][]byte, 1)
	var encoded [][]byte
	if c.Rank() == root {
		for _, v := range values {
			encoded = append(encoded, parcels.pack(v))
		}
	}
	if err := scatterv(new(collective), c, parcels.kind, encoded, mine, root).ofValues().run(ctx); err != nil {
		var zero T
		return zero, err
	}
	v := parcels.unpack(mine[0], root)
	return v, parcels.err
}

func (call *collective) ofValues() *collective {
	call.Type = elem.Value
	return call
}

// parcels encodes and decodes the values of one collective, and keeps the first error.
// A value that cannot be encoded is replaced by the cause, so that no rank waits for it, and each can say why.
type parcels[T any] struct {
	comm *Comm
	kind coll.Kind
	err  error
}

func (p *parcels[T]) note(err error) {
	if err != nil && p.err == nil {
		p.err = p.comm.fail(p.kind.String(), err.Error(), ErrType)
	}
}

func (p *parcels[T]) pack(v T) []byte {
	encoded, err := value.Encode(v)
	if err != nil {
		p.note(err)
		return value.EncodeFailure(err)
	}
	return encoded
}

func (p *parcels[T]) unpack(encoded []byte, from int) T {
	v, err := value.Decode[T](encoded)
	if err != nil {
		p.note(fmt.Errorf("the value from rank %d: %w", from, err))
	}
	return v
}

func (p *parcels[T]) unpackAll(encoded [][]byte) ([]T, error) {
	values := make([]T, len(encoded))
	for rank := range values {
		values[rank] = p.unpack(encoded[rank], rank)
	}
	if p.err != nil {
		return nil, p.err
	}
	return values, nil
}
