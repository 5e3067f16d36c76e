package mpi

import (
	"context"
	"math"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// These check the arguments of sends and receives.

func bufferOf[T any](buf []T, kind elem.Type) core.Buffer {
	return core.Buffer{Bytes: elem.Bytes(buf), Type: kind, Count: len(buf), Unit: elem.Size[T]()}
}

// accepts reports that the arguments of a point-to-point call are sound. If they are not, refuse says why.
func (c *Comm) accepts(ctx context.Context, t *core.Target, kind elem.Type) bool {
	return c.usable(ctx) && c.hasPeer(t) && hasTag(t) && kind.Valid()
}

func (c *Comm) hasPeer(t *core.Target) bool {
	return c.core().Has(t.Rank) || t.Rank == ProcNull || t.Receiving && t.Rank == AnySource
}

func isTag(tag int) bool { return uint(tag) <= math.MaxInt32 }

func isTagOrAny(tag int) bool { return isTag(tag) || tag == AnyTag }

func hasTag(t *core.Target) bool {
	return isTag(t.Tag) || t.Receiving && t.Tag == AnyTag
}

func refuse[T any](ctx context.Context, c *Comm, t *core.Target) error {
	switch {
	case !c.usable(ctx):
		return c.check(ctx, t.String())
	case !c.hasPeer(t):
		return c.core().NoSuchRank(t.String(), t.Rank)
	case !hasTag(t):
		return c.misuse(t.String(), "tags are 0 to %d", math.MaxInt32)
	default:
		return pointerTypeError[T](c, t.String())
	}
}
