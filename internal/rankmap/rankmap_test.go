package rankmap

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func requireMaps(t *testing.T, m Map, numbers []int) {
	t.Helper()
	require.Equal(t, len(numbers), m.Len())
	for rank, number := range numbers {
		require.Equal(t, number, m.At(rank), "%v", numbers)
		require.Equal(t, numbers[rank:], slices.Collect(m.From(rank)))
	}
	for number := -200; number <= 200; number++ {
		rank, found := m.Rank(number)
		require.Equal(t, slices.Contains(numbers, number), found, "%d in %v", number, numbers)
		if found {
			require.Equal(t, number, numbers[rank])
		}
	}
}

func TestMapAgreesWithItsListBothWays(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		numbers := random.Perm(1 + random.IntN(40))
		numbers = numbers[:random.IntN(len(numbers)+1)]
		requireMaps(t, Of(slices.Clone(numbers)), numbers)
	}
	requireMaps(t, Range(3), []int{0, 1, 2})
	requireMaps(t, Map{}, nil)
}

func TestEvenlySpacedNumbersKeepNoList(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		first, stride := random.IntN(50), (1+random.IntN(7))*(1-2*random.IntN(2))
		numbers := make([]int, random.IntN(20))
		for rank := range numbers {
			numbers[rank] = first + rank*stride
		}
		m := Of(numbers)
		require.Nil(t, m.list)
		require.Nil(t, m.sorted)
		requireMaps(t, m, numbers)
	}
}
