package types

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A record collects a constructor's arguments. The large-count forms keep their counts and addresses in one list of their own.
type record struct {
	object.Contents
	large bool
}

func newRecord(call *abi.Call, combiner int, types ...*object.Datatype) *record {
	return &record{object.Contents{Combiner: combiner, Types: types}, call.Large}
}

func (r *record) integers(values ...int) *record {
	r.Integers = append(r.Integers, values...)
	return r
}

func (r *record) counts(values ...int) *record { return r.appendWide(&r.Integers, values) }

func (r *record) addresses(values ...int) *record { return r.appendWide(&r.Addresses, values) }

func (r *record) appendWide(list *[]int, values []int) *record {
	if r.large {
		list = &r.LargeCounts
	}
	*list = append(*list, values...)
	return r
}

// datatype takes what one of package typemap's constructors returns.
func (r *record) datatype(m *typemap.Type, err error) (*object.Datatype, error) {
	if err != nil {
		return nil, object.Errorf(abi.ErrArg, "the datatype is too large: %w", err)
	}
	return object.NewDatatype(m, &r.Contents), nil
}

// contentsOf returns nil for a named type.
func contentsOf(call *abi.Call, t *object.Datatype) (*object.Contents, error) {
	if t.Contents != nil && len(t.Contents.LargeCounts) > 0 && !call.Large {
		return nil, object.Errorf(abi.ErrType, "the datatype was made with large counts, so it takes %s_c", call.Name())
	}
	return t.Contents, nil
}

// GetEnvelope implements MPI_Type_get_envelope.
func GetEnvelope(call *abi.Call, t *object.Datatype) (integers, addresses, largeCounts, types, combiner int, err error) {
	c, err := contentsOf(call, t)
	if c == nil {
		return 0, 0, 0, 0, abi.CombinerNamed, err
	}
	return len(c.Integers), len(c.Addresses), len(c.LargeCounts), len(c.Types), c.Combiner, nil
}

// GetContents implements MPI_Type_get_contents.
func GetContents(call *abi.Call, t *object.Datatype, maxIntegers, maxAddresses, maxLargeCounts, maxTypes int,
	integers, addresses, largeCounts abi.Ints, types abi.Handles,
) error {
	c, err := contentsOf(call, t)
	if err != nil {
		return err
	}
	if c == nil {
		return object.Errorf(abi.ErrType, "%v is a named datatype, and has no contents", t)
	}
	for _, array := range [...]struct {
		name         string
		address      abi.Address
		room, needed int
	}{
		{"integers", integers.Address, maxIntegers, len(c.Integers)},
		{"addresses", addresses.Address, maxAddresses, len(c.Addresses)},
		{"large counts", largeCounts.Address, maxLargeCounts, len(c.LargeCounts)},
		{"datatypes", types.Address, maxTypes, len(c.Types)},
	} {
		switch {
		case array.needed == 0:
		case array.room < array.needed:
			return object.Errorf(abi.ErrArg, "the datatype has %d %s, but there is room for %d", array.needed, array.name, array.room)
		case array.address == 0:
			return object.Null(abi.ErrArg, "the array of "+array.name)
		}
	}
	integers.Fill(c.Integers)
	addresses.Fill(c.Addresses)
	largeCounts.Fill(c.LargeCounts)
	for i, part := range c.Types {
		types.Set(i, Copy(part).Handle)
	}
	return nil
}
