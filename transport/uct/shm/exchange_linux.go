//go:build !portable

package shm

import (
	"errors"
	"fmt"
	"net"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/link"
)

// After the handshake, all that crosses a socket is these single bytes.
const (
	signalDoorbell      byte = iota // wakes a sleeper
	signalMemory                    // memfds are attached
	signalNoDescriptors             // the sender has run out, and hangs up
	signalNoSegment                 // the segment that was asked for is closed
)

var errNoSegment = errors.New("its owner has closed it")

// mappings are the shared memory of one endpoint.
type mappings struct {
	pair   []byte
	bulk   []byte // the peer's
	dialed bool
}

func (m mappings) unmap() {
	for _, memory := range [...][]byte{m.pair, m.bulk} {
		if memory != nil {
			_ = unix.Munmap(memory)
		}
	}
}

// exchange swaps memory on a connection whose peer has proved the key. The dialer
// sends its bulk area and a pair, and the acceptor answers with its own bulk area. In this
// order, a side that runs out of descriptors does so before the other is connected.
func (f *iface) exchange(conn link.Conn, dialed bool) (mappings, error) {
	m := mappings{dialed: dialed}
	side := f.exchangeAsAcceptor
	if dialed {
		side = f.exchangeAsDialer
	}
	err := side(conn, &m)
	if err != nil {
		m.unmap()
		if fdlimit.Reached(err) {
			_, _ = conn.Write([]byte{signalNoDescriptors})
		}
	}
	return m, err
}

func (f *iface) exchangeAsDialer(conn link.Conn, m *mappings) error {
	fd, pair, err := createMemory("gorun-pair", pairSize, true)
	if err != nil {
		return err
	}
	m.pair = pair
	err = sendMemory(conn, f.bulkFD, fd)
	_ = unix.Close(fd)
	if err != nil {
		return err
	}
	fds, err := receiveMemory(conn, 1)
	if err != nil {
		return err
	}
	defer closeAll(fds)
	m.bulk, err = mapMemory(fds[0], bulkSize, unix.PROT_READ)
	return err
}

func (f *iface) exchangeAsAcceptor(conn link.Conn, m *mappings) error {
	fds, err := receiveMemory(conn, 2)
	if err != nil {
		return err
	}
	defer closeAll(fds)
	if m.bulk, err = mapMemory(fds[0], bulkSize, unix.PROT_READ); err != nil {
		return err
	}
	if m.pair, err = mapMemory(fds[1], pairSize, unix.PROT_READ|unix.PROT_WRITE); err != nil {
		return err
	}
	return sendMemory(conn, f.bulkFD)
}

func sendMemory(conn link.Conn, fds ...int) error {
	_, _, err := conn.(*net.UnixConn).WriteMsgUnix([]byte{signalMemory}, unix.UnixRights(fds...), nil)
	return err
}

// receiveMemory returns exactly count descriptors.
func receiveMemory(conn link.Conn, count int) ([]int, error) {
	var signal [1]byte
	rights := make([]byte, unix.CmsgSpace(4*count))
	n, rightsLength, flags, _, err := conn.(*net.UnixConn).ReadMsgUnix(signal[:], rights)
	if err != nil || n == 0 {
		return nil, fmt.Errorf("the peer hung up: %w", uct.ErrClosed)
	}
	var fds []int
	messages, _ := unix.ParseSocketControlMessage(rights[:rightsLength])
	for _, message := range messages {
		some, _ := unix.ParseUnixRights(&message)
		fds = append(fds, some...)
	}
	switch {
	case signal[0] == signalNoDescriptors:
		err = fdlimit.ErrPeer
	case signal[0] == signalNoSegment:
		err = errNoSegment
	case flags&unix.MSG_CTRUNC != 0 && len(fds) < count:
		// This is all that the kernel says when it has no descriptor to give.
		err = fmt.Errorf("receiving shared memory: %w", unix.EMFILE)
	case signal[0] != signalMemory || len(fds) != count:
		err = fmt.Errorf("the peer sent %d descriptors, not %d", len(fds), count)
	default:
		return fds, nil
	}
	closeAll(fds)
	return nil, err
}

func closeAll(fds []int) {
	for _, fd := range fds {
		_ = unix.Close(fd)
	}
}
