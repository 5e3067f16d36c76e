//go:build rdma && linux

package rdma

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/qos"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// A registrar is the part of an interface that any goroutine may use.
type registrar struct {
	device *verbs.Device
	// own is what the addresses of all endpoints have in common.
	own            address
	port, gidIndex uint8
	marks          qos.Marks

	// mu guards the rest, and keeps the device open.
	mu       sync.Mutex
	live     map[*registration]struct{} // nil once the device is closed
	loopback *loopback                  // made on first use
}

func newRegistrar(device *verbs.Device, p port, marks qos.Marks) *registrar {
	return &registrar{
		device: device, port: p.Number, gidIndex: p.gid.Index, marks: marks, live: map[*registration]struct{}{},
		own: address{site: p.site(), mtu: p.MTU, reads: uint8(min(device.MaxReads, maxReads))},
	}
}

func (r *registrar) pathTo(to address, local, remote qpEnd, rights verbs.Rights) verbs.Path {
	return verbs.Path{
		Port: r.port, GIDIndex: r.gidIndex, Global: r.own.global || to.global, GID: to.gid, LID: to.lid, Marks: r.marks,
		MTU: min(r.own.mtu, to.mtu), Reads: min(r.own.reads, to.reads), Timeout: ackTimeout, Rights: rights,
		RemoteQP: remote.number, LocalSequence: local.sequence, RemoteSequence: remote.sequence,
	}
}

func (r *registrar) Atomicity() uct.Atomicity {
	switch {
	case r.device.GlobalAtomics:
		return uct.AtomicOnHost
	case r.device.HasAtomics:
		return uct.AtomicOnDevice
	default:
		return uct.NoAtomics
	}
}

func (r *registrar) rights(use uct.Use) verbs.Rights {
	switch {
	case use == uct.Source:
		return verbs.RemoteRead
	case use == uct.Sink:
		return verbs.LocalWrite
	case r.device.HasAtomics:
		return verbs.LocalWrite | verbs.RemoteRead | verbs.RemoteWrite | verbs.RemoteAtomic
	default:
		return verbs.LocalWrite | verbs.RemoteRead | verbs.RemoteWrite
	}
}

func (r *registrar) Register(buffer []byte, use uct.Use) (uct.Registration, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.live == nil:
		return nil, errors.New("rdma: the interface is closed")
	case len(buffer) == 0:
		return nil, errors.New("rdma: an empty buffer cannot be registered")
	}
	region, err := r.device.RegisterAtRandomAddress(buffer, r.rights(use))
	if err != nil {
		return nil, explain(err)
	}
	g := &registration{registrar: r, region: region, size: len(buffer), use: use}
	r.live[g] = struct{}{}
	return g, nil
}

func (r *registrar) closeDevice() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for g := range r.live {
		g.closed.Store(true)
		g.region.Close()
	}
	r.live = nil
	r.closeLoopback()
	r.device.Close()
}

type registration struct {
	registrar *registrar
	region    *verbs.Region
	size      int
	use       uct.Use
	closed    atomic.Bool // changed under the registrar's lock
}

func (g *registration) Close() {
	r := g.registrar
	r.mu.Lock()
	defer r.mu.Unlock()
	if !g.closed.Swap(true) {
		delete(r.live, g)
		g.region.Close()
	}
}

// A remoteKey is what a peer needs to reach a registration. Numbers are little-endian.
//
//	| address 8 | key 4 |
type remoteKey struct {
	address uint64
	key     uint32
}

func (k remoteKey) encode() []byte {
	return binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(nil, k.address), k.key)
}

func decodeRemoteKey(b []byte) (remoteKey, error) {
	if len(b) != 12 {
		return remoteKey{}, fmt.Errorf("rdma: these %d bytes are not a memory's key", len(b))
	}
	return remoteKey{binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint32(b[8:])}, nil
}

func (g *registration) remoteKey() remoteKey { return remoteKey{g.region.Address, g.region.RemoteKey} }

func (g *registration) Key() []byte { return g.remoteKey().encode() }

func (g *registration) Modify(a uct.Access) (uint64, error) {
	r := g.registrar
	r.mu.Lock()
	defer r.mu.Unlock()
	request, err := newRequest(a, g.remoteKey())
	switch {
	case err != nil:
		return 0, err
	case g.closed.Load() || g.use != uct.Exposed || a.Verb < uct.FetchAdd || a.Offset > g.size-8:
		return 0, fmt.Errorf("rdma: %w", uct.ErrAccess)
	case r.loopback == nil:
		err = r.openLoopback()
	}
	var old uint64
	if err == nil {
		old, err = r.loopback.run(request)
	}
	if err != nil {
		r.closeLoopback()
		return 0, explain(err)
	}
	return old, nil
}
