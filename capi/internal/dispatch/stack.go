package dispatch

// A thread carries out its calls on the stack of one goroutine. A signal handler without SA_ONSTACK runs there too, and the
// front cannot add that flag to every one. So the stack gets room for it. The library is linked never to shrink a stack.

// stackRoom makes a stack of 8 MiB. Pages that are never touched cost nothing.
type stackRoom [4 << 20]byte

// growStack has a frame with room for the argument of a call that it never makes.
//
//go:noinline
func growStack(never bool) {
	if never {
		take(stackRoom{})
	}
}

//go:noinline
func take(stackRoom) {}
