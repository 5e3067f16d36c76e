package launcher

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/control"
)

// openInput returns the descriptor that rank 0 should read, and a function to
// call once the agent has it.
//
// As a rule that is standard input itself: nothing is copied or read ahead, and
// a terminal stays a terminal. But a job started in the background would then
// take what is typed for the shell, so it gets a pipe instead.
func openInput(hasRankZero bool) (fd uintptr, handedOver func(), err error) {
	if !hasRankZero || !inBackground() {
		return 0, func() {}, nil
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return 0, nil, err
	}
	return theirs.Fd(), func() {
		_ = theirs.Close()
		go relayInput(ours)
	}, nil
}

// inBackground reports whether input is this session's terminal, and others have the use of it.
func inBackground() bool {
	foreground, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	return err == nil && foreground != syscall.Getpgrp()
}

func hasTerminal() bool {
	_, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	return err == nil
}

// remoteInput is the standard input of a rank 0 on another host. A slow reader
// holds up the writer, and never the link.
type remoteInput struct {
	link     *control.Conn
	inFlight chan<- struct{} // the supervisor takes one out for each MoreIn
}

func (r *remoteInput) Write(p []byte) (int, error) {
	if len(p) > 0 {
		r.send(p)
	}
	return len(p), nil
}

func (r *remoteInput) Close() error {
	r.send(nil)
	return nil
}

func (r *remoteInput) send(data []byte) {
	r.inFlight <- struct{}{}
	r.link.Send(control.Message{Kind: control.Input, Data: data})
}

// relayInput copies standard input, and from a terminal only while the job is in the foreground.
func relayInput(to io.WriteCloser) {
	defer to.Close()
	signal.Ignore(syscall.SIGTTIN) // a read in the background now fails, instead of stopping gorun
	for {
		if _, err := io.Copy(to, stdFile{os.Stdin}); !errors.Is(err, syscall.EIO) || !hasTerminal() {
			return
		}
		time.Sleep(200 * time.Millisecond) // no signal announces fg to a running job
	}
}
