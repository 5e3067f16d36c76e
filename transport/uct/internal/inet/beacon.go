package inet

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorun-mpi/gorun/transport/uct"
)

// A Beacon shows that a worker's process runs, which its kernel cannot. It has the port number of a transport, in the
// other protocol. So a peer whose messages go unanswered while the beacon answers is behind a firewall, and is not stopped.
//
// Over TCP it writes its answer to whoever connects, and over UDP it replies to its question. Both are 8 bytes of a hash of
// the worker's id. So no other program on that port passes for it, and no reply is longer than its cause, or causes another.
type Beacon struct {
	sockets []io.Closer
	running sync.WaitGroup
}

func beaconWords(worker uct.WorkerID) (question, answer [8]byte) {
	sum := sha256.Sum256(binary.LittleEndian.AppendUint64([]byte("beacon"), uint64(worker)))
	return [8]byte(sum[:]), [8]byte(sum[8:])
}

// OpenBeacon listens over "tcp" or "udp" at a site that [Listen] returned, as far as its port is free there.
func OpenBeacon(n *Network, network string, site Site, worker uct.WorkerID) *Beacon {
	b, ips := &Beacon{}, site.IPs
	if !n.loopbackOnly && !n.rules.Restricts() {
		ips = []netip.Addr{{}}
	}
	question, answer := beaconWords(worker)
	for _, ip := range ips {
		at := netip.AddrPortFrom(ip, site.Port)
		if network == "tcp" {
			if listener, err := net.ListenTCP(network, net.TCPAddrFromAddrPort(at)); err == nil {
				b.sockets = append(b.sockets, listener)
				b.running.Go(func() { answerConnections(listener, answer) })
			}
		} else if conn, err := net.ListenUDP(network, net.UDPAddrFromAddrPort(at)); err == nil {
			b.sockets = append(b.sockets, conn)
			b.running.Go(func() { answerDatagrams(conn, question, answer) })
		}
	}
	return b
}

func answerConnections(listener net.Listener, answer [8]byte) {
	for {
		switch conn, err := listener.Accept(); {
		case err == nil:
			_, _ = conn.Write(answer[:]) // a new socket has room
			_ = conn.Close()
		case errors.Is(err, net.ErrClosed):
			return
		default: // as when descriptors have run out
			time.Sleep(resendPause)
		}
	}
}

func answerDatagrams(conn *net.UDPConn, question, answer [8]byte) {
	for heard := make([]byte, len(question)+1); ; {
		n, from, err := conn.ReadFromUDPAddrPort(heard)
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if slices.Equal(heard[:n], question[:]) {
			_, _ = conn.WriteToUDPAddrPort(answer[:], from)
		}
	}
}

// Close never fails.
func (b *Beacon) Close() error {
	for _, socket := range b.sockets {
		_ = socket.Close()
	}
	b.running.Wait()
	return nil
}

// AskBeacon reports whether a worker's [Beacon] answers at any of these addresses.
func AskBeacon(ctx context.Context, network string, routes []netip.AddrPort, worker uct.WorkerID) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	var answered atomic.Bool
	var asking sync.WaitGroup
	for _, to := range routes {
		asking.Go(func() {
			if askBeaconAt(ctx, network, to, worker) {
				answered.Store(true)
				cancel()
			}
		})
	}
	asking.Wait()
	return answered.Load()
}

func askBeaconAt(ctx context.Context, network string, to netip.AddrPort, worker uct.WorkerID) bool {
	question, answer := beaconWords(worker)
	conn, err := beaconConn(ctx, network, to, question)
	if err != nil {
		return false
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var heard [8]byte
	_, err = io.ReadFull(conn, heard[:])
	return err == nil && heard == answer
}

// beaconConn returns the socket on which the answer would come.
func beaconConn(ctx context.Context, network string, to netip.AddrPort, question [8]byte) (net.Conn, error) {
	if network == "tcp" {
		return (&net.Dialer{KeepAlive: -1}).DialContext(ctx, network, to.String())
	}
	conn, err := net.ListenUDP(network, nil) // not connected, since a host with several addresses may reply from another
	if err != nil {
		return nil, err
	}
	if _, err := conn.WriteToUDPAddrPort(question[:], to); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}
