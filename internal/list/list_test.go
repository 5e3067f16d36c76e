package list

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

type item struct {
	node Node[item]
	key  int
}

func TestListBehavesLikeASlice(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 40 {
		var l List[item]
		var model []*item
		for range 100 {
			if i := random.IntN(len(model)+3) - 3; i < 0 {
				it := &item{key: -i}
				it.node.Owner, model = it, append(model, it)
				l.Push(&it.node)
			} else {
				l.Remove(&model[i].node)
				require.False(t, model[i].node.Listed())
				model = slices.Delete(model, i, i+1)
			}
			require.True(t, slices.Equal(model, l.AppendTo(nil)))
			require.Equal(t, len(model) == 0, l.Empty())
			var last *item
			for _, it := range model {
				if it.key == 1 {
					last = it
				}
			}
			require.Same(t, last, l.FindLast(func(it *item) bool { return it.key == 1 }))
		}
	}
}
