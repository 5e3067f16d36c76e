package types

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// Pack implements MPI_Pack. Packed items are their bytes with nothing added, just as in a message.
func Pack(in abi.Address, count int, t *object.Datatype, out abi.Address, size int, position *int, _ *object.Comm) error {
	b, err := t.Buffer(in, count)
	if err != nil {
		return err
	}
	packed, err := take(out, size, position, b.Size(), abi.ErrArg)
	b.Pack(packed)
	return err
}

// Unpack implements MPI_Unpack.
func Unpack(in abi.Address, size int, position *int, out abi.Address, count int, t *object.Datatype, _ *object.Comm) error {
	b, err := t.Buffer(out, count)
	if err != nil {
		return err
	}
	packed, err := take(in, size, position, b.Size(), abi.ErrTruncate)
	b.Unpack(packed)
	return err
}

// PackSize implements MPI_Pack_size.
func PackSize(count int, t *object.Datatype, _ *object.Comm) (int, error) { return t.SizeOf(count) }

// PackExternal implements MPI_Pack_external.
func PackExternal(representation string, in abi.Address, count int, t *object.Datatype, out abi.Address, size int, position *int) error {
	b, external, err := takeExternal(representation, in, count, t, out, size, position, abi.ErrArg)
	if err == nil {
		packed, _ := b.Packed()
		t.Map.ToExternal(external, packed)
	}
	return err
}

// UnpackExternal implements MPI_Unpack_external.
func UnpackExternal(representation string, in abi.Address, size int, position *int, out abi.Address, count int, t *object.Datatype) error {
	b, external, err := takeExternal(representation, out, count, t, in, size, position, abi.ErrTruncate)
	if err != nil {
		return err
	}
	packed, contiguous := b.Bytes()
	if !contiguous {
		packed = make([]byte, b.Size())
	}
	if t.Map.FromExternal(packed, external); !contiguous {
		b.Unpack(packed)
	}
	return nil
}

// PackExternalSize implements MPI_Pack_external_size.
func PackExternalSize(representation string, count int, t *object.Datatype) (int, error) {
	if representation != "external32" {
		return 0, object.Errorf(abi.ErrUnsupportedDatarep, "the representation is %q, and only \"external32\" can be packed", representation)
	}
	if _, err := t.SizeOf(count); err != nil {
		return 0, err
	}
	return count * t.Map.ExternalSize(), nil
}

// takeExternal returns a buffer of items, and takes their place in a buffer of external32.
func takeExternal(representation string, items abi.Address, count int, t *object.Datatype, at abi.Address, size int, position *int, short int,
) (b object.Buffer, external []byte, err error) {
	n, err := PackExternalSize(representation, count, t)
	if err == nil {
		b, err = t.Buffer(items, count)
	}
	if err == nil {
		external, err = take(at, size, position, n, short)
	}
	return b, external, err
}

// take returns the next n bytes of a packed buffer, and moves its position past them. short is the class of the error if it lacks them.
func take(at abi.Address, size int, position *int, n, short int) ([]byte, error) {
	switch {
	case size < 0:
		return nil, object.Errorf(abi.ErrCount, "the size of the packed buffer is %d", size)
	case *position < 0:
		return nil, object.Errorf(abi.ErrArg, "the position is %d", *position)
	case n == 0:
		return nil, nil
	case !at.Valid():
		return nil, object.Null(abi.ErrArg, "the packed buffer")
	case n > size-*position:
		return nil, object.Errorf(short, "the items take %d bytes from position %d on, but the packed buffer has %d", n, *position, size)
	}
	*position += n
	return at.Add(*position - n).Bytes(n), nil
}
