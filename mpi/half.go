package mpi

import (
	"context"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/half"
)

// A Float16 is an IEEE 754 binary16, which has about three decimal digits and reaches 65504.
// It is for storing and sending: [ToHalf] and [FromHalf] convert it, [AllreduceHalf] sums it, and no other arithmetic applies.
type Float16 struct{ bits half.Float16 }

// A BFloat16 is the top half of a float32, so it has the same range and about two decimal digits. It is used as a [Float16] is.
type BFloat16 struct{ bits half.BFloat16 }

// Half is either 16-bit floating-point type. In a message they differ from each other, and from any integer.
type Half interface{ Float16 | BFloat16 }

// String prints the value as a float32.
func (h Float16) String() string { return fmt.Sprint(h.bits.Float32()) }

// String prints the value as a float32.
func (h BFloat16) String() string { return fmt.Sprint(h.bits.Float32()) }

// GobEncode lets a half be part of what [SendValue] sends.
func (h Float16) GobEncode() ([]byte, error) { return half.FormatFloat16.Encode(uint16(h.bits)), nil }

// GobEncode lets a half be part of what [SendValue] sends.
func (h BFloat16) GobEncode() ([]byte, error) { return half.FormatBFloat16.Encode(uint16(h.bits)), nil }

// GobDecode refuses any other type.
func (h *Float16) GobDecode(b []byte) error { return half.FormatFloat16.Decode((*uint16)(&h.bits), b) }

// GobDecode refuses any other type.
func (h *BFloat16) GobDecode(b []byte) error {
	return half.FormatBFloat16.Decode((*uint16)(&h.bits), b)
}

// ToHalf rounds each element of src to the nearest T, and a tie to the even one. What is too large
// becomes an infinity, and a NaN stays a NaN. Like copy, it stops at the end of the shorter slice.
func ToHalf[T Half](dst []T, src []float32) { formatOf[T]().Narrow(bitsOf(dst), src) }

// FromHalf converts each element of src exactly. Like copy, it stops at the end of the shorter slice.
func FromHalf[T Half](dst []float32, src []T) { formatOf[T]().Widen(dst, bitsOf(src)) }

// AllreduceHalf sums all ranks' send, element by element, into every rank's recv. Passing one slice as both works in place.
//
// It adds in float32 and rounds once, so a partial sum has the precision and the range of a float32. The result has
// the very bits of [FromHalf], an [Allreduce] with [Sum], and [ToHalf], but a long vector moves fewer bytes.
func AllreduceHalf[T Half](ctx context.Context, c *Comm, send, recv []T) error {
	return allreduceHalf(new(collective), c, send, recv).run(ctx)
}

// IallreduceHalf starts an [AllreduceHalf].
func IallreduceHalf[T Half](c *Comm, send, recv []T) *Request {
	return allreduceHalf(new(collective), c, send, recv).start()
}

func allreduceHalf[T Half](call *collective, c *Comm, send, recv []T) *collective {
	if begin[T](call, c, coll.AllreduceHalf, coll.None, len(send)) {
		call.Send = elem.Bytes(send)
		call.SumHalves(formatOf[T]())
		call.setResult(elem.Bytes(recv), len(recv))
	}
	return call
}

func formatOf[T Half]() half.Format {
	if _, ok := any((*T)(nil)).(*BFloat16); ok {
		return half.FormatBFloat16
	}
	return half.FormatFloat16
}

func bitsOf[T Half](s []T) []uint16 { return elem.Slice[uint16](elem.Bytes(s)) }
