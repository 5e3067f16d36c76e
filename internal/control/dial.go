package control

import (
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/keyproof"
)

// Dial opens a rank's stream to the agent that listens at address.
func Dial(address string, key []byte, rank int) (*Conn, error) {
	for pause := time.Millisecond; ; pause *= 2 {
		conn, err := dialOnce(address, key, rank)
		// A listener with too many pending handshakes hangs up on the oldest.
		hungUp := errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
		switch {
		case errors.Is(err, syscall.EAGAIN): // its backlog is full
		case !hungUp:
			return conn, err
		case pause > 100*time.Millisecond:
			return nil, errors.New("it hung up, as it does on a wrong key")
		}
		pause = min(pause, 200*time.Millisecond)
		time.Sleep(pause)
	}
}

func dialOnce(address string, key []byte, rank int) (*Conn, error) {
	network := "tcp"
	if strings.HasPrefix(address, "@") {
		network = "unix"
	}
	socket, err := net.Dial(network, address)
	if err != nil {
		return nil, err
	}
	receiver := &memoryReceiver{Conn: socket}
	if err := greet(receiver, key, newHello(rank)); err != nil {
		_, _ = socket.Close(), receiver.memory.Close()
		return nil, err
	}
	conn := NewConn(socket)
	conn.memory = receiver.memory
	return conn, nil
}

func greet(socket io.ReadWriter, key []byte, mine hello) error {
	if _, err := socket.Write(mine.encode(key, keyproof.ControlRank)); err != nil {
		return err
	}
	theirs, err := readHello(socket, key, keyproof.ControlAgent)
	switch {
	case err != nil:
		return err
	case theirs.nonce != mine.nonce:
		return ErrWrongKey
	case theirs.version != mine.version:
		return fmt.Errorf("gorun speaks protocol %d and this program speaks %d; %w",
			theirs.version, mine.version, ErrVersion)
	}
	return nil
}
