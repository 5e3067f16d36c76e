package tcp

import (
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

// A byteStream is what frames travel on. No method blocks: reads and writes move
// what they can, which may be nothing.
type byteStream interface {
	// read fills a, which is not empty, and then b. It returns io.EOF at the end.
	read(a, b []byte) (int, error)
	// write sends a, b and c, which are not all empty.
	write(a, b, c []byte) (int, error)
	// abort makes read come to an end.
	abort()
	close()
}

// A socket is the byteStream of a bare descriptor.
type socket int

func (s socket) read(a, b []byte) (int, error)     { return sock.Read(int(s), a, b) }
func (s socket) write(a, b, c []byte) (int, error) { return sock.Write(int(s), a, b, c) }
func (s socket) abort()                            { _ = unix.Shutdown(int(s), unix.SHUT_RDWR) }

// close first reads what has come, within reason. Closing a socket with unread
// bytes resets the connection, and drops what the kernel has yet to send.
func (s socket) close() {
	scratch := outPool.Get().(*[outSize]byte)
	for range 16 << 20 / outSize {
		if n, _ := s.read(scratch[:], nil); n == 0 {
			break
		}
	}
	outPool.Put(scratch)
	_ = unix.Close(int(s))
}
