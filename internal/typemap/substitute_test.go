package typemap

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSubstituteMakesATypeAnewFromOtherParts(t *testing.T) {
	wide, narrow := Of(Int64), Of(Int16)
	ranges := []Range{Cyclic(9, 1, 2, 1), {Size: 5, Start: 1, Length: 2}}
	old, err := Subarray(ranges, wide)
	require.NoError(t, err)
	want, err := Subarray(ranges, narrow)
	require.NoError(t, err)
	got, err := old.Substitute(map[*Type]*Type{wide: narrow}, func(bytes int) int { return bytes / 4 })
	require.NoError(t, err)
	assert.Equal(t, want.Extent(), got.Extent())
	assert.Equal(t, maps.Collect(want.Runs(0, 2*want.Size())), maps.Collect(got.Runs(0, 2*got.Size())))
}
