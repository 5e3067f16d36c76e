package ucp

import (
	"context"
	"time"

	"github.com/gorun-mpi/gorun/internal/backstage"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/transport/uct"
)

// Backstage is no part of this package's interface. It gives package mpi the calls that
// only a job of ranks needs, and no other module can name its argument.
func Backstage(backstage.Pass) backstageCalls { return backstageCalls{} } //nolint:revive // unexported, so that its methods are not promised

// backstageCalls only forwards, and is inlined away. Each call is described where it leads.
type backstageCalls struct{}

// Channels.

func (backstageCalls) ControlChannel() ChannelConfig { return ChannelConfig{Class: controlClass} }

func (backstageCalls) ExplainedChannel(explain func(*OpError) error) ChannelConfig {
	return ChannelConfig{explain: explain}
}

func (backstageCalls) CollectiveChannel(onSlow func()) ChannelConfig {
	return ChannelConfig{Class: Unmetered, onSlow: onSlow}
}

// Requests.

func (backstageCalls) Finished(status Status, err error) *Request {
	return finishedRequest(status, err)
}

func (backstageCalls) Succeeded(r *Request) bool { return r.succeeded() }

func (backstageCalls) ExternalRequest(ch *Channel) (r *Request, finish func(error)) {
	return ch.externalRequest(race.Claim{})
}

func (backstageCalls) ClaimingRequest(ch *Channel, claim race.Claim) (r *Request, finish func(error)) {
	return ch.externalRequest(claim)
}

func (backstageCalls) WaitAny(ctx context.Context, n int, at func(int) *Request) (int, error) {
	return waitAny(ctx, n, at)
}

// Memory that the workers of one host share.

func (backstageCalls) AllocateSegment(w *Worker, size int) (uct.Segment, error) {
	return w.allocateSegment(size)
}

func (backstageCalls) AttachSegment(ctx context.Context, w *Worker, key []byte) (uct.Segment, error) {
	return w.attachSegment(ctx, key)
}

func (backstageCalls) Await(ctx context.Context, ch *Channel, from *Endpoint, unseen uint64, ready func() bool) error {
	return ch.await(ctx, from, unseen, ready)
}

func (backstageCalls) Nudge(ep *Endpoint) { ep.nudge() }

// Links that fail.

func (backstageCalls) Supervise(c *Config, timeout time.Duration, supervisor func(*Endpoint, backstage.Outage)) {
	c.supervise(timeout, supervisor)
}

func (backstageCalls) PollOnce(w *Worker) { w.pollOnce() }

func (backstageCalls) Vouch(ep *Endpoint, trouble error) { ep.vouch(trouble) }

func (backstageCalls) Outages(w *Worker) []backstage.Outage { return w.outages() }

// Windows.

func (backstageCalls) Pin(r *RemoteMemory, m *Memory) { r.pin(m) }

func (backstageCalls) Retire(r *RemoteMemory) error { return r.retire() }

// Deaths.

func (backstageCalls) Absent(w *Worker, cause error) *Endpoint { return w.absent(cause) }

func (backstageCalls) Banish(ep *Endpoint, cause error) { ep.banish(cause) }

func (backstageCalls) InterruptWildcard(ch *Channel, source int32, cause error) {
	ch.interruptWildcard(source, cause)
}

func (backstageCalls) FailWildcards(ch *Channel, source int32, cause error, forever bool) {
	ch.failWildcards(source, cause, forever)
}

// The end of a job.

func (backstageCalls) Drain(w *Worker) { w.beginDrain() }

func (backstageCalls) Settle(ctx context.Context, w *Worker) (activeSent uint64, err error) {
	return w.settle(ctx)
}

// Reports.

func (backstageCalls) Leftovers(w *Worker) backstage.Leftovers { return w.leftovers() }

func (backstageCalls) Peek(r *Request) (status Status, done bool, err error) { return r.peek() }

func (backstageCalls) OnDone(r *Request, f func(Status, error)) { r.onDone(f) }

func (backstageCalls) Inspect(w *Worker) backstage.Inspection { return w.inspect() }

func (backstageCalls) Activity(w *Worker) (blocked bool, activity uint64) { return w.activity() }

func (backstageCalls) TakeTries(w *Worker) backstage.Tries { return w.takeTries() }
