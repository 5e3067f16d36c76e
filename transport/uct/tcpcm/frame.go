package tcpcm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// A frame is one step of an introduction. The length is little-endian.
//
//	| "goruncm" | version 1 | kind 1 | length 2 | private data |
type frame struct {
	kind kind
	data []byte
}

type kind uint8

const (
	request kind = iota + 1
	accept
	reject
	notify
)

const (
	magic      = "goruncm"
	version    = 1
	headerSize = len(magic) + 4
	// maxData lets all that a side ever writes fit a new socket's buffer, so that no write blocks.
	maxData = 2 << 10
)

var errJunk = errors.New("the other side does not speak this protocol")

func (f frame) encode() []byte {
	b := append([]byte(magic), version, byte(f.kind))
	return append(binary.LittleEndian.AppendUint16(b, uint16(len(f.data))), f.data...)
}

func readFrame(r io.Reader) (frame, error) {
	var header [headerSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return frame{}, err
	}
	fields := header[len(magic):]
	f, length := frame{kind: kind(fields[1])}, binary.LittleEndian.Uint16(fields[2:])
	switch {
	case string(header[:len(magic)]) != magic:
		return frame{}, errJunk
	case fields[0] != version:
		return frame{}, fmt.Errorf("%w: it has version %d, and this side %d; build both from one release", errJunk, fields[0], version)
	case f.kind < request || f.kind > notify || length > maxData:
		return frame{}, errJunk
	}
	f.data = make([]byte, length)
	_, err := io.ReadFull(r, f.data)
	return f, err
}
