package tcp

import (
	"io"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A cut is what a relay does to one connection.
type cut struct {
	// The connection ends once so many bytes have gone toward the acceptor, or back. What was read beyond is lost.
	toward, back int64
	gentle       bool // by a FIN, and not a reset
	// The side that is spared hears nothing of it.
	sparesDialer, sparesAcceptor bool
}

const never = 1 << 60

var noCut = cut{toward: never, back: never}

// A relay is a proxy in front of a worker, whose address then leads to it.
type relay struct {
	dials, cuts atomic.Int64
	// ignores has it take connections and say nothing.
	ignores atomic.Bool

	mu    sync.Mutex // guards what follows
	plan  func() cut
	conns []*net.TCPConn
}

func newRelay(t *testing.T, f *iface, plan func() cut) *relay {
	site := &f.address.site
	target := netip.AddrPortFrom(site.IPs[0], site.Port).String()
	listener, port, err := f.listen(site.IPs[0], 0)
	require.NoError(t, err)
	site.Port = port
	r := &relay{plan: plan}
	var accepting, copying sync.WaitGroup
	accepting.Go(func() {
		for front, err := listener.Accept(); err == nil; front, err = listener.Accept() {
			r.dials.Add(1)
			r.note(front)
			if r.ignores.Load() {
				continue
			}
			back, err := net.Dial("tcp", target)
			if err != nil {
				_ = front.Close()
				continue
			}
			r.note(back)
			r.mu.Lock()
			c := r.plan()
			r.mu.Unlock()
			copying.Go(func() { r.forward(c, front.(*net.TCPConn), back.(*net.TCPConn)) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		r.resetAll()
		copying.Wait()
	})
	return r
}

func (r *relay) setPlan(plan func() cut) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.plan = plan
}

func (r *relay) note(conn net.Conn) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.conns = append(r.conns, conn.(*net.TCPConn))
}

func (r *relay) resetAll() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, conn := range r.conns {
		_, _ = conn.SetLinger(0), conn.Close()
	}
	r.conns = nil
}

func (r *relay) forward(c cut, front, back *net.TCPConn) {
	reached := make(chan bool, 2)
	forward := func(to, from *net.TCPConn, limit int64) {
		// The wrappers keep io from splicing, which would cache pipes.
		_, err := io.CopyN(struct{ io.Writer }{to}, struct{ io.Reader }{from}, limit)
		reached <- err == nil
	}
	go forward(back, front, c.toward)
	go forward(front, back, c.back)
	planned := <-reached
	if planned {
		r.cuts.Add(1)
	}
	for conn, spared := range map[*net.TCPConn]bool{front: c.sparesDialer, back: c.sparesAcceptor} {
		if planned && !c.gentle {
			_ = conn.SetLinger(0)
		}
		if !planned || !spared {
			_ = conn.Close()
		}
	}
	<-reached
}
