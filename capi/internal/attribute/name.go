package attribute

import (
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

// names guards the name of every object.
var names sync.Mutex

func setName[T string | *string](field *T, name T) {
	names.Lock()
	defer names.Unlock()
	*field = name
}

// nameOf takes a null handle too, which has its own name.
func nameOf[T any](table *object.Table[T], kind *abi.Kind, h abi.Handle, field func(*T) *string) (string, error) {
	names.Lock()
	defer names.Unlock()
	o, predefined := table.Lookup(h), kind.NameOf(h)
	switch {
	case o != nil && field(o) != nil:
		return *field(o), nil
	case o != nil || predefined != "":
		return predefined, nil
	default:
		return "", table.Invalid(h)
	}
}

// CommSetName implements MPI_Comm_set_name.
func CommSetName(c *object.Comm, name string) { setName(&c.Name, name) }

// CommGetName implements MPI_Comm_get_name.
func CommGetName(h abi.Handle) (string, error) {
	return nameOf(object.Comms, &abi.CommKind, h, func(c *object.Comm) *string { return &c.Name })
}

// TypeSetName implements MPI_Type_set_name.
func TypeSetName(t *object.Datatype, name string) { setName(&t.Name, &name) }

// TypeGetName implements MPI_Type_get_name.
func TypeGetName(h abi.Handle) (string, error) {
	return nameOf(object.Datatypes, &abi.DatatypeKind, h, func(t *object.Datatype) *string { return t.Name })
}

// WinSetName implements MPI_Win_set_name.
func WinSetName(w *object.Win, name string) { setName(&w.Name, name) }

// WinGetName implements MPI_Win_get_name.
func WinGetName(h abi.Handle) (string, error) {
	return nameOf(object.Wins, &abi.WinKind, h, func(w *object.Win) *string { return &w.Name })
}
