package agent

import (
	"os"

	"github.com/gorun-mpi/gorun/internal/control"
)

// InputWindow is how many [control.Input] messages may be on their way to the rank that reads them.
const InputWindow = 16

// openInput gives that rank a pipe, and feeds it what gorun sends.
func (a *agent) openInput() error {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	a.inputPipe, a.input = theirs, theirs.Fd()
	a.inputQueue = make(chan []byte, InputWindow)
	go func() {
		defer ours.Close()
		for data := <-a.inputQueue; len(data) > 0; data = <-a.inputQueue {
			if _, err := ours.Write(data); err != nil {
				return
			}
			a.link.Send(control.Message{Kind: control.MoreIn})
		}
	}()
	return nil
}
