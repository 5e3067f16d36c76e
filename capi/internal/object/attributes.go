package object

import (
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
)

// A Keyval is a key for the attributes of one kind of object.
type Keyval struct {
	Kind   *abi.Kind
	Copy   abi.CopyFunction
	Delete abi.DeleteFunction
	Extra  abi.Address

	number int
	freed  bool
	users  int // the attributes that are set
}

// firstKeyval is above the predefined ones of the standard ABI.
const firstKeyval = 1024

// keyvals holds those that the program has not freed, or that an attribute still has. Its lock also guards all Attributes.
var keyvals = struct {
	sync.Mutex
	byNumber map[int]*Keyval
	made     int
}{byNumber: map[int]*Keyval{}}

// Publish returns the number for a new key.
func (k *Keyval) Publish() int {
	keyvals.Lock()
	defer keyvals.Unlock()
	k.number = firstKeyval + keyvals.made
	keyvals.made++
	keyvals.byNumber[k.number] = k
	return k.number
}

// FindKeyval returns a key that the program has made for this kind of object.
func FindKeyval(kind *abi.Kind, number int) (*Keyval, error) {
	keyvals.Lock()
	defer keyvals.Unlock()
	switch k, name := keyvals.byNumber[number], abi.KeyvalValues.Name(number); {
	case name != "":
		return nil, Errorf(abi.ErrKeyval, "the key is %s, which cannot be used so", name)
	case k == nil:
		return nil, Errorf(abi.ErrKeyval, "the key is not valid: it was freed, or never made")
	case k.Kind != kind:
		return nil, Errorf(abi.ErrKeyval, "the key is for an %s, and not for an %s", k.Kind.Name, kind.Name)
	default:
		return k, nil
	}
}

// Free lets the key go with its last attribute.
func (k *Keyval) Free() {
	keyvals.Lock()
	defer keyvals.Unlock()
	k.freed = true
	k.forgetIfUnusedLocked()
}

func (k *Keyval) forgetIfUnusedLocked() {
	if k.freed && k.users == 0 {
		delete(keyvals.byNumber, k.number)
	}
}

// Attributes are those of a communicator, a datatype or a window. The zero value has none.
// The methods that call the program take the object's handle.
type Attributes struct {
	list []attribute // in the order in which they were set
	// cells holds the numbers that predefined attributes point to, by key.
	cells map[int][]int64
}

type attribute struct {
	key   *Keyval
	value abi.Address
	// leaving says that its function has been called, and may be asking for it, or deleting it.
	leaving bool
}

func (a *Attributes) indexLocked(k *Keyval) int {
	return slices.IndexFunc(a.list, func(at attribute) bool { return at.key == k })
}

// Get returns an attribute's value.
func (a *Attributes) Get(k *Keyval) (value abi.Address, found bool) {
	keyvals.Lock()
	defer keyvals.Unlock()
	if i := a.indexLocked(k); i >= 0 {
		return a.list[i].value, true
	}
	return 0, false
}

// Cell returns the value of a predefined attribute that points to a number, which may be read as an int or an MPI_Aint.
func (a *Attributes) Cell(key, number int) abi.Address {
	keyvals.Lock()
	defer keyvals.Unlock()
	if a.cells == nil {
		a.cells = map[int][]int64{}
	}
	if a.cells[key] == nil {
		a.cells[key] = make([]int64, 1)
	}
	a.cells[key][0] = int64(number)
	return abi.AddressOf(a.cells[key])
}

// Set deletes the old value, if there is one, and stores the new.
func (a *Attributes) Set(h abi.Handle, k *Keyval, value abi.Address) error {
	if err := a.Delete(h, k); err != nil {
		return err
	}
	keyvals.Lock()
	defer keyvals.Unlock()
	if i := a.indexLocked(k); i >= 0 {
		a.list[i] = attribute{key: k, value: value}
	} else {
		a.list = append(a.list, attribute{key: k, value: value})
		k.users++
		keyvals.byNumber[k.number] = k // deleting the old value may have let it go
	}
	return nil
}

// Delete calls the key's function, and then removes the attribute unless that has failed. It need not be set.
func (a *Attributes) Delete(h abi.Handle, k *Keyval) error {
	keyvals.Lock()
	defer keyvals.Unlock()
	i := a.indexLocked(k)
	if i < 0 || a.list[i].leaving {
		return nil
	}
	a.list[i].leaving = true
	value := a.list[i].value
	keyvals.Unlock()
	err := FromCode(k.Delete.Call(k.Kind, h, k.number, value, k.Extra))
	keyvals.Lock()
	switch i = a.indexLocked(k); {
	case i < 0 || !a.list[i].leaving: // it has been set again
	case err != nil:
		a.list[i].leaving = false
	default:
		a.list = slices.Delete(a.list, i, i+1)
		k.users--
		k.forgetIfUnusedLocked()
	}
	return err
}

func (a *Attributes) snapshot() []attribute {
	keyvals.Lock()
	defer keyvals.Unlock()
	return slices.Clone(a.list)
}

// DeleteAll deletes the latest first, and stops at a failure. An object is then not freed.
func (a *Attributes) DeleteAll(h abi.Handle) error {
	for {
		staying := slices.DeleteFunc(a.snapshot(), func(at attribute) bool { return at.leaving })
		if len(staying) == 0 {
			return nil
		}
		if err := a.Delete(h, staying[len(staying)-1].key); err != nil {
			return err
		}
	}
}

// CopyTo gives a duplicate what the keys' functions return. After a failure it has nothing.
func (a *Attributes) CopyTo(to *Attributes, old, duplicate abi.Handle) error {
	for _, at := range a.snapshot() {
		k := at.key
		value, keep, code := k.Copy.Call(k.Kind, old, k.number, k.Extra, at.value)
		if code != abi.Success {
			_ = to.DeleteAll(duplicate) // the first error is the one to tell
			return FromCode(code)
		}
		if keep {
			_ = to.Set(duplicate, k, value) // there is no old value to delete
		}
	}
	return nil
}
