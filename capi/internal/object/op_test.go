package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

func TestAReductionKeepsItsFreedOpAndDatatypeUntilItIsReleased(t *testing.T) {
	items := NewDatatype(typemap.Of(typemap.Byte), &Contents{Combiner: abi.CombinerDup})
	destroyed := 0
	op := NewOp(func(in, inout abi.Address, count int, datatype abi.Handle) {
		assert.Same(t, items, Datatypes.Lookup(datatype))
		copy(inout.Bytes(count), in.Bytes(count))
	}, false, func() { destroyed++ })
	r, err := op.For(items)
	require.NoError(t, err)
	op.Free()
	require.NoError(t, items.Free())
	assert.Equal(t, abi.ErrType, ClassOf(items.Free()))

	result := []byte{0, 0}
	r.Apply(result, []byte{1, 2}, []byte{3, 4})
	assert.Equal(t, []byte{1, 2}, result)
	assert.Zero(t, destroyed)

	r.Release()
	r.Release()
	assert.Equal(t, 1, destroyed)
	assert.Nil(t, Datatypes.Lookup(items.Handle))
}

func TestAReleasedReductionHasUnmappedTheScratchForItsLongItems(t *testing.T) {
	long, err := typemap.Vector(2, 1, 1<<30, typemap.Of(typemap.Byte))
	require.NoError(t, err)
	var scratch []byte
	op := NewOp(func(in, _ abi.Address, _ int, _ abi.Handle) { scratch = in.Bytes(1 << 30) }, false, nil)
	defer op.Free()
	r, err := op.For(describe(long))
	require.NoError(t, err)
	r.Apply(make([]byte, 2), make([]byte, 2), make([]byte, 2))
	require.NoError(t, unix.Msync(scratch, unix.MS_ASYNC))
	r.Release()
	assert.ErrorIs(t, unix.Msync(scratch, unix.MS_ASYNC), unix.ENOMEM)
}
