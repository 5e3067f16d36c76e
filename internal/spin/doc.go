// Package spin lets a goroutine wait by polling, and keep on good terms with the
// two schedulers that it goes round: Go's and the kernel's.
package spin
