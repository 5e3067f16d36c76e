package mpiio

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/fileio"
	"github.com/gorun-mpi/gorun/internal/elem"
)

// A call is a kind of collective call.
type call int

const (
	opening call = 1 + iota
	closing
	syncing
	resizing
	preallocating
	settingAtomicity
	settingView
	seeking
	ordering
	reading
	writing
)

// calls says what a rank does in each call, and what the ranks must agree on.
var calls = [...]struct{ does, same string }{
	opening:          {"opens it", "access modes"},
	closing:          {does: "closes it"},
	syncing:          {does: "syncs it"},
	resizing:         {"sets its size", "sizes"},
	preallocating:    {"preallocates it", "sizes"},
	settingAtomicity: {"sets its atomicity", "flags"},
	settingView:      {"sets its view", "data representations"},
	seeking:          {"moves its shared pointer", "offsets or origins"},
	ordering:         {does: "makes an ordered access"},
	reading:          {does: "reads it"},
	writing:          {does: "writes it"},
}

// A report is what a rank tells all others when they meet.
type report struct {
	call call
	// same stands for the arguments that must not differ.
	same int
	// errorSize is that of the rank's encoded error, if it has one.
	errorSize int

	// What the rest means is up to the call.
	value, host int
	footprint
}

// meet returns all ranks' reports. If any rank has an error, all fail: each with its own, or else with the lowest rank's.
func (f *File) meet(mine report, own error) ([]report, error) {
	said := fileio.EncodeError(own)
	mine.errorSize = len(said)
	all, send := make([]report, f.comm.Size()), elem.Bytes([]report{mine})
	if err := f.run(coll.Allgather, coll.None, len(send), send, elem.Bytes(all)); err != nil {
		return nil, err
	}
	if rank := slices.IndexFunc(all, func(r report) bool { return r.call != all[0].call }); rank >= 0 {
		return nil, f.abandon(fail(core.Mismatch, "the ranks are in different collective calls on the file: rank 0 %s, but rank %d %s",
			calls[all[0].call].does, rank, calls[all[rank].call].does))
	}
	if rank := slices.IndexFunc(all, func(r report) bool { return r.same != all[0].same }); rank >= 0 {
		return nil, fail(core.Mismatch, "ranks 0 and %d have passed different %s", rank, calls[mine.call].same)
	}
	failed := slices.IndexFunc(all, func(r report) bool { return r.errorSize > 0 })
	if failed < 0 {
		return all, nil
	}
	if failed != f.comm.Rank() {
		said = make([]byte, all[failed].errorSize)
	}
	if err := cmp.Or(own, f.run(coll.Bcast, failed, len(said), nil, said)); err != nil {
		return nil, err
	}
	e := fileio.DecodeError(said)
	e.Cause = fmt.Sprintf("on rank %d: %s", failed, e.Cause)
	return nil, e
}

// onRoot has rank 0 act once all ranks are in a call, and gives them its result.
func (f *File) onRoot(mine report, refusal error, act func(all []report) (int, error)) (int, error) {
	all, err := f.meet(mine, refusal)
	if err != nil {
		return 0, err
	}
	if f.comm.Rank() == 0 {
		mine.value, err = act(all)
	}
	if all, err = f.meet(mine, err); err != nil {
		return 0, err
	}
	return all[0].value, nil
}

// run goes to the team directly, since a profile is to show only the program's call.
func (f *File) run(kind coll.Kind, root, count int, send, recv []byte) error {
	signature := coll.Signature{Kind: kind, Root: root, Type: elem.Byte, Count: count}
	return f.abandon(f.comm.Team().Run(forever, &coll.Call{Signature: signature, Unit: 1, Send: send, Recv: recv}))
}

// abandon ends the calls of the ranks that may be waiting for this one, unless err is nil. It returns err.
func (f *File) abandon(err error) error {
	if err != nil && !f.comm.Revoked() {
		f.comm.RevokeBecause(fmt.Sprintf("rank %d has given the file up: %s", f.comm.Rank(), fileio.Cause(err)))
	}
	return err
}

// exchange sends to one rank and receives from another, and returns what came. Either may be core.ProcNull.
func (f *File) exchange(to int, out []byte, from int, in []byte) ([]byte, error) {
	receive := f.receive(from, dataTag, in)
	err := f.abandon(f.send(to, out))
	got, receiveErr := receive()
	return got, cmp.Or(err, f.abandon(receiveErr))
}

// The tags of a file's messages.
const (
	dataTag = iota
	pointerTag
)

func (f *File) send(to int, out []byte) error {
	if to == core.ProcNull {
		return nil
	}
	ep, err := f.comm.Endpoint(to)
	if err == nil {
		if t := f.comm.Tracer(); t != nil {
			t.Traffic(f.comm.WorldRank(f.comm.Rank()), f.comm.WorldRank(to), len(out))
		}
		err = f.comm.Channel().Send(forever, ep, f.comm.Envelope(dataTag, elem.Byte, len(out)), out)
	}
	return f.explain(to, err)
}

// receive posts a receive, which must be waited for.
func (f *File) receive(from, tag int, in []byte) (wait func() ([]byte, error)) {
	if from == core.ProcNull {
		return func() ([]byte, error) { return nil, nil }
	}
	ep, err := f.comm.Endpoint(from)
	if err != nil {
		return func() ([]byte, error) { return nil, f.explain(from, err) }
	}
	request := f.comm.Channel().Irecv(ep, core.Wanted(from, tag, elem.Byte, len(in)), in)
	return func() ([]byte, error) {
		status, err := request.Wait(forever)
		if core.MarkReturned(err); err != nil {
			return nil, err
		}
		return in[:status.Count], nil
	}
}

func (f *File) explain(peer int, err error) error {
	if err == nil {
		return nil
	}
	return f.comm.Explain("an access to a file", peer, err)
}
