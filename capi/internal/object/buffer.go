package object

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/datatype"
)

// A Buffer is some items of a datatype in the program's memory. The zero Buffer is empty.
type Buffer struct {
	// Memory reaches from the lowest byte to the highest. What lies between those of the items may not even be mapped.
	Memory []byte
	Count  int
	Type   *Datatype
}

// longestBuffer is more than a process has addresses for.
const longestBuffer = 1 << 47

// Plain is the fast path of [Datatype.Buffer], and is inlined. It returns the bytes of
// count items if they are one run that begins at the address. If it does not, ask Buffer.
func (t *Datatype) Plain(at abi.Address, count int) ([]byte, bool) {
	if uint(count) < t.plainCounts && at.Valid() {
		return at.Bytes(count * t.Size), true
	}
	return nil, false
}

// Buffer checks and describes count items at an address, which may be MPI_BOTTOM. If they have no bytes, any address will do.
func (t *Datatype) Buffer(at abi.Address, count int) (Buffer, error) {
	if bytes, ok := t.Plain(at, count); ok {
		return Buffer{bytes, count, t}, nil
	}
	if _, err := t.SizeOf(count); err != nil {
		return Buffer{}, err
	}
	displacement, length, _ := t.Map.Span(count)
	switch first := at.Add(displacement); {
	case length == 0:
		return Buffer{nil, count, t}, nil
	case at == abi.InPlace:
		return Buffer{}, Errorf(abi.ErrBuffer, "this buffer cannot be MPI_IN_PLACE")
	case at == abi.Bottom && !first.Valid():
		return Buffer{}, Null(abi.ErrBuffer, "the buffer")
	case !first.Valid() || length >= longestBuffer || first.Add(length) < first:
		return Buffer{}, Errorf(abi.ErrBuffer, "the buffer would be the %d bytes from address %#x on, which cannot be memory", length, first)
	default:
		return Buffer{first.Bytes(length), count, t}, nil
	}
}

// SizeOf checks that the type is committed and that there can be count items of it, and returns their packed size.
func (t *Datatype) SizeOf(count int) (int, error) {
	if count < 0 {
		return 0, Errorf(abi.ErrCount, "the count is %d", count)
	}
	if !t.committed {
		return 0, Errorf(abi.ErrType, "the datatype is not committed; call MPI_Type_commit first")
	}
	if _, _, ok := t.Map.Span(count); !ok {
		return 0, Errorf(abi.ErrCount, "%d items of %d bytes, with an extent of %d, are more than memory can hold", count, t.Size, t.Map.Extent())
	}
	return count * t.Size, nil
}

// Size returns the number of b's packed bytes.
func (b Buffer) Size() int {
	if len(b.Memory) == 0 {
		return 0
	}
	return b.Count * b.Type.Size
}

// Bytes returns b as a bare slice, if it is contiguous.
func (b Buffer) Bytes() ([]byte, bool) {
	if len(b.Memory) == 0 || b.Type.Map.IsRun(b.Count) {
		return b.Memory, true
	}
	return nil, false
}

// SetRegion makes r the bytes of b. It allocates nothing.
func (b Buffer) SetRegion(r *datatype.Region) {
	if len(b.Memory) == 0 {
		*r = datatype.Region{}
		return
	}
	b.Type.Map.SetRegion(r, b.Memory, b.Count)
}

// Pack copies b's first packed bytes to dst. Like copy, it stops at the shorter, and returns how many it copied.
func (b Buffer) Pack(dst []byte) int { return b.transfer(datatype.Packing, dst) }

// Unpack is Pack in the other direction.
func (b Buffer) Unpack(src []byte) int { return b.transfer(datatype.Unpacking, src) }

func (b Buffer) transfer(way datatype.Direction, packed []byte) int {
	var r datatype.Region
	b.SetRegion(&r)
	cursor := r.Cursor()
	return cursor.Transfer(way, packed)
}

// Packed returns b's own bytes if it is contiguous, and otherwise a packed copy.
func (b Buffer) Packed() (packed []byte, copied bool) {
	if bytes, contiguous := b.Bytes(); contiguous {
		return bytes, false
	}
	packed = make([]byte, b.Size())
	b.Pack(packed)
	return packed, true
}
