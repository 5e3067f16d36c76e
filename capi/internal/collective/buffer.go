package collective

import (
	"math"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
)

// A use says what a call does with a buffer.
type use uint8

const (
	read use = 1 << iota
	written
	// apart asks for a copy even of a contiguous buffer, because the call also uses its memory in another way.
	apart
)

// noType stands for a bad handle, once the call has failed.
var noType object.Datatype

// datatype looks a handle up. Most are significant on some ranks only, so the dispatch leaves them alone.
func (c *call) datatype(h abi.Handle) *object.Datatype {
	if t := object.Datatypes.Lookup(h); t != nil {
		return t
	}
	c.fail(object.Datatypes.Invalid(h))
	return &noType
}

// bytes returns what the team is to use for some items. It is nil if they are bad.
func (c *call) bytes(at abi.Address, count int, t *object.Datatype, u use) []byte {
	if plain, ok := t.Plain(at, count); ok && u&apart == 0 {
		return plain
	}
	return c.bytesSlow(at, count, t, u)
}

func (c *call) bytesSlow(at abi.Address, count int, t *object.Datatype, u use) []byte {
	if c.err != nil {
		return nil
	}
	b, err := t.Buffer(at, count)
	if c.err = err; len(b.Memory) == 0 {
		return nil
	}
	if run, contiguous := b.Bytes(); contiguous && u&apart == 0 {
		return run
	}
	return c.hold().copyOf(b, u)
}

// times returns the items in n blocks. A count that is negative stays so, and one that is too large stays too large.
func times(count, n int) int {
	switch {
	case uint(count) <= math.MaxInt32:
		return count * n
	case count < 0:
		return count
	default:
		return min(count, math.MaxInt/n) * n
	}
}

// refuseAlias catches the same buffer passed twice, where MPI_IN_PLACE was meant.
func (c *call) refuseAlias(send, recv []byte) {
	if len(send) > 0 && len(recv) > 0 && abi.AddressOf(send) == abi.AddressOf(recv) {
		c.aliased()
	}
}

func (c *call) aliased() {
	c.fail(object.Errorf(abi.ErrBuffer, "the send buffer is also the receive buffer; pass MPI_IN_PLACE for that"))
}

// matchOwn checks the block that a rank sends itself against the one that it receives.
func (c *call) matchOwn(send, recv []byte) {
	if c.refuseAlias(send, recv); len(send) != len(recv) {
		c.lengthsDiffer(len(send), len(recv))
	}
}

func (c *call) lengthsDiffer(sent, received int) {
	class := abi.ErrTruncate
	if sent < received {
		class = abi.ErrCount
	}
	c.fail(object.Errorf(class, "this rank sends a block of %d bytes, but receives it as %d; in a collective the two must be equal", sent, received))
}

// ownBlock returns this rank's among blocks of one length.
func (c *call) ownBlock(all []byte) []byte {
	size := len(all) / c.comm.Peers
	return all[c.comm.Rank()*size:][:size]
}

// A layout says where the blocks of a buffer lie.
type layout struct {
	form           form
	at             abi.Address
	count          int
	datatype       abi.Handle
	counts, displs abi.Ints
	datatypes      abi.Handles
}

type form uint8

const (
	formSingle form = iota
	formEven
	formVarying
	formTyped
)

// single is one block that serves for every rank.
func single(at abi.Address, count int, t abi.Handle) *layout {
	return &layout{form: formSingle, at: at, count: count, datatype: t}
}

// even is blocks of one length that follow each other.
func even(at abi.Address, count int, t abi.Handle) *layout {
	return &layout{form: formEven, at: at, count: count, datatype: t}
}

// varying is the blocks of a v form.
func varying(at abi.Address, counts, displs abi.Ints, t abi.Handle) *layout {
	return &layout{form: formVarying, at: at, counts: counts, displs: displs, datatype: t}
}

// typed is the blocks of a w form, whose displacements are in bytes.
func typed(at abi.Address, counts, displs abi.Ints, types abi.Handles) *layout {
	return &layout{form: formTyped, at: at, counts: counts, displs: displs, datatypes: types}
}

// block returns what the team is to use for block i of a layout.
func (c *call) block(l *layout, i int, u use) coll.Block {
	count, handle, displacement := l.count, l.datatype, 0
	switch {
	case l.form == formSingle:
	case l.form == formEven:
		displacement = i * count
	case !l.counts.Address.Valid() || !l.displs.Address.Valid() || l.form == formTyped && !l.datatypes.Address.Valid():
		c.fail(object.Null(abi.ErrArg, "an array of counts, displacements or datatypes"))
		return coll.Block{}
	default:
		count, displacement = l.counts.At(i), l.displs.At(i)
	}
	if l.form == formTyped {
		if count == 0 { // so its datatype may be null
			return coll.Block{}
		}
		handle = l.datatypes.At(i)
	}
	t := c.datatype(handle)
	if c.err != nil {
		return coll.Block{}
	}
	if l.form != formTyped {
		displacement *= t.Map.Extent()
	}
	at := l.at
	if at != abi.InPlace { // which must stay itself, to be refused
		at = at.Add(displacement)
	}
	bytes := c.bytes(at, count, t, u)
	return coll.Block{Bytes: bytes, Count: len(bytes)}
}

// appendBlocks appends the first n blocks of a layout. Those that skip picks are left empty, and it may be nil.
func (c *call) appendBlocks(list []coll.Block, l *layout, n int, u use, skip func(i int) bool) []coll.Block {
	var last coll.Block
	for i := range n {
		if skip != nil && skip(i) {
			list = append(list, coll.Block{})
			continue
		}
		if l.form != formSingle || last.Bytes == nil {
			last = c.block(l, i, u)
		}
		list = append(list, last)
	}
	return list
}

// uneven gives the call lists of blocks, which are empty.
func (c *call) uneven() *coll.Uneven {
	c.Uneven = &c.hold().uneven
	return c.Uneven
}
