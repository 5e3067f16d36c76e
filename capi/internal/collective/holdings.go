package collective

import (
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// holdings are what a call needs until it is over, beside the program's buffers. They are used again by later calls.
// A nil *holdings has nothing to pack, unpack or release.
type holdings struct {
	uneven    coll.Uneven
	inter     coll.Inter
	counts    []int
	reduction object.Reduction

	copies []packedCopy
	// The copies lie in scratch if they fit. wanted is how long that would have to be.
	scratch []byte
	wanted  int

	// forRequest is made once, since each of its functions costs an allocation.
	forRequest object.Steps
}

// A packedCopy stands in for a buffer of the program's.
type packedCopy struct {
	buffer object.Buffer
	packed []byte
	use    use
}

// keptScratch is the most that stays for the next call.
const keptScratch = 16 << 20

var spareHoldings sync.Pool

// hold returns the call's holdings, which it takes on first use.
func (c *call) hold() *holdings {
	if c.held != nil {
		return c.held
	}
	h, _ := spareHoldings.Get().(*holdings)
	if h == nil {
		h = new(holdings)
		h.forRequest.Finish = func(_ engine.Status, err error) (object.Result, error) { return object.Empty, h.unpack(err) }
		h.forRequest.Free = func() error { h.release(); return nil }
	}
	c.held = h
	return h
}

func (h *holdings) steps() object.Steps {
	if h == nil {
		return object.Steps{}
	}
	return h.forRequest
}

// copyOf returns the memory for a packed copy of b.
func (h *holdings) copyOf(b object.Buffer, u use) (packed []byte) {
	start, size := h.wanted, b.Size()
	if h.wanted += (size + 15) &^ 15; h.wanted <= len(h.scratch) {
		packed = h.scratch[start:][:size:size]
	} else {
		packed = make([]byte, size)
	}
	h.copies = append(h.copies, packedCopy{b, packed, u})
	return packed
}

// pack comes before each run of the call.
func (h *holdings) pack() {
	if h == nil {
		return
	}
	for _, c := range h.copies {
		if c.use&read != 0 {
			c.buffer.Pack(c.packed)
		}
	}
}

// unpack follows each run, and passes its error on.
func (h *holdings) unpack(err error) error {
	if h == nil || err != nil {
		return err
	}
	for _, c := range h.copies {
		if c.use&written != 0 {
			c.buffer.Unpack(c.packed)
		}
	}
	return nil
}

// release comes last.
func (h *holdings) release() {
	if h == nil {
		return
	}
	h.reduction.Release()
	if h.wanted > len(h.scratch) && h.wanted <= keptScratch {
		h.scratch = make([]byte, h.wanted)
	}
	h.uneven = coll.Uneven{Send: emptied(h.uneven.Send), Recv: emptied(h.uneven.Recv)}
	h.inter, h.counts, h.reduction, h.copies, h.wanted = coll.Inter{}, h.counts[:0], object.Reduction{}, emptied(h.copies), 0
	spareHoldings.Put(h)
}

func emptied[T any](list []T) []T {
	clear(list)
	return list[:0]
}
