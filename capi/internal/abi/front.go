package abi

// A front is what the C library tells of itself when it opens this one: struct front in front/front.h.
type front struct {
	mpich  bool
	digest uint32
	// invoke calls a function with six words, and flush empties the buffers of the standard streams.
	invoke, flush Address
	environment   Address
}

var (
	opened  front
	isMPICH bool
	// Digest is that of the table, which must be the front's too. The generated dispatch sets it.
	Digest uint32
	// Invoke is set by the main package. It passes a function and its arguments to the front's own invoke.
	Invoke func(through, function uintptr, args [6]uintptr) uintptr
)

// Open takes the front's description, and reports whether it was built from the same table. It is called once, before anything else.
func Open(description Address) bool {
	if opened = *pointer[front](description); opened.mpich {
		useMPICH()
	}
	return opened.digest == Digest
}

func useMPICH() {
	isMPICH = true
	envelopeAt, countAt, statusInts = 2, 0, 5
	for _, k := range kinds {
		k.useMPICH()
	}
	for _, f := range families {
		f.useMPICH()
	}
}

// invoke calls a C function that takes up to six integers or pointers.
func invoke(function Address, args ...int) int {
	var words [6]uintptr
	for i, arg := range args {
		words[i] = uintptr(arg)
	}
	return int(Invoke(uintptr(opened.invoke), uintptr(function), words))
}

// CurrentCall returns the call that this thread carries out, or nil if it is one of Go's own.
func CurrentCall() *Call { return CallAt(Address(invoke(0))) }

// Environment returns the program's NAME=VALUE entries. It is for the call that opens the library.
func Environment() (entries []string) {
	for at := opened.environment; at != 0 && at.Int(true) != 0; at = at.Add(8) {
		entries = append(entries, Address(at.Int(true)).Text())
	}
	return entries
}

// FlushStreams writes out what the program has printed, as is due before the process ends without its exit.
func FlushStreams() { invoke(opened.flush) }
