package engine

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

type item struct {
	node node[item]
	key  key
}

func newItem(k key) *item {
	it := &item{key: k}
	it.node.owner = it
	return it
}

func TestListBehavesLikeASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var l list[item]
		var model []*item
		for range 100 {
			if i := rapid.IntRange(-3, len(model)-1).Draw(t, "index"); i < 0 {
				model = append(model, newItem(key(-i)))
				l.push(&model[len(model)-1].node)
			} else {
				l.remove(&model[i].node)
				require.False(t, model[i].node.listed())
				model = slices.Delete(model, i, i+1)
			}
			require.True(t, slices.Equal(model, l.snapshot(nil)))
			require.Equal(t, len(model) == 0, l.empty())
			var last *item
			for _, it := range model {
				if it.key == 1 {
					last = it
				}
			}
			require.Same(t, last, l.findLast(func(it *item) bool { return it.key == 1 }))
		}
	})
}

func TestTableBehavesLikeAMapOfQueues(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var tb table[item]
		var model []*item
		keys := rapid.SliceOfN(rapid.Uint64(), 1, 60).Draw(t, "keys")
		oldest := func(k key) *item {
			if i := slices.IndexFunc(model, func(it *item) bool { return it.key == k }); i >= 0 {
				return model[i]
			}
			return nil
		}
		for range 200 {
			k := key(rapid.SampledFrom(keys).Draw(t, "key"))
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
				if oldest(key(k)) != tb.first(key(k)) {
					t.Fatalf("the wrong item is first under %#x", k)
				}
			}
		}
		require.Len(t, tb.snapshot(nil), len(model))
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
		for k := range key(20_000) {
			tb.push(k, &newItem(k).node)
			if old := k - key(inUse); old <= k && tb.take(old).key != old {
				t.Fatalf("the wrong item is under %d", old)
			}
			largest = max(largest, len(tb.slots))
		}
		require.LessOrEqual(t, largest, max(minSlots, 8*(inUse+1)))
		require.Equal(t, inUse > 0, tb.first(resident.key) == resident)
	}
}

func TestTableGivesUpItsSlotsAfterAGreatBurst(t *testing.T) {
	var tb table[item]
	for k := range key(keptSlots) {
		tb.push(k, &newItem(k).node)
	}
	for k := range key(keptSlots) {
		require.NotNil(t, tb.take(k))
	}
	require.Empty(t, tb.slots)
	require.Nil(t, tb.first(0))

	it := newItem(0)
	tb.push(0, &it.node)
	require.Same(t, it, tb.first(0))
}

func TestCreditCoversTheBufferThatHoldsAMessage(t *testing.T) {
	lastClass, lastCapacity := 0, minBuffer
	for size := 0; size <= maxPooledBuffer; size += 1 + size/1000 {
		class, capacity := bufferClass(size)
		if capacity < size || capacity > max(minBuffer, size+size/4) || class >= bufferClasses || (class == lastClass) != (capacity == lastCapacity) {
			t.Fatalf("%d bytes get class %d, which holds %d", size, class, capacity)
		}
		if capacity+bookkeeping > cost(size)+minBuffer {
			t.Fatalf("%d bytes cost %d, and take %d", size, cost(size), capacity+bookkeeping)
		}
		lastClass, lastCapacity = class, capacity
	}
}
