//go:build rdma && linux

package rdma

import (
	"encoding/binary"
	"errors"
	"runtime"

	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/internal/verbs"
)

// A loop is a pair that is connected to itself, by which a memory's owner takes its turn among its peers.
type loop struct {
	result      *block
	completions *verbs.CompletionQueue
	pair        *verbs.Pair
	request     []verbs.Request
}

func (r *registrar) openLoop() (err error) {
	l := &loop{}
	r.loop = l
	if l.result, err = newBlock(r.device, 1); err != nil {
		return err
	}
	if l.completions, err = r.device.NewCompletionQueue(2); err != nil {
		return err
	}
	if l.pair, err = r.device.NewPair(verbs.PairConfig{Completions: l.completions, Depth: 1}); err != nil {
		return err
	}
	end := endOf(l.pair)
	return l.pair.Connect(r.pathTo(r.own, end, end, r.rights(uct.Exposed)))
}

// run waits for the device alone, which answers or times out.
func (l *loop) run(request verbs.Request) (uint64, error) {
	request.Address, request.Key = l.result.region.Address, l.result.region.LocalKey
	l.request = append(l.request[:0], request)
	if err := l.pair.Post(l.request, nil); err != nil {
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

func (r *registrar) closeLoop() {
	l := r.loop
	if r.loop = nil; l == nil {
		return
	}
	if l.pair != nil {
		l.pair.Close()
	}
	if l.completions != nil {
		l.completions.Close()
	}
	if l.result != nil {
		l.result.close()
	}
}
