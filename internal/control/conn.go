package control

import (
	"bufio"
	"io"
	"os"
	"sync"
)

// A Conn sends and receives messages. One goroutine receives; any may send.
type Conn struct {
	stream io.ReadWriteCloser
	reader *bufio.Reader
	memory *os.File

	mu      sync.Mutex // guards what follows
	idle    sync.Cond  // signalled when writing turns false
	queued  []byte
	writing bool
	err     error
}

// NewConn frames messages over a stream that needs no handshake.
func NewConn(stream io.ReadWriteCloser) *Conn {
	c := &Conn{stream: stream, reader: bufio.NewReader(stream)}
	c.idle.L = &c.mu
	return c
}

// Receive waits for the next message.
func (c *Conn) Receive() (Message, error) { return readMessage(c.reader) }

// Send queues a copy of m. It never blocks, so that a stopped process holds up
// nobody else. A broken stream shows in Flush and Receive.
func (c *Conn) Send(m Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return
	}
	c.queued = m.appendTo(c.queued)
	if !c.writing {
		c.writing = true
		go c.write()
	}
}

func (c *Conn) write() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.queued) > 0 && c.err == nil {
		batch := c.queued
		c.queued = nil
		c.mu.Unlock()
		_, err := c.stream.Write(batch)
		c.mu.Lock()
		c.err = err
	}
	c.writing = false
	c.idle.Broadcast()
}

// Flush waits until all that was sent has been written.
func (c *Conn) Flush() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.writing {
		c.idle.Wait()
	}
	return c.err
}

// Close closes the stream, and drops what has not been written.
func (c *Conn) Close() { _ = c.stream.Close() }
