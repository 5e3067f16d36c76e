package mpi_test

import (
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/transport/ucp"
	"github.com/gorun-mpi/gorun/transport/uct/self"
)

// typedCalls makes every call that takes a slice of T, on a communicator of one rank.
func typedCalls[T any](ctx context.Context, c *mpi.Comm) map[string]error {
	a, b, op := make([]T, 1), make([]T, 1), mpi.Combine(func(a, _ T) T { return a })
	wait := func(r *mpi.Request) error { return harness.ErrorOf(r.Wait(context.Background())) }
	return map[string]error{
		"Send": mpi.Send(ctx, c, a, 0, 0), "Ssend": mpi.Ssend(ctx, c, a, 0, 0), "Send to nobody": mpi.Send(ctx, c, a, mpi.ProcNull, 0),
		"Recv": harness.ErrorOf(mpi.Recv(ctx, c, a, 0, 0)), "Recv from anybody": harness.ErrorOf(mpi.Recv(ctx, c, a, mpi.AnySource, 0)),
		"RecvAlloc": harness.LastError(mpi.RecvAlloc[T](ctx, c, 0, 0)), "Sendrecv": harness.ErrorOf(mpi.Sendrecv(ctx, c, a, 0, 0, b, 0, 0)),
		"Isend": wait(mpi.Isend(c, a, 0, 0)), "Irecv": wait(mpi.Irecv(c, a, 0, 0)),
		"Bcast": mpi.Bcast(ctx, c, a, 0), "Ibcast": wait(mpi.Ibcast(c, a, 0)),
		"Reduce": mpi.Reduce(ctx, c, a, b, op, 0), "Allreduce": mpi.Allreduce(ctx, c, a, b, op),
		"Scan": mpi.Scan(ctx, c, a, b, op), "Exscan": mpi.Exscan(ctx, c, a, b, op), "ReduceScatter": mpi.ReduceScatter(ctx, c, a, b, []int{1}, op),
		"Gather": mpi.Gather(ctx, c, a, b, 0), "Scatter": mpi.Scatter(ctx, c, a, b, 0),
		"Allgather": mpi.Allgather(ctx, c, a, b), "Alltoall": mpi.Alltoall(ctx, c, a, b),
		"Gatherv": mpi.Gatherv(ctx, c, a, [][]T{b}, 0), "Scatterv": mpi.Scatterv(ctx, c, [][]T{a}, b, 0),
		"Allgatherv": mpi.Allgatherv(ctx, c, a, [][]T{b}), "Alltoallv": mpi.Alltoallv(ctx, c, [][]T{a}, [][]T{b}),
	}
}

// everyCall makes each call that Revoke stops.
func everyCall(ctx context.Context, c *mpi.Comm) map[string]error {
	errs := typedCalls[int](ctx, c)
	errs["SendValue"], errs["RecvValue"] = mpi.SendValue(ctx, c, "", 0, 0), harness.LastError(mpi.RecvValue[string](ctx, c, 0, 0))
	errs["Probe"], errs["Iprobe"] = harness.ErrorOf(c.Probe(ctx, 0, 0)), harness.LastError(c.Iprobe(0, 0))
	errs["SendActive"], errs["FlushActive"] = c.SendActive(ctx, nil, 0, 0), c.FlushActive(ctx)
	errs["Barrier"], errs["Ibarrier"] = c.Barrier(ctx), harness.ErrorOf(c.Ibarrier().Wait(ctx))
	errs["BcastValue"], errs["ScatterValue"] = harness.ErrorOf(mpi.BcastValue(ctx, c, "", 0)), harness.ErrorOf(mpi.ScatterValue(ctx, c, []string{""}, 0))
	errs["GatherValue"], errs["AllgatherValue"] = harness.ErrorOf(mpi.GatherValue(ctx, c, "", 0)), harness.ErrorOf(mpi.AllgatherValue(ctx, c, ""))
	errs["Dup"], errs["Split"], errs["SplitHost"] = harness.ErrorOf(c.Dup(ctx)), harness.ErrorOf(c.Split(ctx, 0, 0)), harness.ErrorOf(c.SplitHost(ctx))
	return errs
}

func TestTypesWithPointersPointToSendValue(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, errs := range []map[string]error{typedCalls[string](ctx, c), typedCalls[any](ctx, c), typedCalls[struct{ A [2]*int }](ctx, c)} {
			harness.AllAre(t, errs, mpi.ErrType)
			for call, err := range errs {
				require.ErrorContains(t, err, "SendValue", call)
			}
		}
	})
}

func TestNilCommIsMisuse(t *testing.T) {
	for _, c := range []*mpi.Comm{nil, {}} {
		ctx := t.Context()
		errs := everyCall(ctx, c)
		errs["Agree"], errs["Shrink"], errs["Finalize"] = harness.ErrorOf(c.Agree(ctx, true)), harness.ErrorOf(c.Shrink(ctx)), c.Finalize(ctx)
		harness.AllAre(t, errs, mpi.ErrArgument)
		c.Handle(0, nil)
		c.Revoke()
		c.Free()
		assert.Nil(t, c.Failed())
		assert.Equal(t, []int{mpi.Undefined, 0, mpi.Undefined}, []int{c.Rank(), c.Size(), c.WorldRank(0)})
	}
}

func TestMisuseNamesTheCallTheRankAndTheValuesAndDoesNothing(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		defer func() { require.NoError(t, c.Barrier(ctx)) }()
		if c.Rank() == 0 {
			return
		}
		var noContext context.Context
		two, three, four := make([]int, 2), make([]int, 3), make([]int, 4)
		for text, err := range map[string]error{
			"Send to 2, tag 0: there is no rank 2":             mpi.Send(ctx, c, two, 2, 0),
			"Send to -1, tag 0: there is no rank -1":           mpi.Send(ctx, c, two, mpi.AnySource, 0),
			"Send to 0, tag -1: tags are 0 to 2147483647":      mpi.Send(ctx, c, two, 0, mpi.AnyTag),
			"Ssend to 0, tag 2147483648: tags are":             mpi.Ssend(ctx, c, two, 0, math.MaxInt32+1),
			"Send to 0, tag 0: the context is nil":             mpi.Send(noContext, c, two, 0, 0),
			"Isend to 4294967296, tag 0: there is no rank":     harness.ErrorOf(mpi.Isend(c, two, 1<<32, 0).Wait(ctx)),
			"Recv from -3, tag 0: there is no rank -3":         harness.ErrorOf(mpi.Recv(ctx, c, two, mpi.Undefined, 0)),
			"Recv from any source, tag -2: tags are":           harness.ErrorOf(mpi.Recv(ctx, c, two, mpi.AnySource, -2)),
			"Irecv from 2, any tag: there is no rank 2":        harness.ErrorOf(mpi.Irecv(c, two, 2, mpi.AnyTag).Wait(ctx)),
			"Probe from 7, tag 0: there is no rank 7":          harness.ErrorOf(c.Probe(ctx, 7, 0)),
			"Iprobe from 0, tag -5: tags are":                  harness.LastError(c.Iprobe(0, -5)),
			"Sendrecv from 2, tag 0: there is no rank 2":       harness.ErrorOf(mpi.Sendrecv(ctx, c, two, 0, 0, three, 2, 0)),
			"Sendrecv to 0, tag 0: the send and receive":       harness.ErrorOf(mpi.Sendrecv(ctx, c, two, 0, 0, two, 0, 0)),
			"SendValue to 2, tag 0: there is no rank 2":        mpi.SendValue(ctx, c, "", 2, 0),
			"SendActive to 2, id 0: there is no rank 2":        c.SendActive(ctx, nil, 2, 0),
			"Barrier: the context is nil":                      c.Barrier(noContext),
			"Agree: the context is nil":                        harness.ErrorOf(c.Agree(noContext, true)),
			"Bcast with root 2: there is no rank 2":            mpi.Bcast(ctx, c, two, 2),
			"BcastValue with root -1: there is no rank":        harness.ErrorOf(mpi.BcastValue(ctx, c, "", -1)),
			"Allreduce: the Op is nil":                         mpi.Allreduce(ctx, c, two, two, nil),
			"Allreduce: recv has 3 elements, but must have 2":  mpi.Allreduce(ctx, c, two, three, mpi.Sum),
			"Scan: send and recv overlap":                      mpi.Scan(ctx, c, three[:2], three[1:], mpi.Sum),
			"Reduce: recv has 0 elements, but must have 2":     mpi.Reduce(ctx, c, two, nil, mpi.Sum, 1),
			"ReduceScatter: counts has 1 entries":              mpi.ReduceScatter(ctx, c, four, two, []int{4}, mpi.Sum),
			"ReduceScatter: counts[0] is -2":                   mpi.ReduceScatter(ctx, c, two, four, []int{-2, 4}, mpi.Sum),
			"ReduceScatter: send has 3 elements":               mpi.ReduceScatter(ctx, c, three, two, []int{2, 2}, mpi.Sum),
			"Gather: recv has 3 elements, but must have 4":     mpi.Gather(ctx, c, two, three, 1),
			"Scatter: send has 3 elements, but must have 4":    mpi.Scatter(ctx, c, three, two, 1),
			"Allgather: send and recv overlap":                 mpi.Allgather(ctx, c, four[:2], four),
			"Alltoall: send has 3 elements, which is no multi": mpi.Alltoall(ctx, c, three, three),
			"Gatherv: recv has 1 entries, but there are 2":     mpi.Gatherv(ctx, c, two, make([][]int, 1), 1),
			"Alltoallv: send has 0 entries":                    mpi.Alltoallv(ctx, c, nil, make([][]int, 2)),
			"ScatterValue: send has 1 entries":                 harness.ErrorOf(mpi.ScatterValue(ctx, c, []string{""}, 1)),
			"Split: the color is -1":                           harness.ErrorOf(c.Split(ctx, -1, 0)),
		} {
			require.ErrorIs(t, err, mpi.ErrArgument, text)
			require.ErrorContains(t, err, "mpi: rank 1: "+text)
		}
	})
}

func TestRanksThatNoTransportJoinsAreToldWhyAndStillFinalize(t *testing.T) {
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for _, err := range []error{mpi.Send(ctx, c, []int{1}, (c.Rank()+1)%3, 0), c.Barrier(ctx)} {
			require.ErrorIs(t, err, ucp.ErrUnreachable)
			require.NotErrorIs(t, err, mpi.ErrRankFailed)
			require.ErrorContains(t, err, "self: ")
		}
	}, harness.WithCandidates(self.Transport{}), mpi.WithTransports())
}

func TestEveryCallFailsAfterFreeOrRevokeOrFinalize(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, world *mpi.Comm) {
		freed, revoked, kept := harness.Dup(ctx, t, world), harness.Dup(ctx, t, world), harness.Dup(ctx, t, world)
		revoked.Revoke()
		harness.AllAre(t, everyCall(ctx, revoked), mpi.ErrRevoked)
		freed.Free()
		for _, c := range []*mpi.Comm{freed, kept, world} {
			if c == kept {
				require.NoError(t, world.Finalize(ctx))
			}
			errs := everyCall(ctx, c)
			errs["Agree"], errs["Shrink"] = harness.ErrorOf(c.Agree(ctx, true)), harness.ErrorOf(c.Shrink(ctx))
			harness.AllAre(t, errs, mpi.ErrFinalized)
			c.Handle(0, nil)
			c.Revoke()
			c.Free()
			assert.Equal(t, []int{0, 1}, []int{c.Rank(), c.Size()})
		}
	})
}
