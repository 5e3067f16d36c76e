package abi

// A Call is the frame in which a front passes a call: struct frame in front/front.h.
type Call struct {
	// Number is the function's place in Functions.
	Number uint32
	// Large says that the program has called the large-count form.
	Large bool
	// Caller is where the call will return to.
	Caller Address
	args   [13]int
}

// A Function is a row of the table.
type Function struct {
	Name string
	Run  func(*Call) error
	// Anytime says that it needs no MPI_Init, and Quiet that its errors call no handler.
	Anytime, Quiet bool
	Subject        Subject
}

// A Subject is the parameter whose error handler gets a function's errors. Its Kind is nil if there is none.
type Subject struct {
	Kind *Kind
	// Index is -1 for the kind's null handle.
	Index int
	// Indirect says that the parameter points to the handle.
	Indirect bool
}

// Functions is filled by the generated dispatch. The first is no call of MPI's: with it, a front opens the library.
var Functions []Function

// Name is that of the function, as the program has spelled it.
func (c *Call) Name() string {
	if c.Large {
		return Functions[c.Number].Name + "_c"
	}
	return Functions[c.Number].Name
}

// Subject returns the handle whose error handler gets the call's errors, and its kind, which may be nil.
func (c *Call) Subject() (*Kind, Handle) {
	switch s := Functions[c.Number].Subject; {
	case s.Kind == nil:
		return nil, Invalid
	case s.Index < 0 || s.Indirect && c.Address(s.Index) == 0:
		return s.Kind, s.Kind.Null
	case s.Indirect:
		return s.Kind, s.Kind.Load(c.Address(s.Index))
	default:
		return s.Kind, s.Kind.In(c.Int(s.Index))
	}
}

// Int returns an argument as it is.
func (c *Call) Int(i int) int { return c.args[i] }

// Address returns an argument that is a pointer.
func (c *Call) Address(i int) Address { return Address(c.args[i]) }

// Status returns an argument that points to statuses. It is not ok if it is null, and the ABI ignores them by another value.
func (c *Call) Status(i int) (s Status, ok bool) {
	if s = Status(c.args[i]); s > 1 {
		return s, true
	}
	return 0, (s == 1) == isMPICH
}

// An Outcome is what a front gets back: an error code in the program's ABI, or else that it must call a handler.
type Outcome int64

// Return is the outcome of a call that returns this code.
func Return(code int) Outcome { return Outcome(uint32(ErrorValues.Out(code))) }

// A HandlerCall is a call of one of the program's error handlers.
type HandlerCall struct {
	Function ErrorFunction
	Kind     *Kind
	Handle   Handle
	Code     int
	// ByValue says that the function is of MPICH's extended form, which takes values, and then Extra.
	ByValue bool
	Extra   Address
	// Succeeds says that the call then returns MPI_SUCCESS, and not the code.
	Succeeds bool
}

// Leave has the front call a handler once Go has returned, since that may throw an exception or jump out.
// It reuses the arguments: the function, its three own, and where the result will be.
func (c *Call) Leave(h HandlerCall) Outcome {
	const function, first, second, third, result, handle, code, success = 0, 1, 2, 3, 4, 5, 6, 7
	place := func(i int) int { return int(AddressOf(c.args[i:])) }
	c.args[handle], c.args[code], c.args[success] = h.Kind.Out(h.Handle), ErrorValues.Out(h.Code), Success
	c.args[function], c.args[first], c.args[second], c.args[third], c.args[result] = int(h.Function), place(handle), place(code), 0, place(code)
	if h.ByValue {
		c.args[first], c.args[second], c.args[third] = c.args[handle], c.args[code], int(h.Extra)
	}
	if h.Succeeds {
		c.args[result] = place(success)
	}
	return -1
}
