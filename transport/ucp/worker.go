package ucp

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/internal/engine/progress"
	"github.com/gorun-mpi/gorun/internal/engine/wireup"
	"github.com/gorun-mpi/gorun/internal/rma"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
)

// A Worker owns one interface of each transport, and all that is sent and
// received through them. It is safe for concurrent use.
type Worker struct {
	inner    *engine.Worker
	memory   *rma.Service
	managers []uct.Manager
	// driver is the engine's lock. It also guards what follows, and every session, listener and stream.
	driver    *progress.Driver
	sessions  map[*session]struct{}
	listeners map[*Listener]struct{}
	// running counts the managers' connections that have not ended, and name lookups.
	running sync.WaitGroup
}

// NewWorker opens the transports. The worker makes progress by itself until it is closed.
func NewWorker(config Config) (*Worker, error) {
	w := &Worker{managers: config.Managers, sessions: map[*session]struct{}{}, listeners: map[*Listener]struct{}{}}
	if len(w.managers) == 0 {
		w.managers = all.Managers()
	}
	inner, err := engine.NewWorker(config.forEngine(w))
	if err != nil {
		return nil, err
	}
	w.inner, w.driver, w.memory = inner, inner.Driver(), rma.NewService(inner)
	return w, nil
}

// Address returns what a peer passes to [Worker.Connect]. From the first call on,
// any worker that has the key may connect, whatever a [Listener] would decide.
func (w *Worker) Address() []byte { return w.inner.Address() }

// WorkerOf returns the id of the worker that has this address.
func WorkerOf(packed []byte) (uct.WorkerID, error) { return engine.WorkerOf(packed) }

// Connect returns the endpoint for the worker that has this address, which may be
// this one. It does not block: sends wait, in order, until a lane is up. It fails
// at once if no transport can reach the peer, and says why for each.
func (w *Worker) Connect(packed []byte) (*Endpoint, error) {
	ep, err := w.inner.Connect(slices.Clone(packed))
	return endpointOf(ep), err
}

// Sender returns the endpoint that has this [Endpoint.Source], or nil if it has ended.
func (w *Worker) Sender(source int32) *Endpoint { return endpointOf(w.inner.Sender(source)) }

// Progress polls the transports once, and reports whether it found anything to do.
// Nobody needs to call it: it only spares a polling caller the wait for the background.
func (w *Worker) Progress() bool { return w.inner.Progress() }

// Flush is [Endpoint.Flush] on every endpoint, but for those that fail meanwhile.
func (w *Worker) Flush(ctx context.Context) error { return w.inner.Flush(ctx) }

// Shutdown closes the listeners, then every endpoint gracefully, as far as ctx lets it, and then the worker.
func (w *Worker) Shutdown(ctx context.Context) error {
	return errors.Join(w.closeListeners(), w.inner.Shutdown(ctx), w.Close())
}

// Close ends the worker by force: pending operations fail with [ErrClosed], and peers see a reset.
// Handlers that are running may outlast it.
func (w *Worker) Close() error {
	err := w.inner.Close()
	w.driver.Lock()
	for s := range w.sessions { // the requests that were never answered
		s.step(wireup.ManagerFailed, ErrClosed)
	}
	w.driver.Unlock()
	defer w.running.Wait()
	return errors.Join(err, w.closeListeners())
}

func (w *Worker) closeListeners() error {
	w.driver.Lock()
	listeners := slices.Collect(maps.Keys(w.listeners))
	w.driver.Unlock()
	var errs []error
	for _, l := range listeners {
		errs = append(errs, l.Close())
	}
	return errors.Join(errs...)
}
