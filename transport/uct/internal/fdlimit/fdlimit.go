// Package fdlimit words the errors of a process that has run out of descriptors.
package fdlimit

import (
	"errors"
	"fmt"
	"syscall"
)

// ErrPeer reports that the other side of a connection ran out.
var ErrPeer = errors.New("the peer has too many open files; raise its `ulimit -n`")

// Reached says whether err comes from a limit on descriptors.
func Reached(err error) bool {
	// Descriptors in flight on Unix sockets count against the same limit.
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ETOOMANYREFS)
}

// Explain adds the remedy to such an error, and returns any other as it is.
func Explain(err error) error {
	if Reached(err) {
		return fmt.Errorf("%w; raise `ulimit -n`", err)
	}
	return err
}
