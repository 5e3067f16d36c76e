package ucp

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
