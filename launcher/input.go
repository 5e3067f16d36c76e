package launcher

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/control"
)

// openInput returns the file that the rank Job.StdinRank should read, and a function to
// call once the agent has it.
//
// As a rule that is the job's own input: nothing is copied or read ahead, and
// a terminal stays a terminal. But a job started in the background would then
// take what is typed for the shell, so it gets a pipe instead.
func (s *supervisor) openInput(isHere bool) (_ *os.File, handedOver func(), err error) {
	if !isHere || s.job.Stdin == nil {
		null, err := os.Open(os.DevNull)
		return null, func() { _ = null.Close() }, err
	}
	if file, ok := s.job.Stdin.(*os.File); ok && (!s.readsTerminal() || inForeground()) {
		return file, func() {}, nil
	}
	theirs, ours, err := os.Pipe()
	return theirs, func() {
		_ = theirs.Close()
		go s.relayInput(ours)
	}, err
}

// readsTerminal reports whether the job's input is the terminal of a session whose job control applies to it.
func (s *supervisor) readsTerminal() bool {
	if !s.ownsProcess || s.job.Stdin != io.Reader(os.Stdin) {
		return false
	}
	_, err := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	return err == nil
}

func inForeground() bool {
	foreground, _ := unix.IoctlGetInt(0, unix.TIOCGPGRP)
	return foreground == syscall.Getpgrp()
}

// remoteInput is the standard input of a rank on another host. A slow reader
// holds up the writer, and never the link.
type remoteInput struct {
	link     *control.Conn
	inFlight chan<- struct{} // the supervisor takes one out for each MoreIn
	done     <-chan struct{}
}

// Write sends pieces that are short enough for the window to bound the memory.
func (r *remoteInput) Write(p []byte) (written int, err error) {
	for piece := range slices.Chunk(p, 32<<10) {
		if err := r.send(piece); err != nil {
			return written, err
		}
		written += len(piece)
	}
	return written, nil
}

func (r *remoteInput) Close() error { return r.send(nil) }

func (r *remoteInput) send(data []byte) error {
	select {
	case r.inFlight <- struct{}{}:
		r.link.Send(control.Message{Kind: control.Input, Data: data})
		return nil
	case <-r.done:
		return io.ErrClosedPipe
	}
}

// relayInput copies the job's input, and from a terminal only while the job is in the foreground.
func (s *supervisor) relayInput(to io.WriteCloser) {
	defer to.Close()
	switch from := s.job.Stdin.(type) {
	case nil:
	case *os.File: // as if the rank read it, which may not mind an error
		if s.readsTerminal() {
			signal.Ignore(syscall.SIGTTIN) // a read in the background now fails, instead of stopping gorun
		}
		for {
			if _, err := io.Copy(to, stdFile{from}); !errors.Is(err, syscall.EIO) || !s.readsTerminal() {
				return
			}
			time.Sleep(200 * time.Millisecond) // no signal announces fg to a running job
		}
	default:
		_, _ = io.Copy(to, checkedReader{from, s.inputFailures})
	}
}

// A checkedReader reports its error, which the rank would take for the end of its input.
type checkedReader struct {
	reader   io.Reader
	failures chan<- error
}

func (r checkedReader) Read(p []byte) (int, error) {
	n, err := r.reader.Read(p)
	if err != nil && err != io.EOF {
		r.failures <- err
	}
	return n, err
}
