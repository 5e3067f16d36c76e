package ucttest

import (
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A source is what is left of a payload.
type source []byte

func (s *source) Pack(dst []byte) int {
	n := copy(dst, *s)
	*s = (*s)[n:]
	return n
}

// pack is try by way of [uct.Packer].
func (e *end) pack(m message, sent *int) bool {
	w, size, rest := e.node.world, len(m.payload), source(m.payload[*sent:])
	total, err := e.Endpoint.(uct.Packer).StreamFrom(m.id, m.header, &rest, size, *sent)
	require.True(w, err == nil && total == size || err == uct.ErrBusy && total < size, "%d of %d bytes gave %v", total, size, err)
	require.Equal(w, size-len(rest), total, "the total is not what was packed")
	*sent = total
	return err == nil
}

func packedMessagesArriveInOrder(w *world) {
	x, y := w.joinTwo()
	attributes := x.node.Attributes()
	packer, packs := x.Endpoint.(uct.Packer)
	if attributes.MaxPack == 0 {
		w.Skip("the transport does not pack")
	}
	require.True(w, packs, "the interface declares MaxPack")
	sizes := []int{1, attributes.MaxShort + 1, attributes.MaxCopy, attributes.MaxCopy + 1, longest}
	for size := 8; size <= 64<<10; size *= 2 {
		sizes = append(sizes, size-1, size, size+1)
	}
	for range 600 { // more than there is room for, since nothing is polled until then
		sizes = append(sizes, 1000, 5000)
	}
	var messages []message
	for i, size := range sizes {
		m, sent := sample(i, min(size, attributes.MaxPack)), 0
		w.until("room to pack", func() bool { return x.pack(m, &sent) })
		x.send(sample(i, 8))
		messages = append(messages, m, sample(i, 8))
	}
	y.receive(messages...)

	x.close()
	rest := source(noise()[:8])
	_, err := packer.StreamFrom(0, uct.Header{}, &rest, 8, 0)
	require.ErrorIs(w, err, uct.ErrClosed)
	require.Len(w, rest, 8)
}

// Unpack implements [uct.Unpacker].
func (e *end) Unpack(offset int, piece []byte) bool {
	e.enter()
	e.expect(e.partial != nil && offset+len(piece) <= len(e.partial.payload), "Unpack came out of turn")
	return e.unpack != nil && e.unpack(offset, piece)
}

func unpackerMayTakeAnyPiece(w *world) {
	x, y := w.joinTwo()
	m, offers, taken := sample(1, 300_000+x.node.Attributes().MaxCopy), 0, 0
	y.unpack = func(offset int, piece []byte) bool {
		require.GreaterOrEqual(w, offset, taken)
		if offers++; offers%2 == 0 {
			return false
		}
		taken = offset + copy(y.partial.payload[offset:], piece)
		return true
	}
	y.buffer = func(offset int) []byte {
		require.GreaterOrEqual(w, offset, taken, "a buffer was asked for what had been unpacked")
		return y.partial.payload[offset:]
	}
	x.send(m)
	y.receive(m)

	y.unpack = func(int, []byte) bool { y.close(); return false }
	y.buffer = func(int) []byte { y.close(); return nil }
	x.try(m, new(int))
	w.until("the close", func() bool { return y.closed })
	w.settle()
}
