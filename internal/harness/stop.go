package harness

import (
	"sync/atomic"

	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

// A Stopper keeps one rank from taking anything in, as if its process were stopped.
type Stopper struct{ worker atomic.Uint64 }

// Options join the ranks by a TCP that s can stop.
func (s *Stopper) Options() []mpi.Option {
	return []mpi.Option{WithCandidates(self.Transport{}, stoppable{stopper: s}), mpi.WithTransports("tcp")}
}

// Stop stops the rank that c belongs to.
func (s *Stopper) Stop(c *mpi.Comm) { s.worker.Store(uint64(Core(c).WorkerID())) }

// Resume undoes Stop.
func (s *Stopper) Resume() { s.worker.Store(0) }

type stoppable struct {
	tcp.Transport
	stopper *Stopper
}

func (s stoppable) Open(config uct.Config) (uct.Interface, error) {
	iface, err := s.Transport.Open(config)
	return stoppableInterface{iface, func() bool { return s.stopper.worker.Load() == uint64(config.Worker) }}, err
}

type stoppableInterface struct {
	uct.Interface
	isStopped func() bool
}

func (f stoppableInterface) Progress() int {
	if f.isStopped() {
		return 0
	}
	return f.Interface.Progress()
}
