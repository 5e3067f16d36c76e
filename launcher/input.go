package launcher

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// openInput returns the descriptor that rank 0 should read, and a function to
// call once the agent has it.
//
// As a rule that is standard input itself: nothing is copied or read ahead, and
// a terminal stays a terminal. But a job started in the background would then
// take what is typed for the shell, so it gets a pipe instead.
func openInput() (fd uintptr, handedOver func(), err error) {
	if !inBackground() {
		return 0, func() {}, nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	return theirs.Fd(), func() {
		_ = theirs.Close()
		go relayTerminal(ours)
	}, nil
}

// inBackground reports whether input is this session's terminal, and others have the use of it.
func inBackground() bool {
	foreground, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	return err == nil && foreground != syscall.Getpgrp()
}

// relayTerminal copies what is typed while the job is in the foreground.
func relayTerminal(to *os.File) {
	defer to.Close()
	signal.Ignore(syscall.SIGTTIN) // a read in the background now fails, instead of stopping gorun
	for {
		if _, err := io.Copy(to, os.Stdin); !errors.Is(err, syscall.EIO) {
			return
		}
		time.Sleep(200 * time.Millisecond) // no signal announces fg to a running job
	}
}
