package operator

import (
	"fmt"
	"math"
	"runtime"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A UserFunc sets inout[i] = in[i] ∘ inout[i], for count items at two addresses. count fits in a C int. An address
// is not a pointer, since it lies outside its buffer if the type's true lower bound is not 0.
type UserFunc func(in, inout uintptr, count int)

// batchSpan is how much memory the items take that are laid out for one call of a UserFunc, unless one item takes more.
const batchSpan = 32 << 10

// slack leaves room to align a batch.
const slack = 16

var scratches = sync.Pool{New: func() any { return new([2 * (batchSpan + slack)]byte) }}

type user struct {
	call  UserFunc
	items *typemap.Type
	batch int    // items
	own   []byte // the scratch for an item that takes more than batchSpan
}

// User returns a user's operation on the items of a type. It unpacks the operands for call, unless they are
// already as that expects them. It fails if an item is spread over more addresses than the system will give.
// One goroutine at a time may use the result, until free is called. That must happen once.
func User(t *typemap.Type, call UserFunc) (f Func, free func(), err error) {
	u, free := &user{call: call, items: t, batch: 1}, func() {}
	if _, span := t.TrueBounds(); span <= batchSpan {
		// Items may interleave, but those with no extent would all be in one place.
		if extent := max(t.Extent(), -t.Extent()); extent > 0 {
			u.batch += (batchSpan - span) / extent
		}
	} else {
		// Only the pages that the item touches take memory.
		own, err := unix.Mmap(-1, 0, 2*(span+slack), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
		if err != nil {
			return Func{}, nil, fmt.Errorf("making room for two items that each reach over %d bytes: %w", span, err)
		}
		// The collector cannot free it: a C program may never allocate enough of Go's memory to start that.
		u.own, free = own, func() { _ = unix.Munmap(own) }
	}
	unit := max(t.Size(), 1)
	return Func{ofBytes(unit, u.apply), unit}, free, nil
}

func (u *user) apply(dst, a, b []byte) {
	t, size := u.items, u.items.Size()
	if t.Dense() && !elem.Same(dst, a) && u.aligned(a) && u.aligned(dst) {
		if !elem.Same(dst, b) {
			copy(dst, b)
		}
		for i, step := 0, min(len(dst)/size, math.MaxInt32)*size; i < len(dst); i += step {
			u.callOn(a[i:], dst[i:], min(step, len(dst)-i)/size)
		}
		return
	}
	scratch := u.own
	if scratch == nil {
		pooled := scratches.Get().(*[2 * (batchSpan + slack)]byte)
		defer scratches.Put(pooled)
		scratch = pooled[:]
	}
	var in, inout datatype.Region
	for i := 0; i < len(dst); i += u.batch * size {
		count := min(u.batch, (len(dst)-i)/size)
		u.unpack(&in, scratch[:len(scratch)/2], a[i:], count)
		u.unpack(&inout, scratch[len(scratch)/2:], b[i:], count)
		u.callOn(in.Memory, inout.Memory, count)
		result := inout.Cursor()
		result.Pack(dst[i:])
	}
}

// unpack lays out count items in scratch, so that their buffer's address is aligned.
func (u *user) unpack(r *datatype.Region, scratch, packed []byte, count int) {
	displacement, length, _ := u.items.Span(count)
	u.items.SetRegion(r, scratch[-addressOf(scratch, displacement)%slack:][:length], count)
	cursor := r.Cursor()
	cursor.Unpack(packed)
}

func (u *user) aligned(dense []byte) bool {
	displacement, _ := u.items.TrueBounds()
	return addressOf(dense, displacement)%uintptr(u.items.Alignment()) == 0
}

// callOn calls the user's function, given the memory from each operand's lowest byte on.
func (u *user) callOn(in, inout []byte, count int) {
	displacement, _, _ := u.items.Span(count)
	u.call(addressOf(in, displacement), addressOf(inout, displacement), count)
	runtime.KeepAlive(in)
	runtime.KeepAlive(inout)
}

// addressOf returns the address of a buffer that has memory at a displacement. Operands reach
// an operation through a function value, so they are never on a stack, and do not move.
func addressOf(memory []byte, displacement int) uintptr {
	return uintptr(unsafe.Pointer(unsafe.SliceData(memory))) - uintptr(displacement)
}
