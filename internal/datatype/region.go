package datatype

// A Region is the bytes that a layout covers in some memory. It holds its layout by value, so that a caller can keep
// it on the stack while a callee keeps the memory.
type Region struct {
	Memory []byte
	Layout Layout
}

// Cursor returns a cursor over all of r, which must not change while that is in use.
func (r *Region) Cursor() Cursor { return r.Layout.Over(r.Memory) }

// Bytes returns r as a bare slice, if it is contiguous.
func (r *Region) Bytes() ([]byte, bool) {
	if l := &r.Layout; l.depth == 0 {
		return r.Memory[l.first : l.first+l.size], true
	}
	return nil, false
}

// CursorWith is [Region.Cursor] that keeps its layout in own, and so may outlive r.
func (r *Region) CursorWith(own *Layout) Cursor {
	l := &r.Layout
	own.first, own.last, own.size, own.depth, own.list = l.first, l.last, l.size, l.depth, l.list
	for i, loop := range l.loops[:l.depth] { //nolint:staticcheck // there are seldom more than two, and copy would be a call
		own.loops[i] = loop
	}
	return own.Over(r.Memory)
}

// Runs returns r's contiguous parts, in the order in which they are packed.
func (r *Region) Runs() [][]byte {
	if all, contiguous := r.Bytes(); contiguous {
		return [][]byte{all}
	}
	if s := r.Layout.list.sequence; s != nil {
		return s.Runs(r.Memory)
	}
	if l := &r.Layout; l.list.tree != nil {
		var runs [][]byte
		l.list.tree.walk(origin(l.loops[:l.depth]), l.loops[:l.depth], 0, l.size, func(offset, length int) bool {
			runs = append(runs, r.Memory[offset:][:length])
			return true
		})
		return runs
	}
	if x := r.Layout.list.indices; x != nil {
		var runs [][]byte
		unit := r.Layout.loops[0].size
		for start, count := range x.Runs {
			runs = append(runs, r.Memory[start*unit:][:count*unit])
		}
		return runs
	}
	return appendRuns(nil, r.Memory[r.Layout.first:], r.Layout.loops[:r.Layout.depth])
}

func appendRuns(runs [][]byte, memory []byte, loops []loop) [][]byte {
	outer, inner := loops[len(loops)-1], loops[:len(loops)-1]
	for step := range outer.count {
		if rest := memory[step*outer.stride:]; len(inner) > 0 {
			runs = appendRuns(runs, rest, inner)
		} else {
			runs = append(runs, rest[:outer.size])
		}
	}
	return runs
}
