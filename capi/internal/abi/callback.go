package abi

import "sync"

// These are the program's functions. Each runs on the thread that calls it here, may call MPI, and must be called under no lock.
// One that is zero is null. Those that can fail return an error code.

// cells is memory for the arguments that a callback takes by pointer.
type cells struct{ words [4]int64 }

var spareCells = sync.Pool{New: func() any { return new(cells) }}

func newCells() *cells {
	c := spareCells.Get().(*cells)
	*c = cells{}
	return c
}

func (c *cells) free()            { spareCells.Put(c) }
func (c *cells) at(i int) Address { return AddressOf(c.words[i:]) }

// codeOf takes what a function of type int has returned.
func codeOf(result int) int { return ErrorValues.In(int(int32(result))) }

// A UserFunction is a reduction.
type UserFunction struct {
	Address Address
	// Large says that it takes an MPI_Count. If it does not, a count must fit an int.
	Large bool
}

// Call sets inout to in op inout.
func (f UserFunction) Call(in, inout Address, count int, datatype Handle) {
	c := newCells()
	defer c.free()
	c.words[0], c.words[1] = int64(count), int64(DatatypeKind.Out(datatype))
	invoke(f.Address, int(in), int(inout), int(c.at(0)), int(c.at(1)))
}

// A UserFunctionX is a reduction of MPICH's extended form.
type UserFunctionX Address

// Call sets inout to in op inout.
func (f UserFunctionX) Call(in, inout Address, count int, datatype Handle, extra Address) {
	invoke(Address(f), int(in), int(inout), count, DatatypeKind.Out(datatype), int(extra))
}

// A Destructor frees the extra state of one of MPICH's extended forms.
type Destructor Address

// Call does nothing if f is null.
func (f Destructor) Call(extra Address) {
	if f != 0 {
		invoke(Address(f), int(extra))
	}
}

// An ErrorFunction is an error handler. [Call.Leave] calls it.
type ErrorFunction Address

// A CopyFunction copies an attribute.
type CopyFunction Address

// Call returns the value for the new object, if it is to have one. It takes the predefined functions too.
func (f CopyFunction) Call(kind *Kind, old Handle, keyval int, extra, value Address) (copied Address, keep bool, code int) {
	const null, dup = 0, 1
	if f == null || f == dup {
		return value, f == dup, Success
	}
	c := newCells()
	defer c.free()
	code = codeOf(invoke(Address(f), kind.Out(old), KeyvalValues.Out(keyval), int(extra), int(value), int(c.at(0)), int(c.at(1))))
	return Address(c.words[0]), c.words[1] != 0, code
}

// A DeleteFunction is told that an attribute goes.
type DeleteFunction Address

// Call does nothing if f is null.
func (f DeleteFunction) Call(kind *Kind, h Handle, keyval int, value, extra Address) (code int) {
	if f == 0 {
		return Success
	}
	return codeOf(invoke(Address(f), kind.Out(h), KeyvalValues.Out(keyval), int(value), int(extra)))
}

// A QueryFunction fills the status of a generalized request.
type QueryFunction Address

// Call gives the function a status of its own if the program ignores this one. It does nothing if f is null.
func (f QueryFunction) Call(extra Address, status Status) (code int) {
	if f == 0 {
		return Success
	}
	if status.Ignored() {
		c := newCells()
		defer c.free()
		status = Status(c.at(0))
	}
	return codeOf(invoke(Address(f), int(extra), int(status)))
}

// A FreeFunction is told that a generalized request goes.
type FreeFunction Address

// Call does nothing if f is null.
func (f FreeFunction) Call(extra Address) (code int) {
	if f == 0 {
		return Success
	}
	return codeOf(invoke(Address(f), int(extra)))
}

// A CancelFunction cancels a generalized request.
type CancelFunction Address

// Call does nothing if f is null.
func (f CancelFunction) Call(extra Address, complete bool) (code int) {
	if f == 0 {
		return Success
	}
	return codeOf(invoke(Address(f), int(extra), oneIf(complete)))
}

// A ConversionFunction converts to or from a data representation of the program's.
type ConversionFunction struct {
	Address Address
	// Large says that it takes an MPI_Count. If it does not, a count must fit an int.
	Large bool
}

// Call converts count items, from this position in the user's buffer on.
func (f ConversionFunction) Call(user Address, datatype Handle, count int, file Address, position int, extra Address) (code int) {
	return codeOf(invoke(f.Address, int(user), DatatypeKind.Out(datatype), count, int(file), position, int(extra)))
}

// An ExtentFunction says how long a datatype is in a data representation of the program's.
type ExtentFunction Address

// Call returns the extent in the file.
func (f ExtentFunction) Call(datatype Handle, extra Address) (extent, code int) {
	c := newCells()
	defer c.free()
	code = codeOf(invoke(Address(f), DatatypeKind.Out(datatype), int(c.at(0)), int(extra)))
	return int(c.words[0]), code
}
