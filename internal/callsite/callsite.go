// Package callsite takes note of where the user's program has called, so that a report can name the place later.
package callsite

import "runtime"

// A Language is that of a program which is not written in Go, and so has no frame on a goroutine's stack.
type Language interface {
	// Current returns two numbers for the call that this goroutine carries out, if it does.
	Current() (call, place uintptr, ok bool)
	// Describe takes what Current has returned. The file is empty if it is not known.
	Describe(call, place uintptr) (name, file string, line int)
}

// Foreign is nil in a Go program. Any other sets it before its first call.
var Foreign Language

// foreignMark begins a stack that holds a foreign call. No function has this address.
const foreignMark = 1

// Fill is [runtime.Callers] from its caller's caller on, but for a foreign call. It needs room for 3 entries at least.
func Fill(stack []uintptr) int {
	if Foreign != nil {
		if call, place, ok := Foreign.Current(); ok {
			return copy(stack, []uintptr{foreignMark, call, place})
		}
	}
	return runtime.Callers(3, stack)
}

// DescribeForeign takes a stack from Fill. The name is empty unless that holds a foreign call.
func DescribeForeign(stack []uintptr) (name, file string, line int) {
	if len(stack) == 3 && stack[0] == foreignMark {
		return Foreign.Describe(stack[1], stack[2])
	}
	return "", "", 0
}
