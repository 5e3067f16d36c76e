// Package remote starts gorun on another host, over one connection of ssh or
// srun, with nothing installed there but a POSIX shell.
//
//	gorun                                     start.sh
//	  │ ── which gorun, and ulimit -n ──────►   │
//	  │ ◄─ "gorun-start: send Linux x86_64" ─   │  only if the host lacks
//	  │ ── the executable ──────────────────►   │  this very file
//	  │ ◄─ "gorun-start: ready" ───────────── gorun -internal-host
//	  │ ◄═════════════ the link ═════════════►  │
//
// Whatever else comes before "ready" is a login script's output, and is
// shown only if the start fails.
package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/internal/hosts"
)

// statusOfSSH is what ssh exits with when the fault is its own.
const statusOfSSH = 255

var errDropped = errors.New("the login was dropped")

// A Session is the link to one host. Reads and writes wait until gorun runs there.
type Session struct {
	handshakeDone chan struct{} // closed once the start has succeeded, or err is set
	err           error
	logins        int
	started       atomic.Bool

	mu     sync.Mutex // guards calls of cancel, and shell until handshakeDone
	cancel func()     // lets no further shell start
	shell  *process   // the latest, or nil
}

// Start begins to start gorun on a host, and does not wait for it.
func Start(shell Shell, host hosts.Host) *Session {
	ctx, cancel := context.WithCancel(context.Background())
	s := &Session{handshakeDone: make(chan struct{}), cancel: cancel}
	go func() {
		defer close(s.handshakeDone)
		s.err = s.login(ctx, shell, host)
		for errors.Is(s.err, errDropped) && s.logins < maxLogins {
			select {
			case <-ctx.Done():
				return
			case <-time.After(backoff(s.logins)):
				s.err = s.login(ctx, shell, host)
			}
		}
		s.started.Store(s.err == nil)
	}()
	return s
}

// login runs the remote shell once. It returns errDropped only if the host has written
// nothing. An agent does nothing before Ready has come, so no retry runs anything twice.
func (s *Session) login(ctx context.Context, shell Shell, host hosts.Host) error {
	endTurn, ok := shell.pacer.await(ctx.Done())
	if !ok {
		return ctx.Err()
	}
	defer endTurn(unknown)
	cmd, err := shell.command(ctx, host)
	if err != nil {
		return err
	}
	p, err := s.startShell(ctx, cmd, shell.shielded)
	if err != nil {
		return err
	}
	if err := introduce(p.in, shell.fileLimit()); err != nil {
		return err
	}
	if _, err = p.reader.Peek(1); err == nil {
		endTurn(authenticated)
		return handshake(p.reader, p.in, &p.output)
	}
	if shell.pacer != nil && errors.Is(err, io.EOF) {
		_ = p.close()
		p.cmd.WaitDelay = exitTime // its last words decide, so a busy machine must not lose them
		if p.wait(exitTime); p.cmd.ProcessState.ExitCode() == statusOfSSH && wasDropped(p.output.String()) {
			endTurn(dropped)
			return errDropped
		}
	}
	return err
}

func (s *Session) startShell(ctx context.Context, cmd *exec.Cmd, shielded bool) (p *process, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	s.logins++
	s.shell, err = startProcess(cmd, shielded)
	return s.shell, err
}

// Started reports whether gorun has run on the host.
func (s *Session) Started() bool { return s.started.Load() }

// Await is Started, once the login has succeeded or failed.
func (s *Session) Await() bool {
	<-s.handshakeDone
	return s.Started()
}

func (s *Session) Read(p []byte) (int, error) {
	if <-s.handshakeDone; s.err != nil {
		return 0, s.err
	}
	return s.shell.reader.Read(p)
}

func (s *Session) Write(p []byte) (int, error) {
	if <-s.handshakeDone; s.err != nil {
		return 0, s.err
	}
	return s.shell.in.Write(p)
}

// Close ends the link, which the host takes as the order to kill its ranks.
func (s *Session) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cancel(); s.shell == nil {
		return nil
	}
	return s.shell.close()
}

// Wait follows Close. It returns once the remote shell has ended, with how it
// did and what it said. Unless graceful, it ends the shell at once.
func (s *Session) Wait(graceful bool) (report string) {
	if <-s.handshakeDone; s.shell == nil {
		return s.err.Error()
	}
	limit := exitTime
	if !graceful {
		limit = 0
	}
	switch s.shell.wait(limit); {
	case errors.Is(s.err, errCannotCopy):
		return s.err.Error()
	case errors.Is(s.err, errDropped) && s.logins > 1:
		return fmt.Sprintf("%d logins were dropped, and the last %s", s.logins, s.shell.report())
	}
	return s.shell.report()
}

// Output returns the last output of the remote shell, in indented lines that each start with a newline.
func (s *Session) Output() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.shell == nil {
		return ""
	}
	return s.shell.output.indented()
}
