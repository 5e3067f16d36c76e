package mpiio

import (
	"cmp"

	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/datatype"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A Positioning says where an access begins.
type Positioning uint8

// The positionings. A collective access at the shared pointer is an ordered one.
const (
	Explicit Positioning = iota
	Individual
	Shared
)

// An Access is a read or a write.
type Access struct {
	Write, Collective bool
	Positioning       Positioning
	Offset            int // if that is Explicit

	// Memory is the span of Count items of Type.
	Memory []byte
	Type   *typemap.Type
	Count  int
	// Refusal is what is wrong with this rank's arguments. If it is set, the buffer need not be.
	Refusal error
}

// Do carries out an access, and returns how many of the buffer's packed bytes it has moved.
// Only the end of the file makes those fewer than all. This rank's pointer then stops there too.
func (f *File) Do(a Access) (int, error) {
	t := f.newTransfer(a)
	defer f.trace(t.size)()
	t.place()
	if t.Collective {
		turn := f.collectives.join()
		turn.wait()
		defer turn.end()
	}
	err := t.run()
	if t.Positioning == Individual && t.Refusal == nil && t.moved < t.size {
		unit := t.view.Unit
		f.individual.CompareAndSwap(int64(t.Offset+t.size/unit), int64(t.Offset+ceilDiv(t.moved, unit)))
	}
	return t.packed, err
}

// A Pending is an access that goes on by itself.
type Pending struct {
	// Request is done when the access is, and never fails.
	Request *engine.Request
	packed  int
	err     error
}

// Result waits, and returns what [File.Do] would have.
func (p *Pending) Result() (int, error) {
	_, err := p.Request.Wait(forever)
	return p.packed, cmp.Or(err, p.err)
}

// Start begins an access, and moves its file pointer by all that it asks for. Only an ordered one waits for other ranks' calls.
func (f *File) Start(a Access) (*Pending, error) {
	t := f.newTransfer(a)
	defer f.trace(t.size)()
	t.place()
	q := &f.background
	if t.Collective {
		q = &f.collectives
	}
	p, turn := &Pending{Request: f.comm.Channel().NewRequest(race.Claim{})}, q.join()
	go func() {
		turn.wait()
		defer turn.end()
		p.err = t.run()
		p.packed = t.packed
		p.Request.Complete(engine.Status{}, nil)
	}()
	if t.Refusal != nil {
		return nil, t.Refusal
	}
	return p, nil
}

// A transfer is an access under way.
type transfer struct {
	Access
	file   *File
	view   *View
	atomic bool
	region datatype.Region
	// position and size are those of the whole access in the view.
	position, size int
	// moved counts the bytes that are done as they are in the file, and packed as they are in memory.
	moved, packed int
	// ended says that a read has met the end of the file.
	ended bool
	conversion
}

func (f *File) newTransfer(a Access) *transfer {
	t := &transfer{Access: a, file: f, view: f.view.Load(), atomic: f.Atomic()}
	if a.Refusal != nil || len(a.Memory) == 0 {
		return t
	}
	size := a.Count * a.Type.Size()
	if t.view.External {
		size = a.Count * a.Type.ExternalSize()
	}
	switch {
	case size%t.view.Unit != 0:
		t.Refusal = fail(core.Other, "the data takes %d bytes in the file, which is no whole number of etypes of %d", size, t.view.Unit)
	case t.view.Filetype.Size() > 0:
		t.size = size
		a.Type.SetRegion(&t.region, a.Memory, a.Count)
	case a.Write:
		t.Refusal = fail(core.Other, "the view's filetype is empty, so it has no room for %d bytes", size)
	}
	return t
}

// place finds where the access begins, and moves its file pointer.
func (t *transfer) place() {
	f, etypes := t.file, t.size/t.view.Unit
	switch {
	case t.Positioning == Shared && t.Collective:
		t.Offset, t.Refusal = f.advanceInOrder(etypes, t.Refusal)
		t.Collective = t.Refusal == nil // otherwise all ranks have failed
	case t.Refusal != nil:
	case t.Positioning == Shared:
		t.Offset, t.Refusal = f.advanceShared(etypes)
	case t.Positioning == Individual:
		t.Offset = int(f.individual.Add(int64(etypes))) - etypes
	}
	if t.Refusal == nil {
		t.position, t.Refusal = t.view.place(t.Offset, t.size)
	}
	if t.Refusal != nil {
		t.size = 0
	}
}

func (t *transfer) run() error {
	switch {
	case !t.Collective:
		return cmp.Or(t.Refusal, t.runAlone())
	case t.atomic: // two phases would mix the accesses that overlap
		_, err := t.file.meet(report{call: t.call()}, t.Refusal)
		if err == nil {
			_, err = t.file.meet(report{call: t.call()}, t.runAlone())
		}
		return err
	default:
		return t.runTogether()
	}
}

func (t *transfer) call() call {
	if t.Write {
		return writing
	}
	return reading
}

func (t *transfer) runAlone() (err error) {
	if t.atomic && t.size > 0 {
		p, _ := t.view.survey(t.position, t.size)
		unlock, lockErr := t.file.system.lock(t.Write, p.low, p.high)
		if lockErr != nil {
			return lockErr
		}
		defer func() { err = cmp.Or(err, unlock()) }()
	}
	for err == nil && t.left() > 0 {
		s := t.next()
		var n int
		n, err = s.moveAlone()
		t.finish(s, n)
	}
	return err
}

// runTogether goes on until no rank has a stretch left. Each meeting also tells how the last one went.
func (t *transfer) runTogether() error {
	own := t.Refusal
	for {
		s := t.next()
		mine := report{call: t.call(), value: s.data.Len()}
		p, ascending := t.view.survey(s.position, s.data.Len())
		if ascending { // otherwise this rank moves its own, and still serves the others
			mine.footprint = p
		}
		all, err := t.file.meet(mine, own)
		if err != nil || !anyData(all) {
			return err
		}
		n, together := 0, interleaveFinely(all)
		if together {
			if n, err = s.moveInTwoPhases(mine, all); err != nil {
				return err
			}
		}
		if !together || !ascending {
			n, own = s.moveAlone()
		}
		t.finish(s, n)
	}
}

func anyData(all []report) bool {
	for _, r := range all {
		if r.value > 0 {
			return true
		}
	}
	return false
}

func (t *transfer) left() int {
	if t.ended {
		return 0
	}
	return t.size - t.moved
}

// A stretch is some bytes of a view, with the memory that holds them as the file does.
type stretch struct {
	file     *File
	view     *View
	write    bool
	position int
	data     datatype.Cursor
}

// next returns all that is left, or as much of it as is converted at a time.
func (t *transfer) next() *stretch {
	s := &stretch{file: t.file, view: t.view, write: t.Write, position: t.position + t.moved}
	switch {
	case t.left() == 0:
	case t.view.External:
		s.data = datatype.Contiguous(t.nextExternal())
	default:
		s.data = t.rest()
	}
	return s
}

// rest returns the part of the buffer that is not done.
func (t *transfer) rest() datatype.Cursor {
	c := t.region.Cursor()
	c.Advance(t.packed)
	return c
}

// finish notes that the first n bytes of a stretch were moved.
func (t *transfer) finish(s *stretch, n int) {
	if t.view.External && n > 0 {
		t.packed += t.finishExternal(n)
	} else {
		t.packed += n
	}
	t.moved, t.ended = t.moved+n, t.ended || n < s.data.Len()
}
