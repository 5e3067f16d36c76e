// Package spin lets a goroutine wait by polling, and keep on good terms with the
// two schedulers that it goes round: Go's and the kernel's.
//
// A [Yielder] deals with the kernel: it offers the core to other threads, and learns who
// shares it. A [TimeSlice] deals with Go: it says when to call [Renew], so that the poller is
// not preempted. A [Mutex] lets a poller keep its lock until somebody wants it.
//
// Renew reaches into the runtime by go:linkname. Should a toolchain refuse that, the build
// tag nolinkname puts runtime.Gosched in its place, and changes nothing else. The tag portable
// does the same, so "make test-portable" tests that fall-back.
package spin
