package launcher

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/agent"
	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/remote"
)

// startRemote begins to start the agent of another host. Its link can be used at once.
func startRemote(shell remote.Shell, where hosts.Host) (*host, error) {
	session, err := remote.Start(shell(where))
	if err != nil {
		return nil, fmt.Errorf("cannot start the agent on %s: %w", where.Name, err)
	}
	h := &host{name: where.Name, link: control.NewConn(session), session: session}
	h.wait = func(done bool) error { return errors.New(session.Wait(done || !h.dropped.Load())) }
	return h, nil
}

// sendProgram answers an agent that lacks a program. The agent checks what it gets.
func sendProgram(link *control.Conn, path string) {
	defer link.Send(control.Message{Kind: control.Piece})
	file, err := os.Open(path)
	if err != nil {
		return
	}
	defer file.Close()
	piece := make([]byte, 256<<10)
	for link.Flush() == nil {
		n, _ := file.Read(piece)
		if n == 0 {
			return
		}
		link.Send(control.Message{Kind: control.Piece, Data: piece[:n]})
	}
}

// serveHost stands in for gorun on another host: it starts the agent, and
// cleans up if that is killed. The link is standard input and output.
func serveHost() int {
	// A batch system signals every process, and gorun decides what follows.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	fmt.Print(remote.Ready)
	pid, err := forkAgent(visitorFlag, 0, 1)
	if err == nil {
		err = awaitLocal(pid)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "the agent:", err)
		return agent.StatusFailure
	}
	return 0
}

// visitorLink moves the link off the standard files, where a broken pipe would
// kill the agent before it had cleaned up.
func visitorLink() (*control.Conn, error) {
	fd, err := unix.FcntlInt(1, unix.F_DUPFD_CLOEXEC, 3)
	if err != nil {
		return nil, err
	}
	return control.NewConn(struct {
		io.Reader
		io.WriteCloser
	}{os.Stdin, os.NewFile(uintptr(fd), "link")}), nil
}
