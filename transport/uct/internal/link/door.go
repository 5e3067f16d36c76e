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

// A door is a listener, with a descriptor in reserve so that a process that has
// run out can still tell dialers so. Its goroutine owns it.
type door struct {
	listener Listener
	spare    int // or -1
}

func (h *Hub[T]) listen(d *door) {
	defer d.dropSpare()
	for h.ctx.Err() == nil {
		conn, err := d.listener.Accept()
		if err == nil {
			d.takeSpare()
			h.greet(conn.(Conn))
		} else if !fdlimit.Reached(err) || !h.turnAway(d) {
			sleep(h.ctx, acceptPause)
		}
	}
}

// turnAway deals with one dialer that there is no descriptor for, and says
// whether there was one. Accept fails for want of descriptors even if there is not.
func (h *Hub[T]) turnAway(d *door) bool {
	if !d.takeSpare() {
		return false
	}
	if n, _ := unix.Poll([]unix.PollFd{{Fd: int32(d.spare), Events: unix.POLLIN}}, 0); n <= 0 {
		return false
	}
	if h.pending.Evict(pending.Grace) {
		return true
	}
	d.dropSpare()
	defer d.takeSpare()
	conn, err := d.listener.Accept()
	if err != nil {
		return false
	}
	_ = writeFrame(conn, frame{step: stepGreeting, status: statusNoDescriptors, from: h.config.Worker})
	_ = conn.Close()
	return true
}

func (d *door) takeSpare() bool {
	if d.spare < 0 {
		d.spare, _ = sock.Dup(d.listener)
	}
	return d.spare >= 0
}

func (d *door) dropSpare() {
	if d.spare >= 0 {
		_ = unix.Close(d.spare)
		d.spare = -1
	}
}
