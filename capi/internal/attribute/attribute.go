// Package attribute implements the attributes and the names of communicators, datatypes and windows.
package attribute

import (
	"errors"
	"math"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
)

func init() {
	object.At(object.DeletingAttributes, func() error {
		return errors.Join(object.Self.Attributes.DeleteAll(abi.CommSelf), object.World.Attributes.DeleteAll(abi.CommWorld))
	})
	object.At(object.Closing, func() (err error) {
		for _, t := range object.Datatypes.All() {
			if t.Predefined() {
				err = errors.Join(err, t.Attributes.DeleteAll(t.Handle))
			}
		}
		return err
	})
}

// A holder is an object that has attributes.
type holder struct {
	kind       *abi.Kind
	handle     abi.Handle
	attributes *object.Attributes
}

func ofComm(c *object.Comm) holder     { return holder{&abi.CommKind, c.Handle, &c.Attributes} }
func ofType(t *object.Datatype) holder { return holder{&abi.DatatypeKind, t.Handle, &t.Attributes} }
func ofWin(w *object.Win) holder       { return holder{&abi.WinKind, w.Handle, &w.Attributes} }

func (h holder) set(key int, value abi.Address) error {
	k, err := object.FindKeyval(h.kind, key)
	if err != nil {
		return err
	}
	return h.attributes.Set(h.handle, k, value)
}

// get leaves the value alone if there is none.
func (h holder) get(key int, value *abi.Address, found *bool) error {
	k, err := object.FindKeyval(h.kind, key)
	if err != nil {
		return err
	}
	if v, ok := h.attributes.Get(k); ok {
		*value, *found = v, true
	}
	return nil
}

func (h holder) delete(key int) error {
	k, err := object.FindKeyval(h.kind, key)
	if err != nil {
		return err
	}
	return h.attributes.Delete(h.handle, k)
}

func create(kind *abi.Kind, copyFn abi.CopyFunction, deleteFn abi.DeleteFunction, extra abi.Address) int {
	return (&object.Keyval{Kind: kind, Copy: copyFn, Delete: deleteFn, Extra: extra}).Publish()
}

func free(kind *abi.Kind, key *int) error {
	k, err := object.FindKeyval(kind, *key)
	if err == nil {
		k.Free()
		*key = abi.KeyvalInvalid
	}
	return err
}

// CommCreateKeyval implements MPI_Comm_create_keyval and MPI_Keyval_create.
func CommCreateKeyval(copyFn abi.CopyFunction, deleteFn abi.DeleteFunction, extra abi.Address) int {
	return create(&abi.CommKind, copyFn, deleteFn, extra)
}

// CommFreeKeyval implements MPI_Comm_free_keyval and MPI_Keyval_free.
func CommFreeKeyval(key *int) error { return free(&abi.CommKind, key) }

// CommSet implements MPI_Comm_set_attr and MPI_Attr_put.
func CommSet(c *object.Comm, key int, value abi.Address) error { return ofComm(c).set(key, value) }

// CommDelete implements MPI_Comm_delete_attr and MPI_Attr_delete.
func CommDelete(c *object.Comm, key int) error { return ofComm(c).delete(key) }

// CommGet implements MPI_Comm_get_attr and MPI_Attr_get. Every communicator has the world's predefined attributes.
func CommGet(c *object.Comm, key int, value *abi.Address, found *bool) error {
	var number int
	switch key {
	case abi.TagUB:
		number = math.MaxInt32
	case abi.Host:
		number = abi.RankValues.Out(abi.ProcNull)
	case abi.IO:
		number = abi.RankValues.Out(abi.AnySource)
	case abi.WtimeIsGlobal:
	case abi.UniverseSize:
		number = object.World.Size()
	case abi.Lastusedcode:
		number = abi.ErrorValues.Out(object.LastUsedCode())
	case abi.Appnum:
		var known bool
		if number, known = object.World.Core.Program(); !known {
			return nil
		}
	default:
		return ofComm(c).get(key, value, found)
	}
	*value, *found = object.World.Attributes.Cell(key, number), true
	return nil
}

// TypeCreateKeyval implements MPI_Type_create_keyval.
func TypeCreateKeyval(copyFn abi.CopyFunction, deleteFn abi.DeleteFunction, extra abi.Address) int {
	return create(&abi.DatatypeKind, copyFn, deleteFn, extra)
}

// TypeFreeKeyval implements MPI_Type_free_keyval.
func TypeFreeKeyval(key *int) error { return free(&abi.DatatypeKind, key) }

// TypeSet implements MPI_Type_set_attr.
func TypeSet(t *object.Datatype, key int, value abi.Address) error { return ofType(t).set(key, value) }

// TypeDelete implements MPI_Type_delete_attr.
func TypeDelete(t *object.Datatype, key int) error { return ofType(t).delete(key) }

// TypeGet implements MPI_Type_get_attr.
func TypeGet(t *object.Datatype, key int, value *abi.Address, found *bool) error {
	return ofType(t).get(key, value, found)
}

// WinCreateKeyval implements MPI_Win_create_keyval.
func WinCreateKeyval(copyFn abi.CopyFunction, deleteFn abi.DeleteFunction, extra abi.Address) int {
	return create(&abi.WinKind, copyFn, deleteFn, extra)
}

// WinFreeKeyval implements MPI_Win_free_keyval.
func WinFreeKeyval(key *int) error { return free(&abi.WinKind, key) }

// WinSet implements MPI_Win_set_attr.
func WinSet(w *object.Win, key int, value abi.Address) error { return ofWin(w).set(key, value) }

// WinDelete implements MPI_Win_delete_attr.
func WinDelete(w *object.Win, key int) error { return ofWin(w).delete(key) }

// WinGet implements MPI_Win_get_attr.
func WinGet(w *object.Win, key int, value *abi.Address, found *bool) error {
	var number int
	switch key {
	case abi.WinBase:
		*value, *found = w.Base, true
		return nil
	case abi.WinSize:
		number = w.Size
	case abi.WinDispUnit:
		number = w.Unit
	case abi.WinCreateFlavor:
		number = abi.FlavorValues.Out(w.Flavor)
	case abi.WinModel:
		number = abi.ModelValues.Out(abi.WinUnified)
	default:
		return ofWin(w).get(key, value, found)
	}
	*value, *found = w.Attributes.Cell(key, number), true
	return nil
}
