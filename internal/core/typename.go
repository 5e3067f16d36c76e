package core

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// typeNameTimeout bounds the wait for a sender to name a type, since it may be stopped.
const typeNameTimeout = time.Second

// askTypeName starts to ask a process what it calls a type, and returns a function that waits for
// the answer. It does not block, so it may run under the worker's lock.
func (rt *Runtime) askTypeName(p *process, kind elem.Type) func() string {
	if !kind.Composite() {
		return kind.String
	}
	answer := make(chan string, 1)
	ctx, cancel := context.WithTimeout(context.Background(), typeNameTimeout)
	go func() {
		defer cancel()
		if ep, err := rt.connect(p); err == nil {
			answer <- rt.hub.AskTypeName(ctx, ep, kind)
		}
	}()
	return sync.OnceValue(func() string {
		if <-ctx.Done(); len(answer) == 0 {
			return kind.String()
		}
		return <-answer
	})
}

func (c *Comm) askSenderForTypeName(got engine.Envelope) func() string {
	if !c.Has(int(got.Source)) {
		return elem.Type(got.Type).String
	}
	return c.rt.askTypeName(c.process(int(got.Source)), elem.Type(got.Type))
}

// learnTypeNames asks the senders of these messages, all at once, what they call their types.
func (rt *Runtime) learnTypeNames(messages []engine.Pending) {
	asked := map[[2]uint64]func() string{}
	for _, m := range messages {
		question := [2]uint64{m.Peer, m.Type}
		if p := rt.peerOf(m.Peer); p != nil && asked[question] == nil {
			asked[question] = rt.askTypeName(p, elem.Type(m.Type))
		}
	}
	for _, await := range asked {
		await()
	}
}

// describeContents names a message's type as its sender does, if that has told of it.
func (rt *Runtime) describeContents(m engine.Pending) string {
	if elem.Type(m.Type) == elem.Value {
		return "a value"
	}
	return fmt.Sprintf("%d %s", m.Count, rt.hub.TypeName(uct.WorkerID(m.Peer), elem.Type(m.Type)))
}

// tellTypeNames lets the ranks that this one has sent to name its types in their warnings, after it has gone.
func (rt *Runtime) tellTypeNames(ctx context.Context) {
	var peers []*engine.Endpoint
	for _, p := range rt.processes.all() {
		if ep := p.endpoint.Load(); ep != nil && p != rt.self {
			peers = append(peers, ep)
		}
	}
	rt.hub.TellTypeNames(ctx, peers)
}
