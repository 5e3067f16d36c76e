package grid

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFreeDimsAreAsCloseAsPossible(t *testing.T) {
	for _, c := range []struct {
		size       int
		dims, want []int
	}{
		{1, []int{}, []int{}},
		{1, []int{0, 0}, []int{1, 1}},
		{7, []int{0, 0}, []int{7, 1}},
		{6, []int{0, 3, 0}, []int{2, 3, 1}},
		{72, []int{0, 0}, []int{9, 8}},
		{16, []int{0, 0, 0}, []int{4, 2, 2}},
		{360, []int{0, 0, 0}, []int{9, 8, 5}},
		{12, []int{0, 0, 0, 0, 0}, []int{3, 2, 2, 1, 1}},
		{1 << 20, []int{0, 0, 0, 0}, []int{32, 32, 32, 32}},
	} {
		got, err := Fill(c.dims, c.size)
		require.NoError(t, err)
		assert.Equal(t, c.want, got)
	}
}

func TestNoSplitInThreeIsCloser(t *testing.T) {
	for n := 1; n <= 400; n++ {
		got := balance(n, 3)
		require.Equal(t, n, got[0]*got[1]*got[2])
		require.True(t, got[0] >= got[1] && got[1] >= got[2], "%v", got)
		for c := 1; c*c*c <= n; c++ {
			for b := c; b*b*c <= n; b++ {
				if n%(b*c) == 0 {
					require.LessOrEqual(t, got[0]-got[2], n/(b*c)-c, "%v", got)
				}
			}
		}
	}
}
