package typemap

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOrderTellsOverlapsFromDescents(t *testing.T) {
	must := func(m *Type, err error) *Type {
		require.NoError(t, err)
		return m
	}
	word := Of(Int32)
	for distance, want := range map[int]Order{9: Ascending, 8: Ascending, 7: Overlapping, 0: Overlapping, -1: Unordered} {
		two := must(Contiguous(2, word))
		for _, m := range []*Type{
			must(Vector(1<<40, 2, distance, word)),
			must(Struct([]Block{{5, 2, word}, {-100, 0, word}, {5 + distance, 1, word}})),
			must(Contiguous(3, must(Resized(two, 0, distance)))),
		} {
			assert.Equal(t, want, m.Order(), "distance %d", distance)
			assert.Equal(t, want, must(Resized(m, 0, 1)).Order(), "distance %d", distance)
		}
	}
}
