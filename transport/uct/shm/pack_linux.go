//go:build !portable

package shm

import (
	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// StreamFrom implements [uct.Packer].
func (e *endpoint) StreamFrom(id uct.MessageID, header uct.Header, source uct.Cursor, size, sent int) (int, error) {
	var err error
	switch {
	case e.state != open:
		return sent, e.refusal()
	case size <= maxInline:
		if !e.hasRoom(linesFor(size)) {
			return 0, uct.ErrBusy
		}
		e.packInline(kindMessage, id, header, source, size)
		sent = size
	case size <= maxCopy && sent == 0 && e.mayPutPiece() && e.bulk.hasBlock():
		e.packBlock(kindBlock, id, header, source, size)
		defer e.bulk.prefetch(size)
		sent = size
	default:
		sent, err = e.packPieces(id, header, source, size, sent)
	}
	cpu.Fence()
	e.wakeReader()
	return sent, err
}

// packPieces publishes each piece as it is packed, so the reader unpacks one while this side packs the next.
func (e *endpoint) packPieces(id uct.MessageID, header uct.Header, source uct.Cursor, size, sent int) (int, error) {
	for inline := false; sent < size; e.wakeReader() {
		if !e.mayPutPiece() {
			return sent, uct.ErrBusy
		}
		if sent == 0 {
			e.out.putBegin(id, header, size)
		}
		length := min(size-sent, blockSize)
		if inline = inline || !e.bulk.hasBlock(); inline {
			length = min(length, maxInline)
			e.packInline(kindInlinePiece, 0, uct.Header{}, source, length)
		} else {
			e.packBlock(kindBlockPiece, 0, uct.Header{}, source, length)
		}
		sent += length
	}
	return sent, nil
}

// packInline does not pack in the ring, where the spinning reader would take the first line away between two stores.
func (e *endpoint) packInline(k kind, id uct.MessageID, header uct.Header, source uct.Cursor, length int) {
	payload := e.iface.packScratch()[:length]
	source.Pack(payload)
	e.out.put(k, id, header, payload)
}

func (e *endpoint) packBlock(k kind, id uct.MessageID, header uct.Header, source uct.Cursor, length int) {
	block := e.bulk.take()
	e.out.packer.Pack(block.in(e.bulk.memory)[:length], source, e.iface.packScratch())
	e.publishBlock(k, id, header, block, length, 0)
}

func (f *iface) packScratch() []byte {
	if f.scratch == nil {
		f.scratch = make([]byte, blockSize)
	}
	return f.scratch
}
