package control

import (
	"io"
	"net"
	"os"

	"golang.org/x/sys/unix"
)

// An agent attaches its host's memory to its hello, and so gives it only to those who have
// proved the key. A rank does without if none comes, and the kernel drops what a rank does not ask for.

// ShareMemory has every rank get this file, which may be nil. It comes before Serve.
func (l *Listener) ShareMemory(file *os.File) { l.memory = file }

// CloseMemory closes that file, so that its pages go with the last rank's mapping. Later callers get none.
func (l *Listener) CloseMemory() { _ = l.memory.Close() }

// Memory returns the file that came with the agent's hello, or nil. The caller closes it.
func (c *Conn) Memory() *os.File { return c.memory }

func (l *Listener) writeHello(socket net.Conn, hello []byte) error {
	sent := 0
	local, isLocal := socket.(*net.UnixConn)
	if memory, err := l.memory.SyscallConn(); isLocal && err == nil {
		// This fails once the file is closed, and while the user has too many descriptors in flight.
		_ = memory.Control(func(fd uintptr) { sent, _, _ = local.WriteMsgUnix(hello, unix.UnixRights(int(fd)), nil) })
	}
	if sent == len(hello) {
		return nil
	}
	_, err := socket.Write(hello[max(sent, 0):])
	return err
}

// A memoryReceiver is a socket whose reads keep a file that comes.
type memoryReceiver struct {
	net.Conn
	memory *os.File
}

func (r *memoryReceiver) Read(b []byte) (int, error) {
	local, ok := r.Conn.(*net.UnixConn)
	if !ok || r.memory != nil {
		return r.Conn.Read(b)
	}
	rights := make([]byte, unix.CmsgSpace(4))
	n, length, _, _, err := local.ReadMsgUnix(b, rights)
	if err != nil {
		return 0, err
	}
	messages, _ := unix.ParseSocketControlMessage(rights[:length])
	for _, message := range messages {
		fds, _ := unix.ParseUnixRights(&message)
		for _, fd := range fds {
			_ = r.memory.Close()
			r.memory = os.NewFile(uintptr(fd), "the host's memory")
		}
	}
	if n == 0 {
		return 0, io.EOF
	}
	return n, nil
}
