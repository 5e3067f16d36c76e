package link

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/pending"
	"github.com/gorun-mpi/gorun/transport/uct/internal/fdlimit"
	"github.com/gorun-mpi/gorun/transport/uct/internal/sock"
)

const (
	maxPending     = 256
	pendingTimeout = 10 * time.Second
	acceptPause    = 20 * time.Millisecond // after Accept fails
)

// An acceptor is a listener, with a descriptor in reserve so that a process that has
// run out can still tell dialers so. Its goroutine owns it.
type acceptor struct {
	listener Listener
	spare    int // or -1
}

func (c *Connector[T]) listen(a *acceptor) {
	defer a.dropSpare()
	for c.ctx.Err() == nil {
		conn, err := a.listener.Accept()
		if err == nil {
			a.takeSpare()
			c.greet(conn.(Conn))
		} else if !fdlimit.Reached(err) || !c.refuseWithSpare(a) {
			sleep(c.ctx, acceptPause)
		}
	}
}

// refuseWithSpare deals with one dialer that there is no descriptor for, and says
// whether there was one. Accept fails for want of descriptors even if there is not.
func (c *Connector[T]) refuseWithSpare(a *acceptor) bool {
	if !a.takeSpare() {
		return false
	}
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(a.spare), Events: unix.POLLIN}}, 0); n <= 0 {
		return false
	}
	if c.pending.Evict(pending.Grace) {
		return true
	}
	a.dropSpare()
	defer a.takeSpare()
	conn, err := a.listener.Accept()
	if err != nil {
		return false
	}
	_ = writeFrame(conn, frame{step: stepGreeting, status: statusNoDescriptors, from: c.config.Worker})
	_ = conn.Close()
	return true
}

func (a *acceptor) takeSpare() bool {
	if a.spare < 0 {
		a.spare, _ = sock.Dup(a.listener)
	}
	return a.spare >= 0
}

func (a *acceptor) dropSpare() {
	if a.spare >= 0 {
		_ = unix.Close(a.spare)
		a.spare = -1
	}
}
