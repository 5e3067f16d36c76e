//go:build !portable

package udp

import (
	"encoding/binary"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	maxSendErrors = 64   // in one call
	maxQuote      = 1024 // bytes
)

// A SendError is a datagram that the kernel would not send, or that came back in an ICMP error.
type SendError struct {
	// Quote is its start. Anyone can forge an ICMP error, but only those who saw the datagram can quote it.
	Quote []byte
	// Err is ECONNREFUSED if no socket has the port, and EMSGSIZE if PathSize has fallen.
	Err syscall.Errno
}

// MayHaveErrors says whether SendErrors may have some.
func (s *Socket) MayHaveErrors() bool { return s.mayHaveErrors }

// SendErrors returns some of those that are new since the last call.
func (s *Socket) SendErrors() []SendError {
	sendErrors := s.sendErrors
	s.sendErrors = nil
	var quote [maxQuote]byte
	var control [256]byte
	for range maxSendErrors {
		n, controlSize, _, _, err := unix.Recvmsg(s.fd, quote[:], control[:], unix.MSG_ERRQUEUE)
		if err != nil {
			s.mayHaveErrors = false
			break
		}
		messages, _ := unix.ParseSocketControlMessage(control[:controlSize])
		for _, m := range messages {
			level, kind := m.Header.Level, m.Header.Type
			if level == unix.SOL_IP && kind == unix.IP_RECVERR || level == unix.SOL_IPV6 && kind == unix.IPV6_RECVERR {
				// The data is a sock_extended_err, which starts with the errno.
				sendErrors = append(sendErrors, SendError{append([]byte(nil), quote[:n]...), syscall.Errno(binary.NativeEndian.Uint32(m.Data))})
			}
		}
	}
	return sendErrors
}
