//go:build rdma && linux

package rdma

import (
	"encoding/binary"
	"errors"
	"runtime"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// A loopback is a queue pair that is connected to itself, by which a memory's owner takes its turn among its peers.
type loopback struct {
	result      *block
	completions *verbs.CompletionQueue
	qp          *verbs.QueuePair
	request     []verbs.Request
}

func (r *registrar) openLoopback() (err error) {
	l := &loopback{}
	r.loopback = l
	if l.result, err = newBlock(r.device, 1); err != nil {
		return err
	}
	if l.completions, err = r.device.NewCompletionQueue(2, 0); err != nil {
		return err
	}
	if l.qp, err = r.device.NewQueuePair(verbs.QueuePairConfig{Completions: l.completions, Depth: 1}); err != nil {
		return err
	}
	end := endOf(l.qp)
	return l.qp.Connect(r.pathTo(r.own, end, end, r.rights(uct.Exposed)))
}

// run waits for the device alone, which answers or times out.
func (l *loopback) run(request verbs.Request) (uint64, error) {
	request.Address, request.Key = l.result.region.Address, l.result.region.LocalKey
	l.request = append(l.request[:0], request)
	if err := l.qp.Post(l.request, nil); err != nil {
		return 0, err
	}
	done := l.completions.Poll()
	for ; len(done) == 0; done = l.completions.Poll() {
		runtime.Gosched()
	}
	if status := done[0].Status; status != verbs.Success {
		return 0, errors.New(status.String())
	}
	return binary.NativeEndian.Uint64(l.result.memory), nil
}

func (r *registrar) closeLoopback() {
	l := r.loopback
	if r.loopback = nil; l == nil {
		return
	}
	if l.qp != nil {
		l.qp.Close()
	}
	if l.completions != nil {
		l.completions.Close()
	}
	if l.result != nil {
		l.result.close()
	}
}
