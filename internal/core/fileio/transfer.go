package fileio

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// Tests make these small.
var (
	// tileSize bounds the bytes of one read or write, unless an element is larger.
	tileSize = 8 << 20
	// longRun is the size from which a read or write is worth no gathering.
	longRun = 1 << 20
)

// WriteAll writes each rank's part of an array. The parts must cover it exactly once.
func (f *File) WriteAll(v View, p Part) error {
	t, err := f.newTransfer(v, p, datatype.Packing)
	if err == nil {
		err = f.Check(t.checkCover())
	}
	if err != nil {
		return err
	}
	return t.run()
}

// ReadAll reads each rank's part of an array. Unless decode is nil, it is applied to whole elements as they come from the file.
func (f *File) ReadAll(v View, p Part, decode func([]byte)) error {
	t, err := f.newTransfer(v, p, datatype.Unpacking)
	if err != nil {
		return err
	}
	t.decode = decode
	return t.run()
}

// A transfer is one WriteAll or ReadAll on one rank.
type transfer struct {
	*File
	view   View
	part   Part
	way    datatype.Direction // Packing, for a write
	decode func([]byte)
	boxes  []Box    // by rank
	memory *strided // nil if the part's pieces must be staged

	tileBuffer, stageBuffer []byte
	pending                 []*engine.Request
}

func (f *File) newTransfer(v View, p Part, way datatype.Direction) (*transfer, error) {
	if len(v.Shape) == 0 {
		v.Shape, p.Box = []int{1}, Box{{0, 1}}
	}
	all := make(Box, len(p.Box)*f.comm.Size())
	if err := f.allgather(elem.Bytes(p.Box), elem.Bytes(all)); err != nil {
		return nil, err
	}
	return &transfer{File: f, view: v, part: p, way: way, boxes: slices.Collect(slices.Chunk(all, len(p.Box)))}, nil
}

// checkCover finds this rank's overlaps. If no rank has any, the count tells whether there is a gap.
func (t *transfer) checkCover() error {
	rank, covered := t.comm.Rank(), 0
	for other, b := range t.boxes {
		if shared := b.intersect(t.part.Box); shared != nil && other != rank {
			return t.Refuse(core.BadArgument, "the parts of ranks %d and %d overlap in %v", rank, other, shared)
		}
		covered += b.Len()
	}
	if whole := Whole(t.view.Shape).Len(); covered < whole {
		return t.Refuse(core.BadArgument, "the parts leave a gap: they cover at most %d of the %d elements of shape %v", covered, whole, t.view.Shape)
	}
	return nil
}

// String writes b as a NumPy index.
func (b Box) String() string {
	ranges := make([]string, len(b))
	for dim, r := range b {
		ranges[dim] = fmt.Sprintf("%d:%d", r.Start, r.end())
	}
	return "[" + strings.Join(ranges, ", ") + "]"
}

func (t *transfer) run() error {
	v, needed := &t.view, hull(t.boxes)
	if needed == nil || v.Unit == 0 {
		return nil
	}
	if t.part.Box.Len() > 0 {
		t.memory = t.part.strided(v.Unit)
	}
	most := max(1, tileSize/v.Unit)
	needed = v.widen(needed, most)
	runs, elements := 0, 0
	for _, b := range t.boxes {
		runs, elements = runs+v.runs(b), elements+b.Len()
	}
	if runs <= 1+max(elements, needed.Len())*v.Unit/longRun {
		return t.Check(t.independently(most))
	}
	return t.inTwoPhases(v.tile(needed, most))
}

// independently moves this rank's part with no messages, and with no copy where it lies in memory as in the file.
func (t *transfer) independently(most int) error {
	if t.part.Box.Len() == 0 {
		return nil
	}
	tiles := t.view.tile(t.part.Box, most)
	for n := range tiles.count {
		if t.ctx.Err() != nil || t.comm.Revoked() {
			return engine.ErrRevoked // the caller's Check fails with the whole story
		}
		if err := t.moveOwn(tiles.at(n), tiles.most); err != nil {
			return err
		}
	}
	return nil
}

func (t *transfer) moveOwn(box Box, most int) error {
	if t.memory != nil && (!t.view.ColumnMajor || len(box) == 1) {
		if bytes, ok := t.memory.region(box).Bytes(); ok {
			return t.access(bytes, box)
		}
	}
	tile := t.tile(box, most)
	if t.way == datatype.Packing {
		t.copyOwn(tile, box, most)
		return t.access(tile.memory, box)
	}
	err := t.access(tile.memory, box)
	if err == nil {
		t.copyOwn(tile, box, most)
	}
	return err
}

// inTwoPhases gives the tiles to the ranks in turn. Each round ends with a check, so no rank runs ahead or past an error.
func (t *transfer) inTwoPhases(tiles tiling) error {
	for first := 0; first < tiles.count; first += t.comm.Size() {
		var tile *strided
		if n := first + t.comm.Rank(); n < tiles.count {
			box := tiles.at(n)
			if slices.ContainsFunc(t.boxes, func(b Box) bool { return b.intersect(box) != nil }) {
				tile = t.tile(box, tiles.most)
			}
		}
		var ioErr error
		if tile != nil && t.way == datatype.Unpacking {
			ioErr = t.access(tile.memory, tile.box)
		}
		if err := t.exchange(&tiles, first, tile); err != nil {
			return err
		}
		if tile != nil && t.way == datatype.Packing {
			ioErr = t.access(tile.memory, tile.box)
		}
		if err := t.Check(ioErr); err != nil {
			return err
		}
	}
	return nil
}

// exchange moves the pieces of a round's tiles, of which this rank's may be nil. Every rank starts all that
// its tile needs before it waits for anything. So a rank that stages may wait for its pieces one by one.
func (t *transfer) exchange(tiles *tiling, first int, tile *strided) (err error) {
	rank, size := t.comm.Rank(), t.comm.Size()
	for steps := 1; steps < size && tile != nil && err == nil; steps++ {
		peer := (rank + size - steps) % size
		if piece := tile.box.intersect(t.boxes[peer]); piece != nil {
			err = t.start(!t.way, peer, tile.region(piece), piece)
		}
	}
	for steps := 1; steps < size && err == nil; steps++ {
		if peer := (rank + steps) % size; first+peer < tiles.count {
			if piece := tiles.at(first + peer).intersect(t.part.Box); piece != nil {
				err = t.movePiece(peer, piece, tiles.most)
			}
		}
	}
	if tile != nil && err == nil {
		if piece := tile.box.intersect(t.part.Box); piece != nil {
			t.copyOwn(tile, piece, tiles.most)
		}
	}
	for len(t.pending) > 0 {
		err = t.finishLast(err)
	}
	return err
}

// movePiece moves a piece of this rank's part to or from the rank that has its tile.
func (t *transfer) movePiece(peer int, piece Box, most int) error {
	if t.memory != nil {
		return t.start(t.way, peer, t.memory.region(piece), piece)
	}
	staged := t.scratch(&t.stageBuffer, piece, most)
	if t.way == datatype.Packing {
		t.part.stage(t.way, staged, piece, t.view.Unit)
	}
	err := t.start(t.way, peer, contiguous(staged), piece)
	if err == nil {
		err = t.finishLast(nil)
	}
	if err == nil && t.way == datatype.Unpacking {
		t.part.stage(t.way, staged, piece, t.view.Unit)
	}
	return err
}

// copyOwn copies a piece between this rank's part and its own tile.
func (t *transfer) copyOwn(tile *strided, piece Box, most int) {
	inTile := tile.region(piece)
	switch {
	case t.memory != nil && t.way == datatype.Packing:
		copyRegion(inTile, t.memory.region(piece))
	case t.memory != nil:
		copyRegion(t.memory.region(piece), inTile)
	case t.way == datatype.Packing:
		staged := t.scratch(&t.stageBuffer, piece, most)
		t.part.stage(t.way, staged, piece, t.view.Unit)
		copyRegion(inTile, contiguous(staged))
	default:
		staged := t.scratch(&t.stageBuffer, piece, most)
		copyRegion(contiguous(staged), inTile)
		t.part.stage(t.way, staged, piece, t.view.Unit)
	}
}

// start sends a region if the way is Packing, and otherwise receives it.
func (t *transfer) start(way datatype.Direction, peer int, region *datatype.Region, piece Box) error {
	ep, err := t.comm.Endpoint(peer)
	if err != nil {
		return t.comm.Explain(t.call, peer, err)
	}
	channel, bytes := t.comm.Channel(), piece.Len()*t.view.Unit
	if way == datatype.Packing {
		if tracer := t.comm.Tracer(); tracer != nil {
			tracer.Traffic(t.comm.WorldRank(t.Rank()), t.comm.WorldRank(peer), bytes)
		}
		t.pending = append(t.pending, channel.IsendBlock(ep, t.comm.Envelope(0, elem.Byte, bytes), region))
	} else {
		t.pending = append(t.pending, channel.IrecvBlock(ep, core.Wanted(peer, 0, elem.Byte, bytes), region))
	}
	return nil
}

// finishLast waits for the latest request, and returns the first error so far. Its memory is free again in any case.
func (t *transfer) finishLast(err error) error {
	last := t.pending[len(t.pending)-1]
	t.pending = t.pending[:len(t.pending)-1]
	if err == nil {
		if _, err = last.Wait(t.ctx); err == nil {
			return nil
		}
	}
	t.abandon(err)
	_, _ = last.Wait(t.uncancelled())
	return err
}

// tile returns the scratch memory for a tile, which holds it as the file does.
func (t *transfer) tile(box Box, most int) *strided {
	return &strided{memory: t.scratch(&t.tileBuffer, box, most), box: box, unit: t.view.Unit, strides: t.view.strides()}
}

// scratch returns room for a box in a buffer of most elements, which it makes on first use.
func (t *transfer) scratch(buffer *[]byte, box Box, most int) []byte {
	if *buffer == nil {
		*buffer = make([]byte, most*t.view.Unit)
	}
	return (*buffer)[:box.Len()*t.view.Unit]
}

// access writes or reads a tile.
func (t *transfer) access(bytes []byte, box Box) error {
	if t.way == datatype.Packing {
		return t.writeAt(bytes, t.view.offsetOf(box))
	}
	_, err := t.ReadAt(bytes, t.view.offsetOf(box))
	if errors.Is(err, io.EOF) {
		return errChanged
	}
	if err == nil && t.decode != nil {
		t.decode(bytes)
	}
	return err
}
