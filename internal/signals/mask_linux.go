//go:build !portable

package signals

import (
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// whileBlocked calls start on a thread that blocks these signals. A child takes after the thread that forks it.
func whileBlocked(blocked []syscall.Signal, start func() error) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var mask, before unix.Sigset_t
	for _, sig := range blocked {
		mask.Val[0] |= 1 << (sig - 1)
	}
	if err := unix.PthreadSigmask(unix.SIG_BLOCK, &mask, &before); err != nil {
		return err
	}
	defer unix.PthreadSigmask(unix.SIG_SETMASK, &before, nil) //nolint:errcheck // it has just worked
	return start()
}
