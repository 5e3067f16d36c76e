//go:build rdma && linux

package rdma

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/qos"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

const (
	slotSize     = 8 << 10
	maxCopy      = slotSize - frameSize
	receiveSlots = 256
	maxInline    = 192 // with the request's own words, four cache lines
	maxReads     = 16

	sendDepth   = 64
	sendWindow  = sendDepth - 8 // the rest is kept for the transport's own frames
	signalEvery = 16
	accessDepth = 16

	// The completion queue begins with room for about 50 peers. What is shared is for
	// receives, and for what destroyed queue pairs have left.
	firstCompletions  = 4<<10 - 1
	sharedCompletions = receiveSlots + 2*sendDepth
)

// The driver guards an iface, but for its registrar and tickDue.
type iface struct {
	completions *verbs.CompletionQueue
	polled      []verbs.Completion // by Arm, for Progress
	receives    *verbs.ReceiveQueue
	inbox       *block
	emptied     []uint32 // slots of the inbox that are yet to be posted again
	slots       slotPool

	byPeer map[uct.Peer]*endpoint // until they end
	byQP   map[uint32]*endpoint   // until their queue pairs are destroyed
	// senders are keyed by the high half of a request's id. A receive has 0 there.
	senders    map[uint32]sender
	lastSender uint32
	deferred   []func()

	chain  []verbs.Request // scratch
	inline []byte          // scratch, as long as a request can hold

	timer   *time.Timer // nil while there is no queue pair
	tickDue atomic.Bool

	*registrar
	config uct.Config
	port   port
	closed bool
}

// A sender is the owner of a queue pair's send queue.
type sender interface {
	// complete takes the outcome of the request whose id has this low half.
	complete(serial uint32, status verbs.Status)
}

func (f *iface) open() error {
	ports, err := findPorts()
	if err != nil {
		return err
	}
	if f.port, err = choose(ports, f.config.Devices); err != nil {
		return err
	}
	marks, err := qos.Read(f.port.Ethernet)
	if err != nil {
		return err
	}
	device, err := verbs.Open(f.port.Device)
	if err != nil {
		return err
	}
	f.registrar, f.slots.device = newRegistrar(device, f.port, marks), device
	if f.inbox, err = newBlock(device, receiveSlots); err != nil {
		return err
	}
	if f.completions, err = device.NewCompletionQueue(firstCompletions, sharedCompletions); err != nil {
		return err
	}
	if f.receives, err = device.NewReceiveQueue(receiveSlots); err != nil {
		return err
	}
	for i := range uint32(receiveSlots) {
		f.emptied = append(f.emptied, i)
	}
	f.chain = make([]verbs.Request, 0, verbs.MaxBatch)
	return errors.Join(f.refill(), f.slots.grow(), f.measureInline())
}

// measureInline finds out by trying, since no device says how much it can send inline.
func (f *iface) measureInline() (err error) {
	for _, size := range []int{maxInline, 96, frameSize} {
		var qp *verbs.QueuePair
		if qp, err = f.device.NewQueuePair(f.messageQP(size)); err == nil {
			qp.Close()
			f.inline = make([]byte, size)
			break
		}
	}
	return err
}

func (f *iface) messageQP(inline int) verbs.QueuePairConfig {
	return verbs.QueuePairConfig{Completions: f.completions, Receives: f.receives, Depth: sendDepth, Inline: inline}
}

// newQP makes a queue pair that s sends on, and returns the high half of its requests' ids.
func (f *iface) newQP(config verbs.QueuePairConfig, s sender) (*verbs.QueuePair, uint32, error) {
	qp, err := f.device.NewQueuePair(config)
	if err != nil {
		return nil, 0, explain(err)
	}
	for f.lastSender++; f.lastSender == 0 || f.senders[f.lastSender] != nil; {
		f.lastSender++
	}
	f.senders[f.lastSender] = s
	return qp, f.lastSender, nil
}

// Attributes gives costs that rank the transport after shared memory and before TCP. They are not measurements.
func (f *iface) Attributes() uct.Attributes {
	return uct.Attributes{MaxShort: len(f.inline) - frameSize, MaxCopy: maxCopy, Latency: 2 * time.Microsecond, Bandwidth: 6e9}
}

func (f *iface) Address() []byte { return f.port.site().encode() }

func (f *iface) Reach(worker uct.WorkerID, address []byte) error {
	remote, err := decodeSite(address)
	switch {
	case err != nil:
		return err
	case worker == f.config.Worker:
		return errors.New("rdma: it does not reach its own worker")
	default:
		return f.reach(remote)
	}
}

func (f *iface) reach(remote site) error {
	switch local := f.port.site(); {
	case f.config.LoopbackOnly && remote != local:
		return errors.New("rdma: the peer is on another port, and this worker keeps to its own host")
	case remote.network() != local.network():
		return fmt.Errorf("rdma: the peer is on %v, and this worker on %v", remote.network(), local.network())
	case !local.ethernet && [8]byte(remote.gid[:]) != [8]byte(local.gid[:]):
		return errors.New("rdma: the peer is on another InfiniBand subnet")
	default:
		return nil
	}
}

func (f *iface) Connect(uct.Peer, []byte, uct.Receiver) (uct.Endpoint, error) {
	return nil, errors.New("rdma: it connects only endpoint to endpoint; use NewEndpoint and Pair")
}

func (f *iface) Close() error {
	if f.closed {
		return nil
	}
	for _, e := range f.byPeer {
		e.Close()
	}
	f.awaitGoodbyes()
	for _, e := range f.byQP {
		e.destroy()
	}
	f.release()
	return nil
}

// awaitGoodbyes spares peers the seconds that a probe takes to find this side gone.
func (f *iface) awaitGoodbyes() {
	const limit = 50 * time.Millisecond
	deadline := time.Now().Add(limit)
	for _, e := range f.byQP {
		for !e.peerGone && e.signalled != e.completed && time.Now().Before(deadline) {
			if f.poll() == 0 {
				time.Sleep(20 * time.Microsecond)
			}
		}
	}
}

// release frees as much as open has made.
func (f *iface) release() {
	f.closed, f.deferred, f.polled = true, nil, nil
	if f.timer != nil {
		f.timer.Stop()
	}
	if f.receives != nil {
		f.receives.Close()
	}
	if f.completions != nil {
		f.config.Bell.Unwatch(f.completions.Descriptor())
		f.completions.Close()
	}
	if f.inbox != nil {
		f.inbox.close()
	}
	f.slots.close()
	if f.registrar != nil {
		f.closeDevice()
	}
}
