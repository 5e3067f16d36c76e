package agent

import (
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/gorun-mpi/gorun/internal/control"
)

// Window is how much of one rank's file may be on its way to the user. Beyond
// that the rank waits, while the link stays free for news of a failure.
const Window = 128 << 10

// maxPipe is the most that a pipe can hold, unless root has enlarged it.
const maxPipe = 1 << 20

type chunk [64 << 10]byte

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// A relay carries one rank's standard output or error to gorun.
type relay struct {
	pipe *os.File
	link *control.Conn
	rank int
	kind control.Kind

	discarding atomic.Bool

	mu        sync.Mutex // guards what follows
	changed   sync.Cond
	credit    int
	finishing bool
}

// newRelay returns a running relay, and the end of its pipe that the rank writes.
func (a *agent) newRelay(rank int, kind control.Kind) (*relay, *os.File, error) {
	pipe, end, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	r := &relay{pipe: pipe, link: a.link, rank: rank, kind: kind, credit: Window}
	r.changed.L = &r.mu
	a.relaying.Go(r.run)
	return r, end, nil
}

func (r *relay) allow(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.credit += n
	r.changed.Signal()
}

// discard lets the rank write without limit, once nobody takes its output.
func (r *relay) discard() {
	r.discarding.Store(true)
	r.allow(0)
}

// finish has the relay send what the pipe holds now, and stop: a process that
// could not be killed may keep the pipe open.
func (r *relay) finish() {
	if r == nil {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.finishing = true
	r.changed.Signal()
	_ = r.pipe.SetReadDeadline(time.Unix(0, 1)) // wakes run, unless it has closed the pipe
}

// spend waits until there is credit left after n more bytes.
func (r *relay) spend(n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for r.credit -= n; r.credit <= 0 && !r.finishing && !r.discarding.Load(); {
		r.changed.Wait()
	}
}

func (r *relay) run() {
	defer r.pipe.Close()
	raw, err := r.pipe.SyscallConn()
	if err != nil {
		return
	}
	var n, total int
	for {
		// A raw read, so that a silent rank ties up no buffer.
		err = raw.Read(func(fd uintptr) (done bool) {
			n, done = r.forward(fd)
			return done
		})
		if err != nil || n == 0 {
			break
		}
		total += n
		r.spend(n)
	}
	if err != nil {
		_ = raw.Control(func(fd uintptr) { // the pipe is open
			for limit := total + maxPipe; total < limit; total += n {
				if n, _ = r.forward(fd); n == 0 {
					return
				}
			}
		})
	}
	if total > 0 {
		r.link.Send(control.Message{Kind: r.kind, Rank: r.rank})
	}
}

// forward sends what one read yields. It is not done if the pipe is merely empty.
func (r *relay) forward(fd uintptr) (n int, done bool) {
	buffer := chunks.Get().(*chunk)
	defer chunks.Put(buffer)
	n, err := syscall.Read(int(fd), buffer[:])
	if n <= 0 {
		return 0, !errors.Is(err, syscall.EAGAIN)
	}
	if !r.discarding.Load() {
		r.link.Send(control.Message{Kind: r.kind, Rank: r.rank, Data: buffer[:n]})
	}
	return n, true
}
