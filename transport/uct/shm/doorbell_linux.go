//go:build !portable

package shm

import (
	"errors"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// A doorbell is the datagram socket on which a worker in a host's segment sleeps, and from which it
// rings the others. It is abstract and unconnected, so a pair needs no descriptor. A datagram only wakes.
type doorbell int

const noDoorbell doorbell = -1

const doorbellPrefix = "gorun-bell-"

func appendDoorbellName(b []byte, name uint64) []byte {
	return strconv.AppendUint(append(b, doorbellPrefix...), name, 16)
}

func doorbellAddress(name uint64) *unix.SockaddrUnix {
	return &unix.SockaddrUnix{Name: string(appendDoorbellName([]byte("@"), name))}
}

func newDatagramSocket() (doorbell, error) {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	return doorbell(fd), os.NewSyscallError("socket", err)
}

func openDoorbell(name uint64) (doorbell, error) {
	d, err := newDatagramSocket()
	if err != nil {
		return noDoorbell, err
	}
	if err := unix.Bind(int(d), doorbellAddress(name)); err != nil {
		d.close()
		return noDoorbell, os.NewSyscallError("bind", err)
	}
	return d, nil
}

func (d doorbell) close() { _ = unix.Close(int(d)) }

// ring says whether the named worker is sure to wake, or is gone.
func (d doorbell) ring(name uint64) bool {
	if err := d.send(name); err == nil || errors.Is(err, unix.ECONNREFUSED) {
		return true
	}
	// A datagram counts against its sender's buffer until it is read, so some hundreds of sleepers that
	// have yet to run fill that. If a new socket has no room either, the receiver's queue is full.
	spare, err := newDatagramSocket()
	if err != nil {
		return false
	}
	defer spare.close()
	err = spare.send(name)
	return err == nil || errors.Is(err, unix.ECONNREFUSED) || errors.Is(err, unix.EAGAIN)
}

func (d doorbell) send(name uint64) error {
	var address [len(doorbellPrefix) + 16]byte
	return sock.Signal(int(d), appendDoorbellName(address[:0], name))
}

// readSocket takes one ring. Any more end the next sleep for nothing.
func (d doorbell) readSocket() {
	var signal [1]byte
	_, _ = sock.Read(int(d), signal[:], nil)
}

// doorbellExists is false only once the named worker has closed its interface, or died.
func doorbellExists(name uint64) bool {
	probe, err := newDatagramSocket()
	if err != nil {
		return true
	}
	defer probe.close()
	return !errors.Is(unix.Connect(int(probe), doorbellAddress(name)), unix.ECONNREFUSED)
}
