package mpiio

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/core"
	"github.com/gorun-mpi/gorun/internal/core/fileio"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// A Config says how to open a file.
type Config struct {
	Path string
	// Flag is one of os.O_RDONLY, O_WRONLY and O_RDWR, with any of O_CREATE and O_EXCL.
	Flag int
	Perm fs.FileMode
	// Append puts the file pointers at the end.
	Append, DeleteOnClose bool
	// OneHost promises that no other host uses the file while it is open.
	OneHost bool
	// NFS has the file treated as one on NFS, whatever its file system claims to be.
	NFS bool
	// Mode is the program's word for all this, which the ranks must agree on.
	Mode int
}

// A File is one that the ranks of a communicator have open. It is safe for concurrent use,
// but the ranks must make their collective calls in the same order.
type File struct {
	comm, parent *core.Comm
	config       Config
	system       systemFile

	view   atomic.Pointer[View]
	atomic atomic.Bool
	// individual is this rank's file pointer, and shared is on rank 0 that of all. They count etypes.
	individual, shared atomic.Int64
	// asking is held while this rank waits for the shared pointer.
	asking sync.Mutex
	// collectives orders the collective calls, and background the other accesses that do not block.
	collectives, background queue
}

// Open is collective.
func Open(c *core.Comm, config Config, refusal error) (*File, error) {
	comm, err := c.Dup(forever, coll.Signature{Kind: coll.Dup, Extra: uint64(opening)})
	if err != nil {
		return nil, err
	}
	config.Path = fileio.Absolute(config.Path) // the program may change its directory before it closes the file
	f := &File{comm: comm, parent: c, config: config}
	f.view.Store(&View{Unit: 1, Filetype: typemap.Of(typemap.Byte)})
	if comm.Attach(dependent{f}, c); c.Revoked() { // perhaps before the file was listed
		dependent{f}.Revoke()
	}
	if err := f.open(refusal); err != nil {
		_ = f.system.close()
		f.leave()
		return nil, err
	}
	if comm.Rank() == 0 && comm.Size() > 1 {
		comm.Channel().HandleBriefly(advanceID, f.serveAdvance)
	}
	return f, nil
}

// open lets rank 0 go first, so that only it creates the file.
func (f *File) open(refusal error) error {
	defer f.beginCollective()()
	end, err := f.onRoot(report{call: opening, same: f.config.Mode}, refusal, func([]report) (int, error) {
		if err := f.system.open(f.config); err != nil {
			return 0, err
		}
		return f.system.size()
	})
	if err != nil {
		return err
	}
	if f.config.Append {
		f.individual.Store(int64(end))
		f.shared.Store(int64(end))
	}
	if f.comm.Rank() > 0 {
		err = f.system.openExisting(f.config)
	}
	all, err := f.meet(report{call: opening, host: f.comm.Host(), value: f.system.inode}, err)
	if err != nil {
		return err
	}
	// Some file systems number a file differently on each host.
	firstOn := map[int]int{}
	for rank, r := range all {
		if first, found := firstOn[r.host]; !found {
			firstOn[r.host] = rank
		} else if all[first].value != r.value {
			return fail(core.Mismatch, "ranks %d and %d have named different files", first, rank)
		}
	}
	return nil
}

// A dependent ends a file's calls when the communicator that it was opened on is revoked.
type dependent struct{ file *File }

func (d dependent) Revoke() { d.file.comm.RevokeWith(d.file.parent) }
func (dependent) Close()    {}
func (dependent) Watch()    {}

func (f *File) leave() {
	f.comm.Detach(dependent{f}, f.parent)
	f.comm.Free()
}

// Comm returns the file's own communicator.
func (f *File) Comm() *core.Comm { return f.comm }

// Drain waits for the accesses that this rank has started.
func (f *File) Drain() {
	f.background.drain()
	f.collectives.drain()
}

// beginCollective begins a blocking collective call that is no access, after those that were started before it.
func (f *File) beginCollective() (end func()) {
	endSpan := f.trace(0)
	f.background.drain()
	turn := f.collectives.join()
	turn.wait()
	return func() {
		turn.end()
		endSpan()
	}
}

// trace makes a call show in profiles.
func (f *File) trace(bytes int) (end func()) {
	t := f.comm.Tracer()
	if t == nil {
		return func() {}
	}
	span := t.Begin()
	span.Moved(bytes)
	return span.End
}

// Close syncs the file first. It is collective, and frees f even if it fails.
func (f *File) Close() error {
	defer f.leave()
	defer f.beginCollective()()
	var own error
	if !f.config.DeleteOnClose {
		own = f.system.sync()
	}
	_, err := f.meet(report{call: closing}, cmp.Or(own, f.system.close()))
	if !f.config.DeleteOnClose {
		return err
	}
	if own = nil; f.comm.Rank() == 0 {
		if own = os.Remove(f.config.Path); errors.Is(own, fs.ErrNotExist) {
			own = nil
		}
	}
	_, last := f.meet(report{call: closing}, own)
	return cmp.Or(err, last)
}

// Sync takes all ranks' writes to storage, and lets each rank see the others'. It is collective.
func (f *File) Sync() error {
	defer f.beginCollective()()
	if _, err := f.meet(report{call: syncing}, f.system.sync()); err != nil {
		return err
	}
	return f.system.refresh()
}

// Size returns the number of the file's bytes.
func (f *File) Size() (int, error) { return f.system.size() }

// SetSize cuts the file short or extends it. It is collective.
func (f *File) SetSize(size int, refusal error) error {
	return f.resize(resizing, size, refusal, f.system.truncate)
}

// Preallocate reserves storage for the file's first bytes, and extends it if it has fewer. It is collective.
func (f *File) Preallocate(size int, refusal error) error {
	return f.resize(preallocating, size, refusal, f.system.preallocate)
}

func (f *File) resize(c call, size int, refusal error, act func(size int) error) error {
	defer f.beginCollective()()
	if _, err := f.onRoot(report{call: c, same: size}, refusal, func([]report) (int, error) { return 0, act(size) }); err != nil {
		return err
	}
	return f.system.refresh()
}

// Atomic reports whether each access happens as a whole, and is seen by all ranks at once.
func (f *File) Atomic() bool { return f.atomic.Load() }

// SetAtomic is collective. It fails if the file system has no locks.
func (f *File) SetAtomic(atomic bool) (err error) {
	defer f.beginCollective()()
	mine := report{call: settingAtomicity}
	if atomic {
		mine.same, err = 1, f.system.touchLock()
	}
	if _, err = f.meet(mine, err); err == nil {
		f.atomic.Store(atomic)
	}
	return err
}
