package mpiio

import (
	"cmp"
	"encoding/binary"
	"io"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// Position returns this rank's file pointer.
func (f *File) Position() int { return int(f.individual.Load()) }

// SharedPosition returns the shared file pointer.
func (f *File) SharedPosition() (int, error) { return f.advanceShared(0) }

// SeekIndividual moves this rank's file pointer. whence is one of package io's.
func (f *File) SeekIndividual(offset, whence int) error {
	to, err := f.target(f.Position(), offset, whence)
	if err == nil {
		f.individual.Store(int64(to))
	}
	return err
}

// SeekShared is collective.
func (f *File) SeekShared(offset, whence int, refusal error) error {
	defer f.beginCollective()()
	mine := report{call: seeking, same: int(coll.Hash(uint64(offset), uint64(whence)))}
	_, err := f.onRoot(mine, refusal, func([]report) (int, error) {
		to, err := f.target(int(f.shared.Load()), offset, whence)
		if err == nil {
			f.shared.Store(int64(to))
		}
		return 0, err
	})
	return err
}

// target returns where a seek leads.
func (f *File) target(current, offset, whence int) (int, error) {
	v := f.view.Load()
	switch whence {
	case io.SeekCurrent:
		offset += current
	case io.SeekEnd:
		size, err := f.Size()
		if err != nil {
			return 0, err
		}
		offset += v.end(size)
	}
	_, err := v.place(offset, 0)
	return offset, err
}

// advanceID is that of the active message by which a rank advances the shared pointer. It holds
// the number of etypes, and the answer holds the pointer as it was. Each takes 8 bytes.
const advanceID = 1

// advanceShared returns the shared pointer as it was. Rank 0 answers whatever its program is doing.
func (f *File) advanceShared(etypes int) (int, error) {
	if f.comm.Rank() == 0 {
		return int(f.shared.Add(int64(etypes))) - etypes, nil
	}
	root, err := f.comm.Endpoint(0)
	if err != nil {
		return 0, f.explain(0, err)
	}
	f.asking.Lock()
	defer f.asking.Unlock()
	var word [8]byte
	receive := f.receive(0, pointerTag, word[:])
	question := binary.LittleEndian.AppendUint64(nil, uint64(etypes))
	err = f.abandon(f.explain(0, f.comm.Channel().SendActive(forever, root, int32(f.comm.Rank()), advanceID, question)))
	_, receiveErr := receive()
	return int(binary.LittleEndian.Uint64(word[:])), cmp.Or(err, receiveErr)
}

func (f *File) serveAdvance(m engine.ActiveMessage) {
	if len(m.Payload) != 8 {
		m.From.Abort(wire.Violation("a request for a shared file pointer, of %d bytes", len(m.Payload)))
		return
	}
	old, _ := f.advanceShared(int(binary.LittleEndian.Uint64(m.Payload)))
	answer := binary.LittleEndian.AppendUint64(nil, uint64(old))
	// This must not wait for a rank that has stopped. Test sends what a transport holds back.
	_, _, err := f.comm.Channel().Isend(m.From, f.comm.Envelope(pointerTag, elem.Byte, len(answer)), answer).Test()
	core.MarkReturned(err)
}

// advanceInOrder is advanceShared by all ranks, in the order of their numbers.
func (f *File) advanceInOrder(etypes int, refusal error) (offset int, err error) {
	turn := f.collectives.join()
	turn.wait()
	defer turn.end()
	all, err := f.meet(report{call: ordering, value: etypes}, refusal)
	if err != nil {
		return 0, err
	}
	total := 0
	for rank, r := range all {
		if rank == f.comm.Rank() {
			offset = total
		}
		total += r.value
	}
	mine := report{call: ordering}
	if f.comm.Rank() == 0 {
		mine.value, _ = f.advanceShared(total)
	}
	if all, err = f.meet(mine, nil); err != nil {
		return 0, err
	}
	return all[0].value + offset, nil
}
