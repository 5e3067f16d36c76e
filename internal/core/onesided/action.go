package onesided

import (
	"bytes"
	"sync"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/operator"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A Verb is what an access does.
type Verb uint8

// The verbs.
const (
	Put Verb = iota
	Get
	Accumulate
	GetAccumulate
	CompareAndSwap
	// define is no access. It tells a part's owner a datatype.
	define
)

// An action is an access, or a piece of one, as the part sees it.
type action struct {
	verb    Verb
	op      operator.Kind
	element typemap.Element
	// It touches size bytes from address on, which counts from the start of the part. If it has a shape, they
	// are instead the packed bytes of count items after the first skip, and the lowest byte of the items is at address.
	address, size int
	shape         *typemap.Type
	count, skip   int
	expected      []byte // by CompareAndSwap
}

func (a *action) hasOperand() bool {
	return a.verb != Get && (a.verb != GetAccumulate || a.op != operator.NoOp)
}

func (a *action) hasResult() bool { return a.verb != Put && a.verb != Accumulate }

// span returns how many bytes from the address on the action lies within.
func (a *action) span() int {
	if a.shape == nil {
		return a.size
	}
	_, length, _ := a.shape.Span(a.count)
	return length
}

// grain returns the length at whose multiples the action may be cut.
func (a *action) grain() int { return max(a.element.Size(), 1) }

// perform carries out an action on a part that is mapped.
func (w *Window) perform(r *route, a *action, operand, result *datatype.Cursor) error {
	view, err := r.memory.View()
	if err != nil {
		return err
	}
	if w.flavor == Dynamic {
		err = w.performAttached(a, operand, result)
	} else {
		err = w.performOn(r.rank, view.Bytes()[w.parts[r.rank].offset+a.address:][:a.span()], a, operand, result)
	}
	if closed := view.Release(); err == nil {
		return closed
	}
	return err
}

// performOn takes the memory of the action's span.
func (w *Window) performOn(rank int, memory []byte, a *action, operand, result *datatype.Cursor) error {
	target := datatype.Contiguous(memory)
	if a.shape != nil {
		target = Buffer{memory, a.shape, a.count}.cursor()
		target.Advance(a.skip)
		target.Limit(a.size)
	}
	switch a.verb {
	case Put:
		move(&target, operand)
	case Get:
		move(result, &target)
	default:
		return w.update(rank, a, &target, operand, result)
	}
	return nil
}

// stepSize keeps a step's bytes in the nearest cache, and the latch held for a short time.
const stepSize = 8 << 10

type scratch struct{ target, operand [stepSize]byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// move copies all of from.
func move(to, from *datatype.Cursor) {
	if packed, ok := from.Bytes(); ok {
		to.Unpack(packed)
		return
	}
	if packed, ok := to.Bytes(); ok {
		from.Pack(packed)
		return
	}
	s, _ := scratches.Get().(*scratch)
	defer scratches.Put(s)
	for from.Len() > 0 {
		to.Unpack(s.target[:from.Pack(s.target[:])])
	}
}

// update carries out the verbs that are atomic.
func (w *Window) update(rank int, a *action, target, operand, result *datatype.Cursor) error {
	combine, _ := a.op.For(a.element)
	inPlace, isTargetBare := target.Bytes()
	operands, isOperandBare := operand.Bytes()
	if _, overlap := elem.Offset(operand.Memory(), result.Memory()); overlap {
		isOperandBare = false // MPI forbids it, but some programs swap with one variable as both
	}
	var s *scratch
	if !isTargetBare || !isOperandBare {
		s, _ = scratches.Get().(*scratch)
		defer scratches.Put(s)
	}
	var n int
	for at := 0; at < a.size; at += n {
		if n = a.size - at; n > stepSize {
			n = stepSize - stepSize%a.grain()
		}
		var values, given []byte
		switch {
		case !a.hasOperand():
		case isOperandBare:
			given = operands[at:][:n]
		default:
			given = s.operand[:operand.Pack(s.operand[:n])]
		}
		if err := w.base.Latch(forever, rank); err != nil {
			return err
		}
		back := *target
		if isTargetBare {
			values = inPlace[at:][:n]
		} else {
			values = s.target[:target.Pack(s.target[:n])]
		}
		changes := a.hasOperand() && (a.verb != CompareAndSwap || bytes.Equal(values, a.expected))
		if a.hasResult() {
			result.Unpack(values)
		}
		if changes {
			if combine.Apply(values, values, given); !isTargetBare {
				back.Unpack(values)
			}
		}
		w.base.Unlatch(forever, rank)
	}
	return nil
}
