// Package remote starts gorun on another host, over one connection of ssh or
// srun, with nothing installed there but a POSIX shell.
//
//	gorun                                     start.sh
//	  │ ── digest, size and path of gorun ──►   │
//	  │ ◄─ "gorun-start: send Linux x86_64" ─   │  only if the host lacks
//	  │ ── the executable ──────────────────►   │  this very file
//	  │ ◄─ "gorun-start: ready" ───────────── gorun -internal-host
//	  │ ◄═════════════ the link ═════════════►  │
//
// Whatever else comes before "ready" is a login script's output, and is
// shown only if the start fails.
package remote

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/proc"
)

// exitTime is how long a remote shell may run on after its link has closed.
const exitTime = time.Second

// A Session is the link to one host. Reads and writes wait until gorun runs there.
type Session struct {
	cmd     *exec.Cmd
	in, out *os.File
	reader  *bufio.Reader
	output  tailBuffer

	handshakeDone chan struct{} // closed once the start has succeeded, or err is set
	err           error
	started       atomic.Bool
}

// shells holds the process ids of the sessions that have not been waited for.
var shells sync.Map

// IsShell reports whether a child of this process belongs to a session.
func IsShell(pid int) bool {
	_, ok := shells.Load(pid)
	return ok
}

// Start runs a command that a [Shell] made, and does not wait for the host.
func Start(cmd *exec.Cmd) (*Session, error) {
	theirIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirIn.Close()
	out, theirOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer theirOut.Close()
	s := &Session{cmd: cmd, in: in, out: out, reader: bufio.NewReader(out), handshakeDone: make(chan struct{})}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = theirIn, theirOut, &s.output
	cmd.WaitDelay = 100 * time.Millisecond               // a master that ssh leaves running keeps the pipe
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true} // Ctrl-C is for the ranks, not for their link
	if err := cmd.Start(); err != nil {
		return nil, errors.Join(proc.Advise(err), s.Close())
	}
	shells.Store(cmd.Process.Pid, nil)
	go func() {
		defer close(s.handshakeDone)
		s.err = handshake(s.reader, s.in, &s.output)
		s.started.Store(s.err == nil)
	}()
	return s, nil
}

// Started reports whether gorun has run on the host.
func (s *Session) Started() bool { return s.started.Load() }

func (s *Session) Read(p []byte) (int, error) {
	if <-s.handshakeDone; s.err != nil {
		return 0, s.err
	}
	return s.reader.Read(p)
}

func (s *Session) Write(p []byte) (int, error) {
	if <-s.handshakeDone; s.err != nil {
		return 0, s.err
	}
	return s.in.Write(p)
}

// Close ends the link, which the host takes as the order to kill its ranks.
func (s *Session) Close() error { return errors.Join(s.in.Close(), s.out.Close()) }

// Wait follows Close. It returns once the remote shell has ended, with how it
// did and what it said. Unless graceful, it ends the shell at once.
func (s *Session) Wait(graceful bool) (report string) {
	<-s.handshakeDone
	limit := exitTime
	if !graceful {
		limit = 0
	}
	// SIGTERM first, so that srun can cancel its step.
	term := time.AfterFunc(limit, func() { _ = s.cmd.Process.Signal(syscall.SIGTERM) })
	kill := time.AfterFunc(limit+exitTime, func() { _ = s.cmd.Process.Kill() })
	_ = s.cmd.Wait() // its state says more
	shells.Delete(s.cmd.Process.Pid)
	term.Stop()
	kill.Stop()
	if errors.Is(s.err, errCannotCopy) {
		return s.err.Error()
	}
	return fmt.Sprintf("%s ended with %v%s", filepath.Base(s.cmd.Path), s.cmd.ProcessState, s.Output())
}

// Output returns the last output of the remote shell, in indented lines that each start with a newline.
func (s *Session) Output() string { return s.output.indented() }

// maxOutput is how much of a remote shell's output is kept.
const maxOutput = 8 << 10

// A tailBuffer keeps the end of what is written to it.
type tailBuffer struct {
	mu   sync.Mutex
	text []byte // guarded by mu
}

func (t *tailBuffer) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-maxOutput):]
	return len(p), nil
}

func (t *tailBuffer) indented() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var text strings.Builder
	for line := range strings.Lines(string(t.text)) {
		if line = strings.TrimSpace(line); line != "" {
			text.WriteString("\n  " + line)
		}
	}
	return text.String()
}
