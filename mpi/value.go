package mpi

import (
	"context"
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/value"
	"github.com/gorun-mpi/gorun/transport/ucp"
)

// SendValue sends any Go value, such as a string, a map or a nested struct, by the
// rules of [encoding/gob]. A field that gob would drop in silence gives [ErrType].
// It is much slower than [Send].
func SendValue[T any](ctx context.Context, c *Comm, v T, dest, tag int) error {
	to := target{"SendValue", ucp.Sending, dest, tag}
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
	from := target{"RecvValue", ucp.Receiving, source, tag}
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

// BcastValue returns the root's v on every rank. It takes what [SendValue] does.
func BcastValue[T any](ctx context.Context, c *Comm, v T, root int) (T, error) {
	var zero T
	parcels := parcels[T]{comm: c, kind: coll.BcastValue}
	var encoded []byte
	if c.Rank() == root {
		encoded = parcels.pack(v)
	}
	size := []int{len(encoded)}
	err := bcastAs(ctx, c, size, root)
	if err == nil {
		if c.rank != root {
			encoded = make([]byte, size[0])
		}
		err = bcastAs(ctx, c, encoded, root)
	}
	switch {
	case err != nil:
		return zero, err
	case c.rank != root:
		v = parcels.unpack(encoded, root)
	}
	return v, parcels.err
}

func bcastAs[T any](ctx context.Context, c *Comm, buf []T, root int) error {
	var call collective
	if beginRooted[T](&call, c, coll.BcastValue, root, len(buf)) {
		call.Recv = elem.Bytes(buf)
	}
	return call.ofValues().run(ctx)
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
// A value that cannot be encoded goes as an empty parcel, so that no rank waits for it.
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
	p.note(err)
	return encoded
}

var errNotEncoded = errors.New("it could not be encoded")

func (p *parcels[T]) unpack(encoded []byte, from int) (v T) {
	err := errNotEncoded
	if len(encoded) > 0 {
		v, err = value.Decode[T](encoded)
	}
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
