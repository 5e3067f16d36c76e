package bridge

/*
#cgo CFLAGS: -Wall -Werror
#include <stdint.h>

typedef uintptr_t invoker(uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t);

static inline uintptr_t invoke(uintptr_t through, uintptr_t function, uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f) {
	return ((invoker *)through)(function, a, b, c, d, e, f);
}
*/
import "C"

// Enter gets each call's frame, and returns its outcome.
var Enter func(frame uintptr) int64

//export gorun_enter
func gorun_enter(frame uintptr) int64 { return Enter(frame) }

// gorun_stay calls a function that does not return. See stay_in_go in front/load.c.
//
//export gorun_stay
func gorun_stay(through, function uintptr) { Invoke(through, function, [6]uintptr{}) }

// Invoke has the C function through call another, with these arguments.
func Invoke(through, function uintptr, args [6]uintptr) uintptr {
	type word = C.uintptr_t
	return uintptr(C.invoke(word(through), word(function), word(args[0]), word(args[1]), word(args[2]), word(args[3]), word(args[4]), word(args[5])))
}
