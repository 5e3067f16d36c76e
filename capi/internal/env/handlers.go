package env

import (
	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

func create(e *object.Errhandler) (*object.Errhandler, error) {
	if e.Function == 0 {
		return nil, object.Null(abi.ErrArg, "the function")
	}
	return e.Publish(), nil
}

func set(t object.Target, e *object.Errhandler) error {
	err := e.Fits(t)
	if err == nil {
		t.SetErrhandler(e)
	}
	return err
}

// fileOrNull is for the calls that take MPI_FILE_NULL too.
func fileOrNull(h abi.Handle) (*object.File, error) {
	if h == abi.FileNull {
		return object.NullFile, nil
	}
	return object.Files.Get(h)
}

// ErrhandlerFree implements MPI_Errhandler_free.
func ErrhandlerFree(e *object.Errhandler) { e.Release() }

// CommCreateErrhandler implements MPI_Comm_create_errhandler and MPI_Errhandler_create.
func CommCreateErrhandler(f abi.ErrorFunction) (*object.Errhandler, error) {
	return create(&object.Errhandler{Kind: &abi.CommKind, Function: f})
}

// CommCreateErrhandlerX implements MPIX_Comm_create_errhandler_x.
func CommCreateErrhandlerX(f abi.ErrorFunction, d abi.Destructor, extra abi.Address) (*object.Errhandler, error) {
	return create(&object.Errhandler{Kind: &abi.CommKind, Function: f, ByValue: true, Destructor: d, Extra: extra})
}

// CommSetErrhandler implements MPI_Comm_set_errhandler and MPI_Errhandler_set.
func CommSetErrhandler(c *object.Comm, e *object.Errhandler) error { return set(c, e) }

// CommGetErrhandler implements MPI_Comm_get_errhandler and MPI_Errhandler_get.
func CommGetErrhandler(c *object.Comm) *object.Errhandler { return object.ErrhandlerOf(c) }

// CommCallErrhandler implements MPI_Comm_call_errhandler.
func CommCallErrhandler(_ *object.Comm, code int) error { return object.RaisedError(code) }

// WinCreateErrhandler implements MPI_Win_create_errhandler.
func WinCreateErrhandler(f abi.ErrorFunction) (*object.Errhandler, error) {
	return create(&object.Errhandler{Kind: &abi.WinKind, Function: f})
}

// WinCreateErrhandlerX implements MPIX_Win_create_errhandler_x.
func WinCreateErrhandlerX(f abi.ErrorFunction, d abi.Destructor, extra abi.Address) (*object.Errhandler, error) {
	return create(&object.Errhandler{Kind: &abi.WinKind, Function: f, ByValue: true, Destructor: d, Extra: extra})
}

// WinSetErrhandler implements MPI_Win_set_errhandler.
func WinSetErrhandler(w *object.Win, e *object.Errhandler) error { return set(w, e) }

// WinGetErrhandler implements MPI_Win_get_errhandler.
func WinGetErrhandler(w *object.Win) *object.Errhandler { return object.ErrhandlerOf(w) }

// WinCallErrhandler implements MPI_Win_call_errhandler.
func WinCallErrhandler(_ *object.Win, code int) error { return object.RaisedError(code) }

// FileCreateErrhandler implements MPI_File_create_errhandler.
func FileCreateErrhandler(f abi.ErrorFunction) (*object.Errhandler, error) {
	return create(&object.Errhandler{Kind: &abi.FileKind, Function: f})
}

// FileCreateErrhandlerX implements MPIX_File_create_errhandler_x.
func FileCreateErrhandlerX(f abi.ErrorFunction, d abi.Destructor, extra abi.Address) (*object.Errhandler, error) {
	return create(&object.Errhandler{Kind: &abi.FileKind, Function: f, ByValue: true, Destructor: d, Extra: extra})
}

// FileSetErrhandler implements MPI_File_set_errhandler.
func FileSetErrhandler(h abi.Handle, e *object.Errhandler) error {
	f, err := fileOrNull(h)
	if err != nil {
		return err
	}
	return set(f, e)
}

// FileGetErrhandler implements MPI_File_get_errhandler.
func FileGetErrhandler(h abi.Handle) (*object.Errhandler, error) {
	f, err := fileOrNull(h)
	if err != nil {
		return nil, err
	}
	return object.ErrhandlerOf(f), nil
}

// FileCallErrhandler implements MPI_File_call_errhandler.
func FileCallErrhandler(h abi.Handle, code int) error {
	if _, err := fileOrNull(h); err != nil {
		return err
	}
	return object.RaisedError(code)
}
