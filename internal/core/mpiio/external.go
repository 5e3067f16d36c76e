package mpiio

import "github.com/gorun-mpi/gorun/internal/typemap"

// A conversion holds one stretch of a transfer in both representations.
type conversion struct {
	// item is the least that can be converted at a time.
	item             *typemap.Type
	native, external []byte
}

// nextExternal returns room for the next stretch in external32, which it has filled if this is a write.
func (t *transfer) nextExternal() []byte {
	if t.item == nil {
		if t.item = t.Type; t.Type.Basic() != typemap.None {
			t.item = typemap.Of(t.Type.Basic())
		}
	}
	items := min(t.left()/t.item.ExternalSize(), max(1, tileSize/t.item.Size()))
	if t.native == nil { // no later stretch is longer
		t.native, t.external = make([]byte, items*t.item.Size()), make([]byte, items*t.item.ExternalSize())
	}
	t.native, t.external = t.native[:items*t.item.Size()], t.external[:items*t.item.ExternalSize()]
	if t.Write {
		rest := t.rest()
		rest.Pack(t.native)
		t.item.ToExternal(t.external, t.native)
	}
	return t.external
}

// finishExternal returns how many packed bytes the first n of the stretch stand for, and stores them if this is a read.
func (t *transfer) finishExternal(n int) (packed int) {
	if t.Write {
		return n / t.item.ExternalSize() * t.item.Size()
	}
	packed, _ = t.item.FromExternal(t.native, t.external[:n])
	rest := t.rest()
	return rest.Unpack(t.native[:packed])
}
