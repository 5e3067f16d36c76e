package match

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/gorun-mpi/gorun/internal/list"
)

func TestMain(m *testing.M) {
	// The command line can override these.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

type item struct {
	node list.Node[item]
	key  Key
}

func newItem(k Key) *item {
	it := &item{key: k}
	it.node.Owner = it
	return it
}

func TestTableBehavesLikeAMapOfQueues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tb table[item]
		var model []*item
		keys := rapid.SliceOfN(rapid.Uint64(), 1, 60).Draw(t, "keys")
		oldest := func(k Key) *item {
			if i := slices.IndexFunc(model, func(it *item) bool { return it.key == k }); i >= 0 {
				return model[i]
			}
			return nil
		}
		for range 200 {
			k := Key(rapid.SampledFrom(keys).Draw(t, "key"))
			var gone *item
			switch step := rapid.IntRange(0, 4).Draw(t, "step"); {
			case step < 3 || len(model) == 0:
				model = append(model, newItem(k))
				tb.push(k, &model[len(model)-1].node)
			case step == 3:
				gone = rapid.SampledFrom(model).Draw(t, "item")
				tb.remove(gone.key, &gone.node)
			default:
				gone = oldest(k)
				require.Same(t, gone, tb.take(k))
			}
			model = slices.DeleteFunc(model, func(it *item) bool { return it == gone })
			for _, k := range keys {
				if oldest(Key(k)) != tb.first(Key(k)) {
					t.Fatalf("the wrong item is first under %#x", k)
				}
			}
		}
		require.Len(t, tb.appendTo(nil), len(model))
	})
}

func TestTableStaysSmallUnderEverNewKeys(t *testing.T) {
	for _, inUse := range []int{0, 1, 100} {
		var tb table[item]
		resident := newItem(1 << 40)
		if inUse > 0 {
			tb.push(resident.key, &resident.node)
		}
		largest := 0
		for k := range Key(20_000) {
			tb.push(k, &newItem(k).node)
			if old := k - Key(inUse); old <= k && tb.take(old).key != old {
				t.Fatalf("the wrong item is under %d", old)
			}
			largest = max(largest, len(tb.slots))
		}
		require.LessOrEqual(t, largest, max(minSlots, 8*(inUse+1)))
		require.Equal(t, inUse > 0, tb.first(resident.key) == resident)
	}
}

func TestTableAllocatesNothingUnderEverNewKeys(t *testing.T) {
	var tb table[item]
	it := newItem(0)
	require.Zero(t, testing.AllocsPerRun(5, func() {
		for range 10 * minSlots {
			it.key++
			tb.push(it.key, &it.node)
			tb.remove(it.key, &it.node)
		}
	}))
}

func TestTableGivesUpItsSlotsAfterAGreatBurst(t *testing.T) {
	var tb table[item]
	for k := range Key(keptSlots) {
		tb.push(k, &newItem(k).node)
	}
	for k := range Key(keptSlots) {
		require.NotNil(t, tb.take(k))
	}
	require.Empty(t, tb.slots)
	require.Nil(t, tb.first(0))

	it := newItem(0)
	tb.push(0, &it.node)
	require.Same(t, it, tb.first(0))
}
