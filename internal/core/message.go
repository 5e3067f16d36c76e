package core

import (
	"fmt"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
)

// A Buffer is Count elements, each of Unit bytes.
type Buffer struct {
	Bytes       []byte
	Type        elem.Type
	Count, Unit int
}

// A Target is the other end of a point-to-point call, with the call's name for its errors.
type Target struct {
	Call      string
	Receiving bool
	Rank, Tag int
}

// To returns the Target of a send.
func To(call string, dest, tag int) *Target { return &Target{call, false, dest, tag} }

// From returns the Target of a receive or a probe.
func From(call string, source, tag int) *Target { return &Target{call, true, source, tag} }

func (t *Target) String() string {
	preposition, rank, tag := "to", fmt.Sprint(t.Rank), fmt.Sprint("tag ", t.Tag)
	if t.Receiving {
		preposition = "from"
		if t.Rank == AnySource {
			rank = "any source"
		}
		if t.Tag == AnyTag {
			tag = "any tag"
		}
	}
	return fmt.Sprintf("%s %s %s, %s", t.Call, preposition, rank, tag)
}

// ExplainAt is [Comm.Explain] for a point-to-point call. It takes a nil error too.
func (c *Comm) ExplainAt(t *Target, err error) error {
	if err == nil {
		return nil
	}
	return c.Explain(t.String(), t.Rank, err)
}

// Envelope returns what a message from this rank is matched by.
func (c *Comm) Envelope(tag int, kind elem.Type, count int) engine.Envelope {
	return engine.Envelope{Source: int32(c.rank), Tag: int32(tag), Type: uint64(kind), Count: count}
}

// Wanted returns what a receive matches. Bytes can receive any type.
func Wanted(source, tag int, kind elem.Type, count int) engine.Envelope {
	if kind == elem.Byte {
		kind = engine.AnyType
	}
	return engine.Envelope{Source: int32(source), Tag: int32(tag), Type: uint64(kind), Count: count}
}

func (t *Target) wanted(b Buffer) engine.Envelope { return Wanted(t.Rank, t.Tag, b.Type, b.Count) }

// route returns the endpoint for a rank. If there is none, as for ProcNull, the call never
// gets as far as the channel, so route gives any error that the channel would have.
func (c *Comm) route(rank int) (ep *engine.Endpoint, err error) {
	if ep = c.Connected(rank); ep == nil && c.Has(rank) {
		ep, err = c.Endpoint(rank)
	}
	switch {
	case ep != nil:
	case c.freed.Load() || c.rt.closed.Load():
		err = engine.ErrClosed
	case c.revoked.Load():
		err = engine.ErrRevoked
	}
	return ep, err
}
