//go:build !portable

package shm

import (
	"errors"
	"sync/atomic"
	"unsafe"

	"github.com/gorun-mpi/gorun/internal/cpu"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A pair is the memory that two endpoints share. The dialer writes ring 0.
type pair [2]ring

const pairSize = int(unsafe.Sizeof(pair{}))

func asPair(memory []byte) *pair { return (*pair)(unsafe.Pointer(&memory[:pairSize][0])) }

// A ring carries records one way. Positions in it count lines from the first
// record, and never wrap.
type ring struct {
	ringFlags
	lines lines
}

type ringFlags struct {
	// consumed is the position up to which the reader is done, with the ring and
	// with the bulk pieces that it names. The reader stores it, in batches.
	consumed paddedWord
	// A side stores 1 in its flag, looks once more, and sleeps. The other side
	// stores its news, looks at the flag, and alerts it. In a host's segment the reader
	// is also away while it is awake, unless this is one of the few rings that it polls.
	readerAway, writerAsleep paddedWord
	// The reader notes in readCosts how long it took over the blocks that the writer has marked as trials.
	readCosts cpu.ReadCosts
	_         [2*lineSize - unsafe.Sizeof(cpu.ReadCosts{})]byte
}

// Only the writer stores to lines. A record that starts near the end runs on into the
// slack, so that it is contiguous; the lines that it would have wrapped into are skipped.
type lines [ringLines + slackLines]line

// A paddedWord has two cache lines to itself, because processors fetch them in pairs.
type paddedWord struct {
	atomic.Uint64
	_ [2*lineSize - 8]byte
}

// A line is the start of a record. A longer payload runs on over the next lines.
//
//	| control 8 | header 32 | payload 24 ...
//
// Payload thus lies on control words, but the reader never finds it there. It looks only at the line
// behind the last record that it has seen, and the writer has erased any payload from that line's control
// word before it published that record. The line is free then, or else starts a record that is still unread.
type line struct {
	control atomic.Uint64 // stored last
	header  uct.Header
	payload [maxShort]byte
}

const (
	payloadAt      = 8 + 32
	maxShort       = lineSize - payloadAt
	maxRecordLines = (payloadAt + maxInline + lineSize - 1) / lineSize
	// inlineLines is the room for the longest Send, if no block is free.
	inlineLines = 1 + maxCopy/maxInline*maxRecordLines
	slackLines  = maxRecordLines &^ 1
)

// A writer that waits for room must be owed a batch.
const _ = uint(ringLines - inlineLines - returnLines)

// A starter must have no room for a piece.
const _ = uint(maxRecordLines - starterLines)

// A record names its block in a byte.
const _ = uint8(bulkBlocks - 1)

const _ = uint(cpu.MaxShort - maxShort)

func linesFor(length int) uint64 { return uint64(payloadAt+length+lineSize-1) / lineSize }

func (l *lines) at(position uint64) *line { return &l[position%ringLines] }

// inline is the room for payload of the record that starts at l, which is from lines.at.
func (l *line) inline() *[maxInline]byte { return (*[maxInline]byte)(unsafe.Pointer(&l.payload)) }

// A control word says what a record is, and that it is there.
//
//	bit 0      32       40     48          64
//	    | stamp | kind 8 | id 8 | length 16 |
//
// The stamp is the record's position, so last lap's word does not match, with
// the top bit set, so zero does not either.
type control uint64

type kind uint8

const (
	kindMessage     kind = iota + 1 // a whole message
	kindBlock                       // a whole message in the bulk area; the payload is | block 1 | trial 1 | length 2 |
	kindBegin                       // a long message's id and header; the payload is its size, 8 bytes
	kindInlinePiece                 // the next piece is the payload
	kindBlockPiece                  // the next piece is in the bulk area, as for kindBlock
	kindMove                        // a starter's last record: the next is the first of the ring
)

func stampFor(position uint64) uint32 { return uint32(position) | 1<<31 }

func newControl(position uint64, k kind, id uct.MessageID, length int) control {
	return control(stampFor(position)) | control(k)<<32 | control(id)<<40 | control(length)<<48
}

func (c control) stamp() uint32     { return uint32(c) }
func (c control) kind() kind        { return kind(c >> 32) }
func (c control) id() uct.MessageID { return uct.MessageID(c >> 40) }
func (c control) length() int       { return int(c >> 48) }

// erase zeroes the control word with a plain store. The reader does not look at
// it before it has seen the record in front, whose control word is stored later.
func (l *line) erase() { *(*uint64)(unsafe.Pointer(&l.control)) = 0 }

var errCorrupt = errors.New("shared memory is corrupt")
