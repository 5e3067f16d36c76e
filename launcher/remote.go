package launcher

import (
	"errors"
	"os"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/hosts"
	"github.com/gorun-mpi/gorun/internal/remote"
)

// startRemote begins to start the agent of another host. Its link can be used at once.
func startRemote(shell remote.Shell, where hosts.Host) *host {
	session := remote.Start(shell, where)
	h := &host{name: where.Name, link: control.NewConn(session), session: session}
	h.wait = func(done bool) error { return errors.New(session.Wait(done || !h.dropped.Load())) }
	return h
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
