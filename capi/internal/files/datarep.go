package files

import (
	"math"
	"runtime"
	"sync"

	"github.com/gorun-mpi/gorun/capi/internal/abi"
	"github.com/gorun-mpi/gorun/capi/internal/object"
	"github.com/gorun-mpi/gorun/internal/typemap"
)

// The predefined representations. All hosts of a job have the same, so internal is native.
var native, internal, external32 = &object.Datarep{Name: "native"}, &object.Datarep{Name: "internal"}, &object.Datarep{Name: "external32"}

var datareps = struct {
	sync.Mutex
	byName map[string]*object.Datarep
}{byName: map[string]*object.Datarep{native.Name: native, internal.Name: internal, external32.Name: external32}}

func lookupDatarep(name string) *object.Datarep {
	datareps.Lock()
	defer datareps.Unlock()
	return datareps.byName[name]
}

// RegisterDatarep implements MPI_Register_datarep.
func RegisterDatarep(name string, read, write abi.ConversionFunction, extent abi.ExtentFunction, extra abi.Address) error {
	datareps.Lock()
	defer datareps.Unlock()
	switch most := abi.MaxDatarepString.Value() - 1; {
	case name == "" || len(name) > most:
		return object.Errorf(abi.ErrArg, "the name has %d characters, but must have 1 to %d", len(name), most)
	case extent == 0:
		return object.Null(abi.ErrArg, "the extent function")
	case datareps.byName[name] != nil:
		return object.Errorf(abi.ErrDupDatarep, "there is a data representation %q already", name)
	}
	datareps.byName[name] = &object.Datarep{Name: name, Read: read, Write: write, Extent: extent, Extra: extra}
	return nil
}

var byteType = typemap.Of(typemap.Byte)

// inFile returns where a datatype's bytes lie in a file of some representation.
func inFile(rep *object.Datarep, t *object.Datatype) (*typemap.Type, error) {
	if rep == native || rep == internal {
		return t.Map, nil
	}
	return layout{rep, map[*object.Datatype]*typemap.Type{}}.of(t)
}

// A layout makes datatypes anew from predefined ones that have a representation's sizes, and no alignment.
type layout struct {
	rep  *object.Datarep
	done map[*object.Datatype]*typemap.Type
}

func (l layout) of(t *object.Datatype) (m *typemap.Type, err error) {
	if m = l.done[t]; m != nil {
		return m, nil
	}
	if t.Predefined() {
		m, err = l.ofPredefined(t)
	} else {
		m, err = l.ofDerived(t)
	}
	l.done[t] = m
	return m, err
}

func (l layout) ofPredefined(t *object.Datatype) (*typemap.Type, error) {
	if t.Size == 0 { // MPI_LB or MPI_UB
		return t.Map, nil
	}
	if l.rep == external32 {
		return typemap.Contiguous(t.Map.ExternalSize(), byteType)
	}
	size, code := l.rep.Extent.Call(t.Handle, l.rep.Extra)
	if code != abi.Success || size <= 0 {
		return nil, object.Errorf(abi.ErrConversion, "the extent function of %q has given %v the extent %d, with the code %d",
			l.rep.Name, t, size, abi.ErrorValues.Out(code))
	}
	return typemap.Contiguous(size, byteType)
}

// ofDerived scales the displacements that the program gave in items. Those that it gave in bytes are the file's already.
func (l layout) ofDerived(t *object.Datatype) (*typemap.Type, error) {
	with := map[*typemap.Type]*typemap.Type{}
	for _, part := range t.Contents.Types {
		m, err := l.of(part)
		if err != nil {
			return nil, err
		}
		with[part.Map] = m
	}
	move := func(bytes int) int { return bytes }
	switch t.Contents.Combiner {
	case abi.CombinerContiguous, abi.CombinerVector, abi.CombinerIndexed, abi.CombinerIndexedBlock, abi.CombinerSubarray, abi.CombinerDarray:
		if old := t.Contents.Types[0].Map; old.Extent() != 0 {
			move = func(bytes int) int { return bytes / old.Extent() * with[old].Extent() }
		}
	}
	return t.Map.Substitute(with, move)
}

// A conversion is a buffer that a registered representation's function converts, with its copy as the file has it.
// The function runs on the program's thread, so it converts all before a write starts, or after a read has ended.
type conversion struct {
	rep      *object.Datarep
	function abi.ConversionFunction
	user     abi.Address
	buffer   object.Buffer
	file     []byte
	// itemSize is that of an item in the file, and elements counts its basic elements.
	itemSize, elements int
}

// newConversion returns nil if the buffer goes to or from the file as it is.
func newConversion(rep *object.Datarep, write bool, user abi.Address, b object.Buffer) (*conversion, error) {
	c := &conversion{rep: rep, function: rep.Read, user: user, buffer: b}
	if write {
		c.function = rep.Write
	}
	if c.function.Address == 0 || b.Size() == 0 {
		return nil, nil //nolint:nilnil // see above
	}
	m, err := inFile(rep, b.Type)
	if err != nil {
		return nil, err
	}
	c.itemSize = m.Size()
	c.elements, _ = b.Type.Map.ElementsIn(b.Type.Size)
	if b.Count > math.MaxInt>>16/c.itemSize {
		return nil, object.Errorf(abi.ErrCount, "%d items of %d bytes in %q are more than memory can hold", b.Count, c.itemSize, rep.Name)
	}
	c.file = make([]byte, b.Count*c.itemSize)
	return c, nil
}

// elementsIn counts the whole elements in the file's first so many bytes. Of a type that mixes them, it counts only whole items.
func (c *conversion) elementsIn(bytes int) int {
	if c.buffer.Type.Map.Basic() != typemap.None && c.itemSize%c.elements == 0 {
		return bytes / (c.itemSize / c.elements)
	}
	return bytes / c.itemSize * c.elements
}

// convert converts the first so many elements, in calls whose counts fit an int where the function needs that.
func (c *conversion) convert(elements int) error {
	most := math.MaxInt32 / c.elements * c.elements
	if c.function.Large {
		most = elements
	} else if most == 0 {
		return object.Errorf(abi.ErrValueTooLarge, "an item has %d elements; register %q with MPI_Register_datarep_c", c.elements, c.rep.Name)
	}
	for done := 0; done < elements; done += most {
		file := abi.AddressOf(c.file[done/c.elements*c.itemSize:])
		if code := c.function.Call(c.user, c.buffer.Type.Handle, min(most, elements-done), file, done, c.rep.Extra); code != abi.Success {
			return object.Errorf(abi.ErrConversion, "a conversion function of %q has failed: %s", c.rep.Name, object.Describe(code))
		}
	}
	runtime.KeepAlive(c.file)
	return nil
}
