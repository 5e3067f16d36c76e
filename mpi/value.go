package mpi

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/value"
)

// SendValue sends any Go value, such as a string, a map or a nested struct, by the
// rules of [encoding/gob]. A field that gob would drop in silence gives [ErrType].
// It is much slower than [Send].
func SendValue[T any](ctx context.Context, c *Comm, v T, dest, tag int) error {
	to := core.To("SendValue", dest, tag)
	if !c.accepts(ctx, to, elem.Value) {
		return refuse[byte](ctx, c, to)
	}
	encoded, err := value.Encode(v)
	if err != nil {
		return c.fail(to.String(), err.Error(), ErrType)
	}
	return c.core().Send(ctx, to, core.Buffer{Bytes: encoded, Type: elem.Value, Count: len(encoded), Unit: 1})
}

// RecvValue receives what [SendValue] sent. The count in the status is 1. If T cannot
// hold all of the value it gives [ErrType], and the message is consumed.
func RecvValue[T any](ctx context.Context, c *Comm, source, tag int) (v T, status Status, err error) {
	from := core.From("RecvValue", source, tag)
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
	codec, encoded := valueCodec[T]{comm: c, kind: coll.BcastValue}, make([][]byte, 1)
	var call collective
	switch {
	case !beginRooted[byte](&call, c, codec.kind, root, coll.None):
	case call.atRoot():
		setSendBlocks(&call, [][]byte{codec.encode(v)}, 1)
	default:
		setRecvBlocks(&call, encoded, 1)
	}
	if err := call.ofValues().run(ctx); err != nil {
		var zero T
		return zero, err
	}
	if !call.atRoot() {
		v = codec.decode(encoded[0], root)
	}
	return v, codec.err
}

// GatherValue returns every rank's v, in rank order, on the root, and nil elsewhere.
func GatherValue[T any](ctx context.Context, c *Comm, v T, root int) ([]T, error) {
	codec, encoded := valueCodec[T]{comm: c, kind: coll.GatherValue}, make([][]byte, c.Size())
	if err := gatherv(new(collective), c, codec.kind, codec.encode(v), encoded, root).ofValues().run(ctx); err != nil {
		return nil, err
	}
	if c.Rank() != root {
		return nil, codec.err
	}
	return codec.decodeAll(encoded)
}

// AllgatherValue returns every rank's v, in rank order.
func AllgatherValue[T any](ctx context.Context, c *Comm, v T) ([]T, error) {
	codec, encoded := valueCodec[T]{comm: c, kind: coll.AllgatherValue}, make([][]byte, c.Size())
	if err := allgatherv(new(collective), c, codec.kind, codec.encode(v), encoded).ofValues().run(ctx); err != nil {
		return nil, err
	}
	return codec.decodeAll(encoded)
}

// ScatterValue returns on rank r the root's values[r]. Other ranks may pass nil.
func ScatterValue[T any](ctx context.Context, c *Comm, values []T, root int) (T, error) {
	codec, mine := valueCodec[T]{comm: c, kind: coll.ScatterValue}, make([][]byte, 1)
	var encoded [][]byte
	if c.Rank() == root {
		for _, v := range values {
			encoded = append(encoded, codec.encode(v))
		}
	}
	if err := scatterv(new(collective), c, codec.kind, encoded, mine, root).ofValues().run(ctx); err != nil {
		var zero T
		return zero, err
	}
	v := codec.decode(mine[0], root)
	return v, codec.err
}

func (call *collective) ofValues() *collective {
	call.Type = elem.Value
	return call
}

// A valueCodec encodes and decodes the values of one collective, and keeps the first error.
// A value that cannot be encoded is replaced by the cause, so that no rank waits for it, and each can say why.
type valueCodec[T any] struct {
	comm *Comm
	kind coll.Kind
	err  error
}

func (vc *valueCodec[T]) note(err error) {
	if err != nil && vc.err == nil {
		vc.err = vc.comm.fail(vc.kind.String(), err.Error(), ErrType)
	}
}

func (vc *valueCodec[T]) encode(v T) []byte {
	encoded, err := value.Encode(v)
	if err != nil {
		vc.note(err)
		return value.EncodeFailure(err)
	}
	return encoded
}

func (vc *valueCodec[T]) decode(encoded []byte, from int) T {
	v, err := value.Decode[T](encoded)
	if err != nil {
		vc.note(fmt.Errorf("the value from rank %d: %w", from, err))
	}
	return v
}

func (vc *valueCodec[T]) decodeAll(encoded [][]byte) ([]T, error) {
	values := make([]T, len(encoded))
	for rank := range values {
		values[rank] = vc.decode(encoded[rank], rank)
	}
	if vc.err != nil {
		return nil, vc.err
	}
	return values, nil
}
