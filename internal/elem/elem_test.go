package elem

import (
	"fmt"
	"runtime"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
)

func TestTypesWithPointersAreInvalid(t *testing.T) {
	for i, kind := range []Type{
		Of[string](), Of[*int](), Of[[]int](), Of[map[int]int](), Of[chan int](), Of[func()](), Of[error](), Of[unsafe.Pointer](),
		Of[[2]string](), Of[struct{ A, B [1]struct{ C *int } }](),
	} {
		assert.False(t, kind.Valid(), "type %d", i)
	}
}

func TestTypesDifferByLayoutAndKindsButNotByName(t *testing.T) {
	type celsius float64
	assert.Equal(t, Of[float64](), Of[celsius]())
	assert.Equal(t, Of[struct{ A [2]float64 }](), Of[struct{ B [2]celsius }]())

	seen := map[Type]bool{Invalid: true, Value: true}
	for i, kind := range []Type{
		Of[int](), Of[int64](), Of[uint64](), Of[float64](), Of[bool](), Of[byte](), Of[complex128](),
		Of[[1]int](), Of[[2]int](), Of[[2]int64](), Of[[2][3]int](), Of[[3][2]int](), Of[[6]int](), Of[[0]int](), Of[[0]bool](),
		Of[struct{}](), Of[struct{ A int }](), Of[struct{ A, B int }](), Of[[1 << 24]byte](), Of[[1<<24 + 1]byte](),
		Of[struct {
			A int32
			B float32
		}](),
		Of[struct {
			A float32
			B int32
		}](),
	} {
		assert.False(t, seen[kind], "type %d, %v", i, kind)
		seen[kind] = true
	}
}

func TestRecentIsOfOrInvalid(t *testing.T) {
	type fresh struct{ A, B int16 }
	type pointed struct{ A *int }
	slot := &recent[identity[fresh]()/32%recentTypes]
	slot.Store(nil)
	assert.Equal(t, Invalid, Recent[fresh]())
	kind := Of[fresh]()
	assert.True(t, kind.Valid())
	assert.Equal(t, kind, Recent[fresh]())

	slot.Store(&entry{Of[float32](), identity[float32]()}) // as if the two shared a slot
	assert.Equal(t, Invalid, Recent[fresh]())
	assert.Equal(t, kind, Of[fresh]())

	assert.Equal(t, Invalid, Of[pointed]())
	assert.Equal(t, Invalid, Recent[pointed]())
}

func TestTypesOfOneShapeHaveTheirOwnIdentities(t *testing.T) {
	type celsius float64
	assert.NotEqual(t, identity[float64](), identity[celsius]())
	assert.NotEqual(t, identity[*int](), identity[*bool]())
	assert.NotEqual(t, identity[error](), identity[fmt.Stringer]())
}

func TestOpGetsSlicesOfItsOwnTypeAndKeepsWhatItCaptured(t *testing.T) {
	type point struct{ X, Y, Z int32 }
	scale := new(int32(10))
	op := OpOf(func(dst, a, b []point) {
		assert.Equal(t, []int{2, 2, 2, 2, 2, 2}, []int{len(dst), len(a), len(b), cap(dst), cap(a), cap(b)})
		for i := range dst {
			dst[i] = point{a[i].X**scale + b[i].X, a[i].Y, b[i].Z}
		}
	})
	runtime.GC()
	a, b := []point{{1, 2, 3}, {4, 5, 6}, {7, 7, 7}}, []point{{9, 8, 7}, {6, 5, 4}, {3, 3, 3}}
	op.Apply(Bytes(a), Bytes(a), Bytes(b), 2)
	assert.Equal(t, []point{{19, 2, 7}, {46, 5, 4}, {7, 7, 7}}, a)

	assert.False(t, op.IsNil())
	assert.True(t, OpOf[point](nil).IsNil())
	assert.True(t, Op{}.IsNil())
}

func TestViewsShareMemory(t *testing.T) {
	words := []uint16{0, 0, 0}
	Slice[uint16](Bytes(words)[2:])[1] = 7
	assert.Equal(t, []uint16{0, 0, 7}, words)
	assert.Empty(t, Bytes[int](nil))
	assert.Empty(t, Bytes(make([]struct{}, 5)))
}

func TestOffsetFindsEveryOverlap(t *testing.T) {
	b := make([]byte, 12)
	for start := range 10 {
		for length := range 3 {
			offset, overlap := Offset(b[4:7], b[start:start+length])
			assert.Equal(t, start-4, offset)
			assert.Equal(t, length > 0 && start < 7 && start+length > 4, overlap, "%d bytes at %d", length, start)
		}
	}
}

func TestStructsAndArraysAreNamedAsThisProcessKnowsThem(t *testing.T) {
	type particle struct{ Position [13]float32 }
	assert.Equal(t, "elem.particle", Of[particle]().String())
	assert.Equal(t, "[13]int16", Of[[13]int16]().String())
	assert.Equal(t, "52-byte array or struct", (Of[particle]() ^ 1<<30).String(), "a type that only another process has used")

	type point struct{ A [17]int8 }
	type size struct{ B [17]int8 }
	Of[size]()
	assert.Equal(t, "elem.point or elem.size", Of[point]().String())
	assert.NotContains(t, Names(), Of[float64]())
}
