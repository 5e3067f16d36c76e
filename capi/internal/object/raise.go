package object

import (
	"errors"
	"fmt"
	"os"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/caller"
)

// A directedError is for the handler of an object that is no parameter of the call.
type directedError struct {
	target Target
	error
}

func (e *directedError) Unwrap() error { return e.error }

// On directs an error to an object's handler, as that of a request goes to its communicator's. Either may be nil.
func On(t Target, err error) error {
	if t == nil || err == nil {
		return err
	}
	return &directedError{t, err}
}

// A RaisedError is a code with which the program calls a handler itself. The call then succeeds.
type RaisedError int

func (e RaisedError) Error() string { return Describe(int(e)) }
func (e RaisedError) Unwrap() error { return CodeError(e) }

// Raise gives the error of a call to the handler that is due.
func Raise(c *abi.Call, err error) abi.Outcome {
	call := abi.HandlerCall{Code: CodeOf(c.Name(), err)}
	_, call.Succeeds = errors.AsType[RaisedError](err)
	if abi.Functions[c.Number].Quiet {
		return abi.Return(call.Code)
	}
	target := targetOf(c, err)
	handler := ErrhandlerOf(target)
	defer handler.Release()
	switch handler.Handle {
	case abi.ErrorsAreFatal, abi.ErrorsAbort:
		reason := explain(c.Name(), err)
		if file, line := caller.Find(c.Caller); file != "" {
			reason += fmt.Sprintf(", at %s:%d", file, line)
		}
		Fatal(reason)
	case abi.ErrorsThrowExceptions: // MPICH's C++ library throws for the code
		return abi.Return(call.Code)
	case abi.ErrorsReturn:
		if call.Succeeds {
			call.Code = abi.Success
		}
		return abi.Return(call.Code)
	}
	call.Kind, call.Handle = target.identity()
	call.Function, call.ByValue, call.Extra = handler.Function, handler.ByValue, handler.Extra
	return c.Leave(call)
}

func targetOf(c *abi.Call, err error) Target {
	if e, ok := errors.AsType[*directedError](err); ok {
		return e.target
	}
	switch kind, h := c.Subject(); kind {
	case &abi.CommKind:
		if comm := Comms.Lookup(h); comm != nil {
			return comm
		}
	case &abi.WinKind:
		if win := Wins.Lookup(h); win != nil {
			return win
		}
	case &abi.FileKind:
		if file := Files.Lookup(h); file != nil {
			return file
		}
		return NullFile
	case &abi.ErrhandlerKind: // it is for the object that the call has failed to make
		if e := Errhandlers.Lookup(h); e != nil {
			return &Comm{Handle: abi.CommNull, Handling: Handling{e}}
		}
	}
	return defaultTarget()
}

// defaultTarget takes the errors that concern no object. Since MPI 4.0 that is MPI_COMM_SELF, but older
// programs expect MPI_COMM_WORLD, which therefore stands in until the other is given a handler.
func defaultTarget() Target {
	if !IsRunning() {
		return &Comm{Handle: abi.CommNull}
	}
	handlers.Lock()
	defer handlers.Unlock()
	if Self.handler != nil {
		return Self
	}
	return World
}

// Fatal ends the job with status 1, and says why.
func Fatal(reason string) { Abort(1, reason) }

// Abort ends the job, or just this process if it is in none. The reason may be empty.
func Abort(status int, reason string) {
	abi.FlushStreams()
	if IsRunning() {
		World.Core.AbortBecause(status, reason)
	}
	if reason != "" {
		fmt.Fprintln(os.Stderr, "mpi:", reason)
	}
	os.Exit(status)
}
