package engine

import (
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/internal/spin"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Worker owns one interface of each transport, and all that is sent and
// received through them. It is safe for concurrent use.
type Worker struct {
	// mu guards the rest of the worker, and all its endpoints, channels and operations.
	mu spin.Mutex

	config    Config
	id        uct.WorkerID
	address   []byte
	bell      *uct.Bell
	carriers  []*carrier
	unopened  []exclusion
	endpoints map[uct.Peer]*Endpoint
	banished  map[uct.Peer]bool
	channels  channelSet
	sessions  sessionSet
	closed    bool
	// published says that the address has been given out, so that peers may come unasked.
	published atomic.Bool

	// backlog holds the lanes that have something left to push.
	backlog []*lane
	// chores are steps that may end an endpoint. They wait for the top of a poll, where no lane or message is half changed.
	chores []func()

	driver   driverState
	room     room
	pools    pools
	handlers handlerState
	drain    drainState
	notices  noticeQueue
	ticker   lockedTimer // looks at the lanes
	// cancelledCopies is the memory that cancelled sends hold, or have reserved.
	cancelledCopies int
	// memoryService starts the service on first use. A peer can have a key only after that.
	memoryService func() (*memoryService, error)
}

// NewWorker opens the transports. The worker makes progress by itself until it is closed.
func NewWorker(config Config) (*Worker, error) {
	bell, err := uct.NewBell()
	if err != nil {
		return nil, fmt.Errorf("ucp: %w", err)
	}
	config.setDefaults()
	w := &Worker{config: config, id: uct.WorkerID(randomID()), bell: bell, endpoints: map[uct.Peer]*Endpoint{}, banished: map[uct.Peer]bool{}}
	w.room.init(config.Peers)
	w.pools.worker, w.pools.heldBack.op = w, &operation{worker: w}
	w.memoryService = sync.OnceValues(w.startMemoryService)
	if err := w.openTransports(); err != nil {
		return nil, errors.Join(fmt.Errorf("ucp: %w", err), w.closeTransports())
	}
	w.address = w.describe().pack()
	w.startBackground()
	return w, nil
}

// randomID returns a number that cannot be guessed, and is not 0.
func randomID() uint64 {
	var random [8]byte
	_, _ = rand.Read(random[:]) // it never fails
	return binary.LittleEndian.Uint64(random[:]) | 1
}

// Address returns what a peer passes to [Worker.Connect]. From the first call on,
// any worker that has the key may connect, whatever a [Listener] would decide.
func (w *Worker) Address() []byte {
	w.published.Store(true)
	return slices.Clone(w.address)
}

// Flush is [Endpoint.Flush] on every endpoint, but for those that fail meanwhile.
func (w *Worker) Flush(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	_, err := w.flush(ctx, w.endpointList())
	return err
}

// Shutdown closes the listeners, then every endpoint gracefully, as far as ctx lets it, and then the worker.
func (w *Worker) Shutdown(ctx context.Context) error {
	listenErr := w.closeListeners()
	w.mu.Lock()
	endpoints := w.endpointList()
	for _, ep := range endpoints {
		ep.beginClose(ErrClosed)
	}
	var err error
	for _, ep := range endpoints {
		if err = ep.awaitEnd(ctx); err != nil {
			break
		}
	}
	w.mu.Unlock()
	return errors.Join(listenErr, err, w.Close())
}

// Close ends the worker by force: pending operations fail with [ErrClosed], and peers see a reset.
// Handlers that are running may outlast it.
func (w *Worker) Close() error {
	w.mu.Lock()
	if w.closed {
		w.mu.Unlock()
		return nil
	}
	w.closed = true
	// Endpoints go first, or peers would hear that their messages were handled, or refused.
	for _, ep := range w.endpointList() {
		ep.end(ErrClosed)
	}
	for _, ch := range w.channels.list() {
		ch.fail(ErrClosed)
	}
	for s := range w.sessions.all { // the requests that were never answered
		s.step(managerFailed, ErrClosed)
	}
	w.stopTimers()
	w.summonBackground()
	w.mu.Unlock()

	err := w.closeListeners()
	w.sessions.running.Wait()
	<-w.driver.backgroundDone
	w.mu.Lock()
	defer w.mu.Unlock()
	return errors.Join(err, w.closeTransports())
}

func (w *Worker) closeListeners() error {
	w.mu.Lock()
	listeners := slices.Collect(maps.Keys(w.sessions.listeners))
	w.mu.Unlock()
	var errs []error
	for _, l := range listeners {
		errs = append(errs, l.Close())
	}
	return errors.Join(errs...)
}

func (w *Worker) stopTimers() {
	w.room.stallTimer.stop()
	w.drain.timer.stop()
	w.ticker.stop()
}

func (w *Worker) endpointList() []*Endpoint {
	list := slices.Collect(maps.Values(w.endpoints))
	for _, ep := range w.sessions.bySource {
		if ep.peer.Worker == 0 { // a dial that has no answer yet
			list = append(list, ep)
		}
	}
	return list
}
