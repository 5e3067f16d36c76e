package datatype_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/testsize"
)

// randomLayout returns a layout, the size of its array, and the offset of each of its bytes, found the slow way.
func randomLayout(random *rand.Rand) (l *datatype.Layout, size int, offsets []int) {
	unit := []int{0, 1, 2, 4, 8, 16, 32, 1 + random.IntN(16), 1 + random.IntN(80)}[random.IntN(9)]
	switch random.IntN(4) {
	case 0:
		return randomIndexed(random, unit)
	case 1:
		boxes, size, offsets := randomBoxes(random, unit)
		l = new(datatype.Layout)
		l.SetSequence(datatype.NewSequence(unit, boxes))
		return l, size, offsets
	}
	box, size, offsets := randomBox(random, unit)
	l = new(datatype.Layout)
	l.SetStrided(unit, box.First, box.Axes)
	return l, size, offsets
}

// randomBoxes puts each box in an array of its own, and leaves a gap between those.
func randomBoxes(random *rand.Rand, unit int) (boxes []datatype.Box, size int, offsets []int) {
	for range random.IntN(5) {
		box, own, inside := randomBox(random, unit)
		box.First += size / max(1, unit)
		for _, offset := range inside {
			offsets = append(offsets, size+offset)
		}
		boxes, size = append(boxes, box), size+own+unit
	}
	return boxes, size, offsets
}

func randomBox(random *rand.Rand, unit int) (box datatype.Box, size int, offsets []int) {
	for i := range unit {
		offsets = append(offsets, i)
	}
	axes, first, stride := make([]datatype.Axis, random.IntN(5)), 0, 1
	for dim := range slices.Backward(axes) {
		whole := 1 + random.IntN(5)
		from := random.IntN(whole/2 + 1)
		to := whole - random.IntN((whole-from)/2+1)
		if random.IntN(30) == 0 {
			from, to = whole, whole
		}
		var wider []int
		for index := from; index < to; index++ {
			for _, offset := range offsets {
				wider = append(wider, offset+index*stride*unit)
			}
		}
		axes[dim] = datatype.Axis{Count: to - from, Stride: stride}
		offsets, first, stride = wider, first+from*stride, stride*whole
	}
	return datatype.Box{First: first, Axes: axes}, stride * unit, offsets
}

// randomIndexed is randomLayout for a list of indices, whose runs may be short or long.
func randomIndexed(random *rand.Rand, unit int) (l *datatype.Layout, size int, offsets []int) {
	var indices []int
	slots, longest := random.IntN(7), []int{1, 3, 50}[random.IntN(3)]
	for _, slot := range random.Perm(slots) {
		for i := range 1 + random.IntN(longest) {
			indices = append(indices, 1+slot*(longest+1)+i)
		}
	}
	for _, index := range indices {
		for i := range unit {
			offsets = append(offsets, index*unit+i)
		}
	}
	l = new(datatype.Layout)
	l.SetIndexed(unit, datatype.NewIndices(indices))
	return l, slots * (longest + 1) * unit, offsets
}

func randomBytes(random *rand.Rand, n int) []byte {
	b := make([]byte, n)
	for i := range b {
		b[i] = byte(random.Uint32())
	}
	return b
}

func TestACursorCopiesAnyRangeAndTouchesNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range testsize.Pick(1000, 4000) {
		layout, size, left := randomLayout(random)
		memory := randomBytes(random, size)
		model, cursor := slices.Clone(memory), layout.Over(memory)
		for longest := 1 + random.IntN(len(left)+3); len(left) > 0; {
			require.Equal(t, len(left), cursor.Len())
			buf := randomBytes(random, random.IntN(longest+1))
			n, want := min(len(buf), len(left)), slices.Clone(buf)
			switch action := random.IntN(10); {
			case action < 4:
				for i, offset := range left[:n] {
					want[i] = model[offset]
				}
				require.Equal(t, n, cursor.Pack(buf))
			case action < 8:
				for i, offset := range left[:n] {
					model[offset] = buf[i]
				}
				require.Equal(t, n, cursor.Unpack(buf))
			case action == 8:
				cursor.Advance(len(buf))
			default:
				keep := len(left) + 1 - random.IntN(len(left)/4+3)
				cursor.Limit(keep)
				n, left = 0, left[:min(keep, len(left))]
			}
			require.Equal(t, want, buf)
			left = left[n:]
		}
		require.Zero(t, cursor.Len())
		require.Zero(t, cursor.Pack(make([]byte, 9))+cursor.Unpack(make([]byte, 9)))
		require.Equal(t, model, memory)
	}
}

func TestAColumnOfAnyLengthIsCopiedAndNothingElse(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, unit := range []int{1, 2, 4, 8, 16, 32} {
		for _, columns := range []int{2, 9} {
			for rows := 1; rows < 150; rows++ {
				var column datatype.Layout
				column.SetStrided(unit, 1, []datatype.Axis{{Count: rows, Stride: columns}})
				memory, buf := randomBytes(random, rows*columns*unit+3)[3:], randomBytes(random, (rows+8)*unit)
				source := randomBytes(random, rows*unit)
				wantBuf, wantMemory := slices.Clone(buf), slices.Clone(memory)
				for row := range rows {
					element := wantMemory[(row*columns+1)*unit:][:unit]
					copy(wantBuf[row*unit:], element)
					copy(element, source[row*unit:])
				}
				packing, unpacking := column.Over(memory), column.Over(memory)
				packing.Pack(buf)
				unpacking.Unpack(source)
				require.True(t, bytes.Equal(wantBuf, buf) && bytes.Equal(wantMemory, memory), "%d by %d of %d bytes", rows, columns, unit)
			}
		}
	}
}

func TestJustTheContiguousLayoutsAreBareSlices(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 500 {
		layout, size, offsets := randomLayout(random)
		memory := make([]byte, size)
		cursor := layout.Over(memory)
		cursor.Advance(1)
		rest, bare := cursor.Bytes()
		require.Equal(t, len(offsets) == 0 || slices.IsSorted(offsets) && offsets[len(offsets)-1]-offsets[0] == len(offsets)-1, bare)
		if bare && len(offsets) > 1 {
			require.Len(t, rest, len(offsets)-1)
			require.Same(t, &memory[offsets[1]], &rest[0])
		}
	}
}

func TestARegionsRunsAreItsBytesAndItsCursorMayOutliveIt(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	var own datatype.Layout
	for range 500 {
		layout, size, offsets := randomLayout(random)
		region := datatype.Region{Memory: randomBytes(random, size), Layout: *layout}
		want := make([]byte, len(offsets))
		for i, offset := range offsets {
			want[i] = region.Memory[offset]
		}
		require.Equal(t, string(want), string(slices.Concat(region.Runs()...)))
		cursor, got := region.CursorWith(&own), make([]byte, len(want))
		region.Layout = datatype.Layout{}
		cursor.Pack(got)
		require.Equal(t, want, got)
	}
}

func TestASequenceIsCopiedToItsLikeAndNowhereElse(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 200 {
		unit := []int{1, 2, 4, 8, 16, 1 + random.IntN(40)}[random.IntN(6)]
		boxes, size, offsets := randomBoxes(random, unit)
		from := datatype.NewSequence(unit, boxes)
		for i := range boxes {
			boxes[i].First += size / unit
		}
		memory := randomBytes(random, 2*size)
		want := slices.Clone(memory)
		for _, offset := range offsets {
			want[size+offset] = memory[offset]
		}
		from.CopyTo(datatype.NewSequence(unit, boxes), memory)
		require.True(t, bytes.Equal(want, memory))
	}
}

func TestACopyOfACursorMovesByItself(t *testing.T) {
	whole := datatype.Contiguous([]byte("abcdef"))
	part := whole
	part.Advance(2)
	part.Limit(3)
	rest, _ := part.Bytes()
	assert.Equal(t, "cde", string(rest))
	assert.Equal(t, 6, whole.Len())
}

func TestALayoutThatOverrunsItsMemoryPanics(t *testing.T) {
	var column datatype.Layout
	column.SetStrided(8, 1, []datatype.Axis{{Count: 3, Stride: 2}})
	assert.NotPanics(t, func() { column.Over(make([]byte, 48)) })
	assert.Panics(t, func() { column.Over(make([]byte, 47, 48)) })
}
