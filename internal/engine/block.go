package engine

import (
	"context"

	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/race"
)

// A block is a buffer that need not be contiguous. It travels by the same protocols as any other, and the peer
// cannot tell. These calls copy a region's layout, and keep only its memory. unpack.go has the receiver's side.

// A blockState is what an operation needs for a block. It stays with the operation in the pool.
type blockState struct {
	layout datatype.Layout
	cursor datatype.Cursor // until an outbound takes it over, or the receive has no more use for it
	// allOrNothing says that a receive may write the block only once nothing can fail: neither its message, nor send.
	// Until then the message goes to staged, for the caller to unpack.
	allOrNothing bool
	send         *operation // or nil
	staged       *[]byte
	// stagedFor is the block while the message is staged. [Worker.Free] empties it.
	stagedFor datatype.Cursor
}

// setBlock makes a region the operation's buffer.
func (op *operation) setBlock(region *datatype.Region) {
	if op.block == nil {
		op.block = new(blockState)
	}
	op.kind, op.block.cursor = ofBlock, region.CursorWith(&op.block.layout)
}

// takeBlock ends the operation's use of its block, so that the pool does not keep the user's memory.
func (op *operation) takeBlock() datatype.Cursor {
	cursor := op.block.cursor
	op.kind, op.block.cursor = copying, datatype.Cursor{}
	return cursor
}

// length is that of the operation's buffer or block, in bytes.
func (op *operation) length() int {
	if op.kind == ofBlock {
		return op.block.cursor.Len()
	}
	return len(op.buffer)
}

// longestPackedAhead bounds a block that is packed first and then sent at once, which costs less than an outbound.
const longestPackedAhead = 4 << 10

// sendBlockAtOnce is [Channel.sendAtOnce] for a block.
func (ch *Channel) sendBlockAtOnce(to *Endpoint, envelope Envelope, payload *datatype.Region) *lane.Lane {
	bytes, contiguous := payload.Bytes()
	if !contiguous {
		cursor, p := payload.Cursor(), &ch.worker.pools
		if cursor.Len() > longestPackedAhead {
			return nil
		}
		if p.packedAhead == nil {
			p.packedAhead = new([longestPackedAhead]byte)
		}
		bytes = p.packedAhead[:cursor.Pack(p.packedAhead[:])]
	}
	return ch.sendAtOnce(to, wire.TaggedID, envelope, bytes)
}

func (ch *Channel) newBlockSend(to *Endpoint, envelope Envelope, payload *datatype.Region) *operation {
	bytes, contiguous := payload.Bytes()
	op := ch.newOperation(Sending, to, envelope, bytes)
	if !contiguous {
		op.setBlock(payload)
	}
	return op
}

// SendBlock is [Channel.Send] of a block, which is packed as it leaves.
func (ch *Channel) SendBlock(ctx context.Context, to *Endpoint, envelope Envelope, payload *datatype.Region) error {
	if err := ctx.Err(); err != nil {
		return neverSent(to, envelope, nil, err)
	}
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	if l := ch.sendBlockAtOnce(to, envelope, payload); l != nil {
		l.FlushBatch()
		return nil
	}
	op := ch.newBlockSend(to, envelope, payload)
	return op.awaitSendUnlocking(ctx, op.startBlockingSendUnlocking(ctx, sendMode{id: wire.TaggedID}))
}

// SsendBlock is [Channel.Ssend] of a block.
func (ch *Channel) SsendBlock(ctx context.Context, to *Endpoint, envelope Envelope, payload *datatype.Region) error {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	op := ch.newBlockSend(to, envelope, payload)
	return op.awaitSendUnlocking(ctx, op.startBlockingSendUnlocking(ctx, sendMode{id: wire.TaggedID, synchronous: true}))
}

// IssendBlock is SsendBlock that does not block. The race detector does not watch its memory.
func (ch *Channel) IssendBlock(to *Endpoint, envelope Envelope, payload *datatype.Region) *Request {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	op := ch.newBlockSend(to, envelope, payload)
	return op.startIsend(sendMode{id: wire.TaggedID, synchronous: true}, op.nameRequest("Issend", race.Claim{}))
}

// IsendBlock is SendBlock that does not block.
func (ch *Channel) IsendBlock(to *Endpoint, envelope Envelope, payload *datatype.Region) *Request {
	w := ch.worker
	var claim race.Claim
	if race.Enabled && ch.config.Class == Metered {
		for _, run := range payload.Runs() {
			claim.Read(run)
		}
		claim.Begin(ch.claims, w.claims)
	}
	w.driver.Lock()
	defer w.driver.Unlock()
	if l := ch.sendBlockAtOnce(to, envelope, payload); l != nil {
		return w.requestSentAtOnce(l, claim)
	}
	op := ch.newBlockSend(to, envelope, payload)
	return op.startIsend(sendMode{id: wire.TaggedID}, op.nameRequest("IsendBlock", claim))
}

// RecvBlock is [Channel.Recv] into a block, which is unpacked as it arrives. Unless the channel is lenient, the message must fill the
// block exactly, or else nothing is written: a shorter one gives [ErrShort]. A failure in mid-message leaves the block partly written.
func (ch *Channel) RecvBlock(ctx context.Context, from *Endpoint, want Envelope, into *datatype.Region) (Status, error) {
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	op := ch.newOperation(Receiving, from, want, nil)
	op.setBlock(into)
	op.runUnlocking(ctx)
	return op.result()
}

// IrecvBlock is RecvBlock that does not block.
func (ch *Channel) IrecvBlock(from *Endpoint, want Envelope, into *datatype.Region) *Request {
	w := ch.worker
	var claim race.Claim
	var claimed []byte
	if race.Enabled && ch.config.Class == Metered {
		claimed = claim.WriteRuns(into.Runs())
		claim.Begin(ch.claims, w.claims)
	}
	w.driver.Lock()
	defer w.driver.Unlock()
	op := ch.newOperation(Receiving, from, want, nil)
	if op.setBlock(into); claimed != nil {
		op.block.cursor = datatype.Contiguous(claimed)
	}
	r := op.nameRequest("IrecvBlock", claim)
	if op.length() > lane.MinEager { // its sender will wait for an answer
		w.driver.ExpectWork()
	}
	op.start()
	return r
}

// SendrecvBlock is [Channel.Sendrecv] between blocks, which may overlap. If to is nil, nothing is sent.
// After any error, into is as it was. A lenient channel spares the copy that this takes, unless the two are the same block.
func (ch *Channel) SendrecvBlock(ctx context.Context, to *Endpoint, envelope Envelope, payload *datatype.Region,
	from *Endpoint, want Envelope, into *datatype.Region,
) (status Status, sendErr, recvErr error) {
	if err := ctx.Err(); err != nil && to != nil {
		return Status{}, neverSent(to, envelope, nil, err), nil
	}
	ch.worker.driver.Lock()
	defer ch.worker.driver.Unlock()
	var send *operation
	var out *outbound
	if to != nil {
		if l := ch.sendBlockAtOnce(to, envelope, payload); l != nil {
			l.FlushBatch()
		} else {
			send = ch.newBlockSend(to, envelope, payload)
			if out = send.startBlockingSendUnlocking(ctx, sendMode{id: wire.TaggedID}); out == nil {
				return Status{}, send.awaitSendUnlocking(ctx, nil), nil
			}
		}
	}
	receive := ch.newOperation(Receiving, from, want, nil)
	receive.setBlock(into)
	b := receive.block
	if !ch.config.Lenient || to != nil && elem.Same(payload.Memory, into.Memory) {
		b.allOrNothing, b.send = true, send
	}
	receive.runUnlocking(ctx)
	b.allOrNothing, b.send = false, nil
	if send != nil {
		sendErr = send.awaitSendUnlocking(ctx, out)
	}
	if b.staged != nil {
		if sendErr == nil && receive.err == nil {
			receive.unpackStagedUnlocking(into.Cursor())
		}
		receive.unstage()
	}
	status, recvErr = receive.result()
	return status, sendErr, recvErr
}
