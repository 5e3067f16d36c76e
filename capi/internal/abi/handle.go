package abi

import "math"

// A Handle names an object. One below FirstSlot is predefined, and has the standard ABI's value. Any other is the same
// in both ABIs, fits an int, and is none of MPICH's predefined ones:
//
//	| 0 2 | kind 4 | slot 26 |
type Handle uint32

const (
	// FirstSlot is the least slot of a handle that is not predefined.
	FirstSlot = 1024
	// SlotBits is the width of a slot.
	SlotBits = 26
	// Invalid stands for what could never be a handle.
	Invalid Handle = math.MaxUint32
)

// A Kind is one of MPI's types of handle.
type Kind struct {
	// Name is the type's in C.
	Name string
	Null Handle

	size      int // of a handle in the program's memory
	constants []constant
	// For MPICH's ABI these hold the predefined handles, by its value's hash and by the standard's value.
	in  *[4 * 128]counterpart
	out *[FirstSlot]uint32
}

type counterpart struct {
	mpich    uint32
	standard Handle
}

// newKind takes the null handle first.
func newKind(name string, constants []constant) Kind {
	return Kind{Name: name, Null: Handle(constants[0].standard), size: 8, constants: constants}
}

// hashOf tells apart MPICH's predefined handles of one kind.
func hashOf(mpich uint32) uint32 { return mpich>>30<<7 | mpich&127 }

// useMPICH turns translation on.
func (k *Kind) useMPICH() {
	k.in, k.out = new([4 * 128]counterpart), new([FirstSlot]uint32)
	if k != &FileKind {
		k.size = 4
	}
	for i := range k.in {
		k.in[i].standard = Invalid
	}
	for _, c := range k.constants {
		k.in[hashOf(uint32(c.mpich))] = counterpart{uint32(c.mpich), Handle(c.standard)}
		k.out[c.standard] = uint32(c.mpich)
	}
}

// In takes a handle from the program.
func (k *Kind) In(v int) Handle {
	if k.in != nil {
		if c := k.in[hashOf(uint32(v))]; c.mpich == uint32(v) {
			return c.standard
		} else if v < FirstSlot {
			return Invalid
		}
	}
	return Handle(min(uint(v), uint(Invalid)))
}

// Out gives a handle to the program.
func (k *Kind) Out(h Handle) int {
	if h < FirstSlot && k.out != nil {
		return int(int32(k.out[h]))
	}
	return int(h)
}

// Load returns the handle at a.
func (k *Kind) Load(a Address) Handle { return k.In(a.Int(k.size == 8)) }

// Store puts a handle at a.
func (k *Kind) Store(a Address, h Handle) { a.SetInt(k.size == 8, k.Out(h)) }

// NameOf returns the name of a predefined handle, such as "MPI_INT", or "".
func (k *Kind) NameOf(h Handle) string { return nameOf(k.constants, int(h)) }
