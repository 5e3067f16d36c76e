//go:build !linux || portable

package signals

import "syscall"

// whileBlocked only calls start: here, Go gives no hold on a thread's signal mask.
func whileBlocked(_ []syscall.Signal, start func() error) error { return start() }
