package abi

import (
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The C tests cover both ABIs. These need the one that is translated.
func TestMain(m *testing.M) {
	useMPICH()
	os.Exit(m.Run())
}

func TestAFamilyPermutesAllNumbers(t *testing.T) {
	for _, f := range families {
		for _, c := range f.constants {
			require.Equal(t, c.standard, f.In(c.mpich), c.name)
			require.Equal(t, c.mpich, f.Out(c.standard), c.name)
		}
		for v := -10; v < 700; v++ {
			if back := f.Out(f.In(v)); back != v {
				require.Equal(t, v, back, f.constants[0].name)
			}
		}
	}
	assert.Equal(t, ModeCreate|ModeWronly, AmodeValues.In(1|4))
	assert.Empty(t, OrderValues.Name(OrderValues.In(OrderC)), "the standard's value means nothing to MPICH")
}

func TestEachPredefinedHandleHasItsCounterpart(t *testing.T) {
	for _, k := range kinds {
		assert.Contains(t, k.NameOf(k.Null), "_NULL")
		for _, c := range k.constants {
			assert.Equal(t, Handle(c.standard), k.In(int(int32(c.mpich))), c.name)
			assert.Equal(t, int(int32(c.mpich)), k.Out(Handle(c.standard)), c.name)
		}
	}
	assert.Equal(t, Invalid, CommKind.In(0))
	assert.Equal(t, Invalid, CommKind.In(int(CommWorld)))
}

func TestAStatusHoldsALongCountBesideItsCancellation(t *testing.T) {
	memory := make([]int32, 5)
	defer runtime.KeepAlive(memory)
	s := Status(AddressOf(memory))
	s.Set(ProcNull, AnyTag, 5<<32|1<<31)
	s.SetCancelled(true)
	s.SetCode(ErrTruncate)
	assert.Equal(t, []int32{-1 << 31, 11, -1, -1, 14}, memory)
	assert.Equal(t, 5<<32|1<<31, s.Bytes())
}
