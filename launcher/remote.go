package launcher

import (
	"errors"
	"fmt"
	"os"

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
