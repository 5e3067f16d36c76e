package object

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/internal/core/buffered"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Message is one that a matched probe has taken. It retains its communicator.
type Message struct {
	Handle abi.Handle
	Comm   *Comm
	engine.Matched
}

// Messages holds the messages. MPICH has them share its requests' class of error.
var Messages = newTable[Message](&abi.MessageKind, abi.ErrRequest)

// Attached is a buffer for buffered sends, with the address and size that detaching gives back.
type Attached struct {
	Address abi.Address
	Size    int
	buffered.Buffer
}
