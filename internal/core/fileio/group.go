package fileio

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"syscall"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A Group is the ranks that are in one call, with a communicator of their own.
//
// It can fail in two ways. A rank's own error, such as a full disk, is shared by [Group.Check], and the ranks stop together.
// A death, a cancellation or a revocation stops them wherever they are. Either way they end with a vote.
type Group struct {
	ctx          context.Context
	parent, comm *core.Comm
	call         string // for errors
	// shared is the error that a Check has given to all.
	shared *core.Error
	voted  bool
}

// Run makes a group of c's ranks for a call of some kind on a path, which moves so many bytes on this rank. The
// body's error must be one that the group has returned. All ranks that survive get an error, or none does.
func Run(ctx context.Context, c *core.Comm, kind coll.Kind, path string, bytes int, body func(*Group) error) (err error) {
	if t := c.Tracer(); t != nil {
		inner, span := t.Compound(ctx)
		defer span.End()
		span.Moved(bytes)
		ctx = inner
	}
	g := &Group{ctx: ctx, parent: c, call: fmt.Sprintf("%v %q", kind, path)}
	if g.comm, err = c.Dup(ctx, coll.Signature{Kind: kind}); err != nil {
		return err
	}
	defer g.comm.Free()
	g.comm.Attach(dependent{g}, c)
	defer g.comm.Detach(dependent{g}, c)
	if c.Revoked() { // perhaps before the group was listed
		dependent{g}.Revoke()
	}
	if err = body(g); err == nil && !g.voted {
		err = g.commit(nil)
	}
	if !g.voted {
		g.voteAgainst(err)
	}
	return g.explain(err)
}

// A dependent ends a group's calls when the user's communicator is revoked.
type dependent struct{ *Group }

func (d dependent) Revoke() { d.comm.RevokeWith(d.parent) }

func (dependent) Close() {}
func (dependent) Watch() {}

func (g *Group) uncancelled() context.Context { return context.WithoutCancel(g.ctx) }

// commit is a Check and then the vote, which is the point of no return. That cannot be cancelled, or this rank
// might not learn the outcome. But it is short, since all ranks have come as far as the Check.
func (g *Group) commit(own error) error {
	if err := g.Check(own); err != nil {
		return err
	}
	g.voted = true
	ok, err := g.comm.Agree(g.uncancelled(), true)
	if err == nil && !ok {
		return g.comm.Fail(core.Revoked, g.call, "the communicator was revoked, or another rank has cancelled the call")
	}
	return err
}

// voteAgainst also waits until the others have their error, which a revocation might otherwise replace.
func (g *Group) voteAgainst(err error) {
	if g.shared == nil {
		g.abandon(err)
	}
	_, _ = g.comm.Agree(g.ctx, false)
	if g.ctx.Err() != nil {
		g.parent.Team().Cancel(g.ctx.Err())
	} else if g.shared != nil && g.shared.Class == core.Mismatch {
		g.parent.RevokeBecause("ranks disagreed in " + g.call)
	}
}

// abandon ends the calls of the ranks that may be waiting for this one. As any collective does, a cancelled one revokes.
func (g *Group) abandon(err error) {
	if g.ctx.Err() != nil {
		g.parent.Team().Cancel(g.ctx.Err())
	}
	if !g.comm.Revoked() {
		g.comm.RevokeBecause(fmt.Sprintf("rank %d has given up: %v", g.comm.Rank(), err))
	}
}

// explain words an error of the group's communicator as one of the user's call.
func (g *Group) explain(err error) error {
	if err == nil {
		return nil
	}
	e, ok := errors.AsType[*core.Error](err)
	switch dead := g.parent.Failed(); {
	case g.shared != nil:
		e = g.shared
	case !ok:
		return g.parent.Explain(g.call, core.Undefined, err)
	case e.Class == core.Revoked && len(dead) > 0 && !g.parent.Revoked(): // by the rank that met the death
		e = &core.Error{Class: core.RankFailed, Cause: fmt.Sprintf("rank %d has died", dead[0])}
	}
	if e.Class != core.Other {
		return g.parent.Fail(e.Class, g.call, e.Cause)
	}
	return g.parent.Explain(g.call, core.Undefined, causeError{e})
}

// A causeError is an error without its call.
type causeError struct{ of *core.Error }

func (e causeError) Error() string { return e.of.Cause }
func (e causeError) Unwrap() error { return e.of.Err }

// anyRank reports whether any rank that survives passes true. It works whatever has failed.
func (g *Group) anyRank(yes bool) (bool, error) {
	none, err := g.comm.Agree(g.uncancelled(), !yes)
	return err == nil && !none, err
}

// Refuse makes an error of some class, for Check.
func (*Group) Refuse(class core.Class, format string, values ...any) error {
	return &core.Error{Class: class, Cause: fmt.Sprintf(format, values...)}
}

var minimum = elem.OpOf(func(dst, a, b []int) { dst[0] = min(a[0], b[0]) })

// Check takes this rank's own error, or nil, and gives all ranks that of the lowest rank that has one.
func (g *Group) Check(own error) error {
	failed := []int{g.comm.Size()}
	if own != nil {
		failed[0] = g.comm.Rank()
	}
	call := coll.Call{Signature: coll.Signature{Kind: coll.Allreduce, Root: coll.None, Type: elem.Of[int](), Count: 1}, Op: minimum}
	call.Unit, call.Send, call.Recv = elem.Size[int](), elem.Bytes(failed), elem.Bytes(failed)
	if err := g.comm.Run(g.ctx, &call); err != nil || failed[0] == g.comm.Size() {
		return err
	}
	said, err := g.Broadcast(failed[0], EncodeError(own))
	if err != nil {
		return err
	}
	if g.shared = DecodeError(said); failed[0] != g.comm.Rank() {
		g.shared.Cause = fmt.Sprintf("on rank %d: %s", failed[0], g.shared.Cause)
	}
	return g.shared
}

// EncodeError makes an error ready to travel, as: | class 1 | errno 4 | cause |
func EncodeError(err error) []byte {
	if err == nil {
		return nil
	}
	errno, _ := errors.AsType[syscall.Errno](err)
	return append(binary.LittleEndian.AppendUint32([]byte{byte(core.ClassOf(err))}, uint32(errno)), Cause(err)...)
}

// Cause says what went wrong, without the path. The call names that, and a temporary one would only confuse.
func Cause(err error) string {
	if e, ok := errors.AsType[*core.Error](err); ok {
		return e.Cause
	}
	switch e := err.(type) { //nolint:errorlint // one that is wrapped has words around it
	case *fs.PathError:
		return fmt.Sprintf("%s: %v", e.Op, e.Err)
	case *os.LinkError:
		return fmt.Sprintf("%s: %v", e.Op, e.Err)
	default:
		return err.Error()
	}
}

// DecodeError undoes [EncodeError].
func DecodeError(said []byte) *core.Error {
	e := &core.Error{Class: core.Class(said[0]), Cause: string(said[5:])}
	if errno := binary.LittleEndian.Uint32(said[1:]); errno != 0 {
		e.Err = syscall.Errno(errno)
	}
	return e
}

// Broadcast returns the root's bytes.
func (g *Group) Broadcast(root int, bytes []byte) ([]byte, error) {
	length := []int{len(bytes)}
	if err := g.bcast(root, elem.Bytes(length)); err != nil {
		return nil, err
	}
	if g.comm.Rank() != root {
		bytes = make([]byte, length[0])
	}
	return bytes, g.bcast(root, bytes)
}

func (g *Group) bcast(root int, buf []byte) error {
	return g.comm.Run(g.ctx, &coll.Call{Signature: coll.Signature{Kind: coll.Bcast, Root: root, Type: elem.Byte, Count: len(buf)}, Unit: 1, Recv: buf})
}

func (g *Group) allgather(mine, all []byte) error {
	signature := coll.Signature{Kind: coll.Allgather, Root: coll.None, Type: elem.Byte, Count: len(mine)}
	return g.comm.Run(g.ctx, &coll.Call{Signature: signature, Unit: 1, Send: mine, Recv: all})
}

// Rank returns this rank's number.
func (g *Group) Rank() int { return g.comm.Rank() }
