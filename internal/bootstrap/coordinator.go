package bootstrap

import (
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
	"github.com/gorun-mpi/gorun/internal/membership"
	"github.com/gorun-mpi/gorun/internal/proc"
)

// flushTime bounds the wait for the coordinator's last message to leave.
const flushTime = time.Second

// A coordinator is the root coordinator: it stands in for gorun, inside rank 0. Every
// rank keeps a control stream to it. It welcomes the ranks once all have arrived, is
// the root of their gossip, and ends the job when one aborts, hangs up or cannot reach another.
type coordinator struct {
	key       []byte
	listeners []*control.Listener
	closed    chan struct{} // closed once every other rank has been told the end

	mu         sync.Mutex // guards what follows
	conns      []*control.Conn
	localities []locality
	missing    int
	member     *membership.Member // once none is missing
	arbiter    *Arbiter           // likewise
	over       bool
}

// openCoordinator serves on the sockets, and returns rank 0's own stream.
func openCoordinator(self Self, sockets []net.Listener) (*coordinator, *control.Conn) {
	c := &coordinator{
		key:        self.Key,
		closed:     make(chan struct{}),
		conns:      make([]*control.Conn, self.Size),
		localities: make([]locality, self.Size),
		missing:    self.Size,
	}
	for _, socket := range sockets {
		c.listeners = append(c.listeners, control.ListenTLS(socket, self.Key))
	}
	for _, listener := range c.listeners {
		go func() {
			if err := listener.Serve(c.serveRemote); err != nil {
				c.fail(1, fmt.Sprintf("rank 0 cannot accept a rank's connection: %v", proc.Advise(err)))
			}
		}()
	}
	ours, theirs := net.Pipe()
	go c.serve(0, control.NewConn(theirs))
	return c, control.NewConn(ours)
}

func (c *coordinator) serveRemote(rank int, conn *control.Conn) {
	if rank == 0 {
		conn.Close()
		return
	}
	c.serve(rank, conn)
}

func (c *coordinator) serve(rank int, conn *control.Conn) {
	defer conn.Close()
	// A rank may have dialled several addresses. It speaks on the one that it keeps.
	m, err := conn.Receive()
	if err != nil {
		return
	}
	if refusal := c.admit(rank, conn, m); refusal != "" {
		conn.Send(control.Message{Kind: control.Refused, Data: []byte(refusal)})
		_ = conn.Flush()
		return
	}
	for {
		m, err := conn.Receive()
		switch {
		case err != nil:
			c.fail(1, fmt.Sprintf("rank %d died, was cut off, or left without calling Finalize", rank))
			return
		case m.Kind == control.Gossip:
			c.gossip(rank, m.Data)
		case m.Kind == control.Note:
			c.passOn(rank, m)
		case m.Kind == control.Aborted:
			c.fail(ExitStatus(m.Value), DescribeAbort(rank, m.Value, string(m.Data)))
		case m.Kind == control.Finalized && rank == 0:
			c.shutDown(control.Message{Kind: control.Released})
		case m.Kind == control.Finalized:
			c.finish(rank)
			return
		}
	}
}

func (c *coordinator) admit(rank int, conn *control.Conn, m control.Message) (refusal string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	where, ok := decodeLocality(m.Data)
	switch {
	case m.Kind != control.Arrived || !ok:
		return "rank 0 does not understand this rank; build both from the same release"
	case m.Value != len(c.conns) || rank >= len(c.conns):
		return fmt.Sprintf("%s is %d here, and %d at rank 0; give every rank the same", EnvSize, m.Value, len(c.conns))
	case c.conns[rank] != nil:
		return fmt.Sprintf("rank %d has already joined this job, and a rank joins once; give each process its own %s", rank, EnvRank)
	case c.over:
		return "the job has already ended"
	}
	c.conns[rank], c.localities[rank] = conn, where
	if c.missing--; c.missing == 0 {
		c.welcomeAllLocked()
	}
	return ""
}

func (c *coordinator) welcomeAllLocked() {
	hostOf, welcomes := mapRanks(c.localities)
	c.arbiter = NewArbiter(hostOf, func(from, to int, n Note) {
		c.conns[to].Send(control.Message{Kind: control.Note, Value: from, Data: n.Encode()})
	})
	var err error
	c.member, err = membership.NewRoot(c.key)
	if err != nil {
		go c.fail(1, err.Error())
		return
	}
	// The root holds its push back for the whole table, even if rank 0 is the last to give its address.
	c.member.Await(membership.FirstIDs(len(c.conns)), func([]membership.Entry) {})
	for rank, conn := range c.conns {
		if rank > 0 {
			c.member.Connect(rank, GossipOver(conn))
		}
	}
	for rank, conn := range c.conns {
		conn.Send(welcomes[rank].Message())
	}
}

func (c *coordinator) gossip(rank int, frame []byte) {
	c.mu.Lock()
	member := c.member
	c.mu.Unlock()
	if member != nil {
		member.Receive(rank, frame)
	}
}

func (c *coordinator) passOn(rank int, m control.Message) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if n, ok := DecodeNote(m.Data); ok && c.arbiter != nil {
		if expulsion := c.arbiter.Take(rank, m.Value, n, time.Now()); expulsion != nil {
			go c.fail(1, expulsion.Reason)
		}
	}
}

func (c *coordinator) finish(rank int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.arbiter != nil {
		c.arbiter.Finish(rank)
	}
}

func (c *coordinator) fail(status int, reason string) {
	c.shutDown(control.Message{Kind: control.Ended, Value: status, Data: []byte(reason)})
}

// shutDown sends every rank the last message, unless another came first. Rank 0
// gets it last, because its exit takes the coordinator along.
func (c *coordinator) shutDown(last control.Message) {
	c.mu.Lock()
	first := !c.over
	c.over = true // so conns and member no longer change
	c.mu.Unlock()
	if !first {
		return
	}
	for _, listener := range c.listeners {
		listener.Close()
	}
	var told sync.WaitGroup
	for _, conn := range c.conns[1:] {
		if conn != nil {
			told.Go(func() { sendLast(conn, last) })
		}
	}
	told.Wait()
	c.member.Close()
	close(c.closed)
	if own := c.conns[0]; own != nil {
		sendLast(own, last)
	}
}

func sendLast(conn *control.Conn, last control.Message) {
	defer time.AfterFunc(flushTime, conn.Close).Stop()
	conn.Send(last)
	_ = conn.Flush() // a rank that has gone needs no last message
	conn.Close()
}

// describeMissing says what the coordinator waits for.
func (c *coordinator) describeMissing() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	const shown = 8
	var ranks []string
	for rank, conn := range c.conns {
		if conn == nil && len(ranks) < shown {
			ranks = append(ranks, strconv.Itoa(rank))
		}
	}
	text := fmt.Sprintf("%d of %d ranks to join: rank %s", c.missing, len(c.conns), strings.Join(ranks, ", "))
	if c.missing > shown {
		text += " and more"
	}
	for _, listener := range c.listeners {
		if listener.SawWrongKey() {
			return text + "; a caller with another " + EnvKey + " was turned away"
		}
	}
	return text
}
