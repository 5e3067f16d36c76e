package mpi

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/engine"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// typeNamePatience bounds the wait for a sender to name a type, since it may be stopped.
const typeNamePatience = time.Second

// askTypeName starts to ask a world rank what it calls a type, and returns a function that waits for
// the answer. It does not block, so it may run under the worker's lock.
func (p *process) askTypeName(rank int, kind elem.Type) func() string {
	if !kind.Composite() || rank < 0 {
		return kind.String
	}
	answer := make(chan string, 1)
	ctx, cancel := context.WithTimeout(context.Background(), typeNamePatience)
	go func() {
		defer cancel()
		if ep, err := p.endpoint(rank); err == nil {
			answer <- p.hub.AskTypeName(ctx, ep, kind)
		}
	}()
	return sync.OnceValue(func() string {
		if <-ctx.Done(); len(answer) == 0 {
			return kind.String()
		}
		return <-answer
	})
}

// learnTypeNames asks the senders of these messages, all at once, what they call their types.
func (p *process) learnTypeNames(messages []engine.Pending) {
	asked := map[[2]uint64]func() string{}
	for _, m := range messages {
		question := [2]uint64{m.Peer, m.Type}
		if rank, known := p.rankOfWorker(uct.WorkerID(m.Peer)); known && asked[question] == nil {
			asked[question] = p.askTypeName(rank, elem.Type(m.Type))
		}
	}
	for _, await := range asked {
		await()
	}
}

// describeContents names a message's type as its sender does, if that has told of it.
func (p *process) describeContents(m engine.Pending) string {
	if elem.Type(m.Type) == elem.Value {
		return "a value"
	}
	return fmt.Sprintf("%d %s", m.Count, p.hub.TypeName(uct.WorkerID(m.Peer), elem.Type(m.Type)))
}

// tellTypeNames lets the ranks that this one has sent to name its types in their warnings, after it has gone.
func (p *process) tellTypeNames(ctx context.Context) {
	var peers []*engine.Endpoint
	for rank := range p.endpoints {
		if ep := p.endpoints[rank].Load(); ep != nil && rank != p.rank {
			peers = append(peers, ep)
		}
	}
	p.hub.TellTypeNames(ctx, peers)
}
