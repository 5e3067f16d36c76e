package tcpwatch

import (
	"net"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

const (
	ticksPerLimit = 15
	// leastTries spares a full receiver, which is asked so rarely that one lost packet would outlast the limit.
	leastTries = 3
)

// Limit returns a connection that breaks once the peer's host has ignored what was written for so
// long. Read then fails with [syscall.ETIMEDOUT]. Any but a TCP connection is returned as it is.
func Limit(socket net.Conn, limit time.Duration) net.Conn {
	tcp, ok := socket.(*net.TCPConn)
	if !ok {
		return socket
	}
	return &conn{Conn: socket, tcp: tcp, tick: limit / ticksPerLimit}
}

// A conn has a timer only while something is unacknowledged.
type conn struct {
	net.Conn
	tcp     *net.TCPConn
	tick    time.Duration
	expired atomic.Bool

	mu      sync.Mutex // guards what follows
	writers int
	timer   *time.Timer // nil while nothing is unacknowledged
	silence silence
}

func (c *conn) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	if err != nil && c.expired.Load() {
		err = syscall.ETIMEDOUT
	}
	return n, err
}

func (c *conn) Write(b []byte) (int, error) {
	c.addWriters(1)
	defer c.addWriters(-1)
	return c.Conn.Write(b)
}

func (c *conn) addWriters(n int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.writers += n; c.timer == nil {
		c.timer = time.AfterFunc(c.tick, c.onTick)
	}
}

// Close stops the timer, which would keep the connection's memory until its next tick.
func (c *conn) Close() error {
	c.mu.Lock()
	if c.timer != nil {
		c.timer.Stop()
	}
	c.mu.Unlock()
	return c.Conn.Close()
}

func (c *conn) onTick() {
	c.mu.Lock()
	defer c.mu.Unlock()
	var now Delivery
	if raw, err := c.tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { now = Inspect(int(fd)) }) // a closed socket has nothing pending
	}
	if c.silence.expires(now) {
		c.expired.Store(true)
		_ = c.Conn.Close()
	}
	if now.Pending || c.writers > 0 {
		c.timer.Reset(c.tick)
	} else {
		c.timer, c.silence = nil, silence{}
	}
}

// A silence counts ticks and not the time, so a process that was stopped itself blames nobody.
type silence struct {
	last         Delivery
	ticks, tries int
}

// expires takes how the connection stands at a tick.
func (s *silence) expires(now Delivery) bool {
	if !now.Overdue || now.Answers != s.last.Answers {
		*s = silence{}
	}
	if now.Overdue {
		if s.ticks++; now.Tries != s.last.Tries {
			s.tries++
		}
	}
	s.last = now
	return s.ticks >= ticksPerLimit && s.tries >= leastTries
}
