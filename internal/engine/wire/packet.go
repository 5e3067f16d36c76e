package wire

import (
	"errors"
	"fmt"

	"github.com/gorun-mpi/gorun/internal/engine/match"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// The id of each message. The address carries their version.
const (
	TaggedID uct.MessageID = iota
	ActiveID
	ReadyToSendID
	ClearToSendID
	SegmentID
	RefuseID
	WithdrawID
	CreditID
	FlushID
	FlushedID
	HelloID
	PairingID
	DrainingID
	GoodbyeID
	WakeUpID
	StreamDataID
	StreamReadID
	StreamEndID
	ReadKeyID
	ReadDoneID
	ClearToWriteID
	WrittenID
	ArenaKeyID
	ReadyWithPayloadID

	// Unmetered is added to TaggedID and ActiveID when the message took no credit.
	Unmetered uct.MessageID = 1 << 7
)

// Kind is an id without [Unmetered].
func Kind(id uct.MessageID) uct.MessageID { return id &^ Unmetered }

// Limits on payloads, in bytes. They bound what a receiver allocates on its peer's word.
const (
	MaxControl = 64 << 10  // of the protocol's own messages
	MaxEager   = 256 << 10 // of a message that leaves without asking
	MaxActive  = 64 << 30
	// MaxMessage is far beyond any memory, and keeps sums of sizes from overflowing.
	MaxMessage = 1 << 48
)

// A Packet is an encoded message. A message that has no header, such as Goodbye, is written as a bare Packet.
type Packet struct {
	ID      uct.MessageID
	Header  uct.Header
	Payload []byte
}

// An Envelope describes a user's message, or the messages that a receive will take.
type Envelope struct {
	// Source and Tag are matched. In a message, neither is negative.
	Source, Tag int32
	// Type is opaque. In an active message it is the handler's id.
	Type uint64
	// Count is the length in the type's own units. In a receive it is the most that will fit.
	Count int
}

// Key returns what is matched.
func (e Envelope) Key() match.Key { return match.KeyOf(e.Source, e.Tag) }

// On returns the header of a message with this envelope, on the channel with this context.
func (e Envelope) On(context uint64) Message { return Message{context, e.Key(), e.Type, e.Count} }

// A Message is the header of a tagged or an active message.
type Message struct {
	Context uint64
	Key     match.Key
	Type    uint64
	Count   int
}

// Envelope undoes [Envelope.On].
func (m Message) Envelope() Envelope { return Envelope{m.Key.Source(), m.Key.Tag(), m.Type, m.Count} }

// Encode returns the header.
func (m Message) Encode() uct.Header {
	return uct.Header{A: m.Context, B: uint64(m.Key), C: m.Type, D: uint64(m.Count)}
}

// DecodeMessage undoes [Message.Encode].
func DecodeMessage(h uct.Header) Message { return Message{h.A, match.Key(h.B), h.C, int(h.D)} }

// ErrViolation is wrapped by what [Violation] makes.
var ErrViolation = errors.New("the peer broke the protocol")

// Violation makes the error for a peer that has sent what it must not.
func Violation(format string, values ...any) error {
	return fmt.Errorf("%w: %w: %s", uct.ErrReset, ErrViolation, fmt.Sprintf(format, values...))
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

// size keeps a peer's number from turning negative.
func size(word uint64) int { return int(min(word, MaxMessage)) }
