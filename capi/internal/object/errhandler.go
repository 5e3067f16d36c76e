package object

import (
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
)

// An Errhandler is predefined, or else a function of the program's.
type Errhandler struct {
	Handle   abi.Handle
	Function abi.ErrorFunction
	// Kind is that of the objects that the function takes.
	Kind *abi.Kind
	// These are for MPICH's extended form.
	ByValue    bool
	Extra      abi.Address
	Destructor abi.Destructor

	references int // of handles and objects; handlers guards it
}

// Errhandlers holds the error handlers.
var Errhandlers = newTable[Errhandler](&abi.ErrhandlerKind, abi.ErrErrhandler)

// handlers guards each Handling, and the references to error handlers.
var handlers sync.Mutex

func init() {
	for _, h := range []abi.Handle{abi.ErrorsAreFatal, abi.ErrorsAbort, abi.ErrorsReturn, abi.ErrorsThrowExceptions} {
		Errhandlers.Define(h, &Errhandler{Handle: h})
	}
}

// Publish gives a new handler its handle, which is its first reference.
func (e *Errhandler) Publish() *Errhandler {
	e.references, e.Handle = 1, Errhandlers.Add(e)
	return e
}

// Release gives up a reference. e may be nil.
func (e *Errhandler) Release() {
	if e == nil || e.Function == 0 {
		return
	}
	handlers.Lock()
	e.references--
	last := e.references == 0
	handlers.Unlock()
	if last {
		Errhandlers.Remove(e.Handle)
		e.Destructor.Call(e.Extra)
	}
}

// Handling is embedded in each object that has an error handler. Its zero value has the default one.
type Handling struct{ handler *Errhandler }

func (h *Handling) handling() *Handling { return h }

// SetErrhandler replaces the handler. An object that is freed sets nil.
func (h *Handling) SetErrhandler(e *Errhandler) {
	handlers.Lock()
	old := h.handler
	if h.handler = e; e != nil {
		e.references++
	}
	handlers.Unlock()
	old.Release()
}

// InheritErrhandler gives a new communicator its parent's handler, or a new file that of NullFile.
func (h *Handling) InheritErrhandler(parent Target) {
	handlers.Lock()
	defer handlers.Unlock()
	if h.handler = parent.handling().handler; h.handler != nil {
		h.handler.references++
	}
}

// A Target is an object with an error handler: a *Comm, a *Win or a *File.
type Target interface {
	SetErrhandler(*Errhandler)
	handling() *Handling
	identity() (*abi.Kind, abi.Handle)
}

// ErrhandlerOf returns a new reference to an object's handler.
func ErrhandlerOf(t Target) *Errhandler {
	handlers.Lock()
	defer handlers.Unlock()
	if e := t.handling().handler; e != nil {
		e.references++
		return e
	}
	if kind, _ := t.identity(); kind == &abi.FileKind {
		return Errhandlers.Lookup(abi.ErrorsReturn)
	}
	return Errhandlers.Lookup(abi.ErrorsAreFatal)
}

// Fits returns an error if a handler is for another kind of object.
func (e *Errhandler) Fits(t Target) error {
	if kind, _ := t.identity(); e.Kind != nil && e.Kind != kind {
		return Errorf(abi.ErrArg, "the error handler is for an %s, and not for an %s", e.Kind.Name, kind.Name)
	}
	return nil
}
