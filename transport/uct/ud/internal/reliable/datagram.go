package reliable

import "encoding/binary"

// A Header starts every datagram of a connection. Integers are little-endian.
//
//	| kind 1 | spans 1 | to 8 | token 8 | serial 8 | offset 8 | acked 8 | seen 8 | span ... | payload |
//	span: | start-acked 4 | end-acked 4 |
type Header struct {
	Kind  Kind
	To    uint64 // the receiver's id for the connection
	Token uint64 // the connection's secret

	Serial uint64 // of this transmission; 0 if it only acknowledges
	Offset uint64 // of the payload in the stream

	Acked uint64 // all before this offset has arrived
	Seen  uint64 // the highest serial that Acked and Spans account for, or 0
	Spans []Span // what has arrived beyond Acked, in order
}

// A Kind says what a datagram asks of its receiver.
type Kind uint8

const (
	// Plain may wait for its acknowledgement, in case a reply can carry it.
	Plain Kind = 0xD1 + iota
	// Urgent is acknowledged at once.
	Urgent
	// Reset says that the connection with this token is no more.
	Reset
)

// A Span is the bytes of a stream from Start up to End.
type Span struct{ Start, End uint64 }

const (
	// HeaderSize is the length of a header with no spans.
	HeaderSize = 50
	// MaxHeaderSize is the length of one with the most.
	MaxHeaderSize = HeaderSize + maxSpans*spanSize

	spanSize  = 8
	maxSpans  = 64
	maxOffset = 1 << 62 // so that no sum overflows
)

// Append encodes h.
func (h *Header) Append(b []byte) []byte {
	b = append(b, byte(h.Kind), byte(len(h.Spans)))
	for _, word := range [...]uint64{h.To, h.Token, h.Serial, h.Offset, h.Acked, h.Seen} {
		b = binary.LittleEndian.AppendUint64(b, word)
	}
	for _, s := range h.Spans {
		b = binary.LittleEndian.AppendUint32(b, uint32(s.Start-h.Acked))
		b = binary.LittleEndian.AppendUint32(b, uint32(s.End-h.Acked))
	}
	return b
}

// Decode fills h, reusing its Spans, and returns the payload. It reports false for a malformed datagram.
func (h *Header) Decode(b []byte) (payload []byte, ok bool) {
	if len(b) < HeaderSize || Kind(b[0]) < Plain || Kind(b[0]) > Reset {
		return nil, false
	}
	word := func(i int) uint64 { return binary.LittleEndian.Uint64(b[2+8*i:]) }
	*h = Header{Kind(b[0]), word(0), word(1), word(2), word(3), word(4), word(5), h.Spans[:0]}
	count, rest := int(b[1]), b[HeaderSize:]
	if count > maxSpans || len(rest) < count*spanSize || max(h.Offset, h.Acked) > maxOffset {
		return nil, false
	}
	for last := h.Acked; len(h.Spans) < count; rest = rest[spanSize:] {
		s := Span{h.Acked + uint64(binary.LittleEndian.Uint32(rest)), h.Acked + uint64(binary.LittleEndian.Uint32(rest[4:]))}
		if s.Start <= last || s.End <= s.Start {
			return nil, false
		}
		h.Spans, last = append(h.Spans, s), s.End
	}
	return rest, true
}

// Token returns the token of a datagram of which only the start may be left.
func Token(quote []byte) (uint64, bool) {
	if len(quote) < 18 {
		return 0, false
	}
	return binary.LittleEndian.Uint64(quote[10:]), true
}
