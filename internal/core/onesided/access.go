package onesided

import (
	"math"
	"math/bits"

	"github.com/gorun-mpi/gorun/internal/core/window"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/operator"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A Buffer is some items in the caller's memory, of which Memory is the [typemap.Type.Span]. The zero Buffer is empty.
type Buffer struct {
	Memory []byte
	Type   *typemap.Type
	Count  int
}

func (b Buffer) size() int {
	if b.Type == nil {
		return 0
	}
	return b.Count * b.Type.Size()
}

func (b Buffer) cursor() datatype.Cursor {
	if b.Type == nil || b.Type.Dense() {
		return datatype.Contiguous(b.Memory)
	}
	region := new(datatype.Region)
	b.Type.SetRegion(region, b.Memory, b.Count)
	return region.Cursor()
}

// A Target is Count items at a displacement in the part of a rank, which must exist.
type Target struct {
	Rank, Displacement int
	Type               *typemap.Type
	Count              int
}

// An Access is one call that moves data. Its operand may be reused once it returns, and its result is there after a flush.
type Access struct {
	Verb Verb
	Target
	Operand, Result Buffer
	Op              operator.Kind // of Accumulate and GetAccumulate
	Expected        []byte        // by CompareAndSwap
}

// ops name the verbs in errors.
var ops = [...]window.Op{window.Put, window.Get, window.Accumulate, window.Accumulate, window.CompareAndSwap}

// Do begins an access.
func (w *Window) Do(at *Access) error {
	_, err := w.do(at, false)
	return err
}

// A Fetch is an access whose result is on its way.
type Fetch struct {
	// Request is done once Finish need not wait for the target.
	Request *engine.Request
	window  *Window
	link    *link
	serial  uint64
}

// Request is Do for an access that needs no flush at the origin. It returns nil if that is complete already.
func (w *Window) Request(at *Access) (*Fetch, error) {
	r, err := w.do(at, true)
	if err != nil || r == nil || r.link == nil || at.Verb == Put || at.Verb == Accumulate {
		return nil, err
	}
	request, serial, err := r.link.pushFetches()
	if err != nil {
		return nil, w.explain(ops[at.Verb], r.rank, err)
	}
	return &Fetch{request, w, r.link, serial}, nil
}

// Finish puts the result in its buffer, unless a flush has.
func (f *Fetch) Finish() error {
	return f.window.explain(window.Get, f.link.rank, f.link.awaitSerial(f.serial))
}

// longTransfer is the length from which a contiguous transfer is better left to remote memory, which may have
// a device for it, and reads straight into the result.
const longTransfer = 64 << 10

// do returns the route that the access took, or nil if it moves nothing. With overlaps set, it does not wait for a result.
func (w *Window) do(at *Access, overlaps bool) (*route, error) {
	var a action
	if err := w.plan(&a, at); err != nil {
		return nil, err
	}
	if err := w.admit(at.Rank); err != nil || a.size == 0 {
		return nil, err
	}
	if t := w.comm.Tracer(); t != nil {
		defer t.Accessing(w.comm, at.Rank, a.size, !a.hasOperand()).End()
	}
	r, err := w.routeTo(at.Rank, ops[at.Verb])
	if err != nil {
		return nil, err
	}
	operand, result := at.Operand.cursor(), at.Result.cursor()
	isLong := a.size >= longTransfer && a.shape == nil && w.flavor != Dynamic
	switch offset := w.parts[at.Rank].offset + a.address; {
	case r.link == nil:
		err = w.perform(r, &a, &operand, &result)
	case isLong && a.verb == Put && at.Operand.Type.Dense():
		err = r.memory.Put(forever, at.Operand.Memory, offset)
	case isLong && a.verb == Get && at.Result.Type.Dense() && !overlaps:
		err = r.memory.Get(forever, at.Result.Memory[:a.size], offset)
	default:
		err = r.link.add(&a, &operand, &result)
	}
	if err != nil {
		return nil, w.explain(ops[at.Verb], at.Rank, err)
	}
	return r, nil
}

// plan checks an access, and fills in its action. As in a message, the side that receives may be the longer.
func (w *Window) plan(a *action, at *Access) error {
	low, span, ok := at.Type.Span(at.Count)
	if !ok {
		return fail(ErrRange, "%d items of the target's datatype do not fit in memory", at.Count)
	}
	a.verb, a.op, a.expected, a.size = at.Verb, at.Op, at.Expected, at.Count*at.Type.Size()
	if a.verb == CompareAndSwap {
		a.op = operator.Replace
	}
	if a.hasOperand() {
		if at.Operand.size() > a.size {
			return fail(ErrType, "the origin has %d bytes, but the target has room for %d", at.Operand.size(), a.size)
		}
		if a.verb == GetAccumulate && at.Operand.size() < a.size {
			return fail(ErrType, "the origin has %d bytes, but the target has %d", at.Operand.size(), a.size)
		}
		a.size = at.Operand.size()
	}
	if a.hasResult() && at.Result.size() < a.size {
		return fail(ErrType, "the target has %d bytes, but the result has room for %d", a.size, at.Result.size())
	}
	if a.size == 0 {
		return nil
	}
	if a.verb >= Accumulate {
		if err := a.setElement(at); err != nil {
			return err
		}
	}
	if !at.Type.Dense() {
		a.shape, a.count = at.Type, at.Count
	}
	p := &w.parts[at.Rank]
	overflow, first := bits.Mul64(uint64(at.Displacement), uint64(p.unit))
	if a.address = int(first) + low; w.flavor == Dynamic { // only the owner knows what is attached
		return nil
	}
	if overflow != 0 || first > math.MaxInt || a.address < 0 || span > p.size-a.address {
		return fail(ErrRange, "the target is %d bytes from byte %d on (displacement %d in units of %d), but the window of rank %d has %d bytes",
			span, a.address, at.Displacement, p.unit, at.Rank, p.size)
	}
	return nil
}

// setElement finds what an accumulate combines.
func (a *action) setElement(at *Access) error {
	element, isUniform := at.Type.Element()
	if a.element = element; a.op == operator.Replace || a.op == operator.NoOp {
		return nil
	}
	if !isUniform {
		return fail(ErrType, "the target's datatype is not made of one predefined type")
	}
	if _, defined := a.op.For(element); !defined {
		return fail(ErrOp, "%v is not defined for %v", a.op, element)
	}
	if given, _ := at.Operand.Type.Element(); !areAlike(given, element) {
		return fail(ErrType, "the origin's elements are not of the target's type, which is %v", element)
	}
	return nil
}

// IsComparable reports whether CompareAndSwap takes a predefined type: an integer, a truth value or a byte.
func IsComparable(t *typemap.Type) bool {
	element, _ := t.Element()
	return element.Index == typemap.None && element.Value >= typemap.Byte && element.Value <= typemap.Logical128
}

// areAlike also takes two names of one type, such as long and int64_t.
func areAlike(a, b typemap.Element) bool {
	return a == b || a.Index == b.Index && a.Value.Twin() == b.Value.Twin() && a.Value.Twin() != elem.Invalid
}
