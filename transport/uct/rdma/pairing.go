//go:build rdma && linux

package rdma

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/gorun-mpi/gorun/internal/keyproof"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// A helloState decides who says hello first. A packet to a queue pair that is not yet
// connected is lost, which costs a time-out, and a few of those end the queue pair. So a side
// that gives out its address after pairing says so in it, and waits to be greeted.
type helloState struct {
	// awaited says that the peer may have an address from before Pair, and so may not speak first.
	awaited bool
	greeted bool
}

var errWrongKey = errors.New("rdma: the peer does not have this job's key")

func (f *iface) NewEndpoint(peer uct.Peer, receiver uct.Receiver) (uct.PairedEndpoint, error) {
	switch {
	case f.closed:
		return nil, fmt.Errorf("rdma: %w", uct.ErrClosed)
	case f.byPeer[peer] != nil:
		return nil, fmt.Errorf("rdma: worker %#x has an endpoint on link %d already", peer.Worker, peer.Link)
	}
	e := &endpoint{iface: f, receiver: receiver, peer: peer}
	e.accesses.endpoint = e
	var err error
	if e.qp, e.id, err = f.newQP(f.messageQP(len(f.inline)), e); err != nil {
		return nil, err
	}
	e.local = f.own
	e.local.qpEnd = endOf(e.qp)
	e.local.nonce = keyproof.NewNonce()
	f.byPeer[peer], f.byQP[e.qp.Number] = e, e
	f.startTimer()
	return e, nil
}

func endOf(qp *verbs.QueuePair) qpEnd { return qpEnd{qp.Number, rand.Uint32N(1 << 24)} }

func (e *endpoint) Address() []byte {
	a := e.local
	a.listening = e.state != unpaired
	e.awaited = !a.listening
	return a.encode()
}

func (e *endpoint) Pair(packed []byte) error {
	remote, err := decodeAddress(packed)
	if err != nil {
		return err
	}
	if e.state != unpaired {
		return errors.New("rdma: the endpoint is paired or closed already")
	}
	if err := e.iface.reach(remote.site); err != nil {
		return err
	}
	e.remote = remote
	// A probe is a write.
	if err := e.connect(e.qp, e.local.qpEnd, remote.qpEnd, verbs.RemoteWrite); err != nil {
		return err
	}
	if e.state = paired; remote.listening {
		e.greet()
		return nil
	}
	e.iface.deferred = append(e.iface.deferred, func() {
		if e.state == paired && e.awaited {
			e.greet()
		}
	})
	return nil
}

// The waits for an acknowledgement, as verbs.Path counts them. A packet is sent seven times.
const (
	ackTimeout        = 17 // 0.5 s
	patientAckTimeout = 18
	longestAckTimeout = 20 // it is also what the loss of a last packet costs
)

// ackTimeoutFor makes the seven tries last for a patient owner's timeout, as far as they can.
func ackTimeoutFor(peerTimeout time.Duration) uint8 {
	n := uint8(patientAckTimeout)
	for n < longestAckTimeout && 7*4096*time.Nanosecond<<n < peerTimeout {
		n++
	}
	return n
}

// connect joins one of the endpoint's queue pairs to one of the peer's.
func (e *endpoint) connect(qp *verbs.QueuePair, local, remote qpEnd, rights verbs.Rights) error {
	path := e.iface.pathTo(e.remote, local, remote, rights)
	if e.iface.config.Patient {
		path.Timeout = ackTimeoutFor(e.iface.config.PeerTimeout)
	}
	if err := qp.Connect(path); err != nil {
		return explain(fmt.Errorf("connecting to %v: %w", e.remote.ip(), err))
	}
	return nil
}

func (e *endpoint) greet() {
	if !e.greeted {
		e.greeted = true
		proof := keyproof.RDMAHello.Sum(e.iface.config.Key, e.transcript(e.iface.config.Worker, e.local, e.remote))
		e.sendControl(frame{kind: hello, header: decodeHeader(proof)})
	}
}

// transcript is what a worker's proof covers. The nonces keep it from being used twice, or sent back.
// They came with the addresses, so one frame each way does what takes a stream four.
func (e *endpoint) transcript(worker uct.WorkerID, from, to address) []byte {
	from.listening, to.listening = false, false
	le := binary.LittleEndian
	return slices.Concat(le.AppendUint64(nil, uint64(worker)), le.AppendUint64(nil, e.peer.Link), from.encode(), to.encode())
}

func (e *endpoint) onHello(proof []byte) {
	e.greet() // even a peer with another key, so that it too learns what is wrong
	if !keyproof.RDMAHello.Verify(proof, e.iface.config.Key, e.transcript(e.peer.Worker, e.remote, e.local)) {
		e.fail(errWrongKey)
	} else if e.state == paired {
		e.state = connected
		e.receiver.Connected()
	}
}
