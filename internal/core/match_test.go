package core_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

// A matchModel is MPI's matching rule on two plain lists.
type matchModel struct {
	messages []modelMessage
	posted   []*modelReceive
}

type modelMessage struct{ source, tag, seed, size int }

func (m modelMessage) status() mpi.Status {
	return mpi.Status{Source: m.source, Tag: m.tag, Count: m.size}
}

type modelReceive struct {
	source, tag int
	buf         []byte
	request     *mpi.Request
	want        *modelMessage
}

func (r *modelReceive) matches(m modelMessage) bool {
	return (r.source == mpi.AnySource || r.source == m.source) && (r.tag == mpi.AnyTag || r.tag == m.tag)
}

func (model *matchModel) arrive(m modelMessage) {
	i := slices.IndexFunc(model.posted, func(r *modelReceive) bool { return r.matches(m) })
	if i < 0 {
		model.messages = append(model.messages, m)
		return
	}
	model.posted[i].want = &m
	model.posted = slices.Delete(model.posted, i, i+1)
}

func (model *matchModel) post(r *modelReceive) {
	i := slices.IndexFunc(model.messages, r.matches)
	if i < 0 {
		model.posted = append(model.posted, r)
		return
	}
	r.want = new(model.messages[i])
	model.messages = slices.Delete(model.messages, i, i+1)
}

func randomSize(random *rand.Rand) int {
	return random.IntN([]int{1, 50, 50, 50, 2000, 2000, 20_000, harness.Long}[random.IntN(8)])
}

// All ranks draw the same script. A marker after each message fixes the order in which rank 0 sees them.
func TestMatchingFollowsTheModel(t *testing.T) {
	const ranks, tags, steps = 3, 3, 300
	harness.RunEverywhere(t, ranks, func(ctx context.Context, t *testing.T, markers *mpi.Comm) {
		c, random := harness.Dup(ctx, t, markers), rand.New(rand.NewPCG(1, 2))
		var model matchModel
		var receives []*modelReceive
		var sends []*mpi.Request
		post := func(r *modelReceive, size int) {
			if model.post(r); c.Rank() == 0 {
				r.buf = make([]byte, size)
				r.request = mpi.Irecv(c, r.buf, r.source, r.tag)
				receives = append(receives, r)
			}
		}
		cancel := func(i int) {
			require.True(t, c.Rank() != 0 || model.posted[i].request.Cancel())
			model.posted = slices.Delete(model.posted, i, i+1)
		}
		for step := range steps {
			pattern := &modelReceive{source: random.IntN(ranks+1) - 1, tag: random.IntN(tags+1) - 1}
			switch action := random.IntN(10); {
			case action < 4:
				m := modelMessage{random.IntN(ranks), random.IntN(tags), step, randomSize(random)}
				if model.arrive(m); c.Rank() == 0 {
					harness.Signal(ctx, t, markers, m.source)
				}
				if c.Rank() == m.source {
					harness.AwaitSignal(ctx, t, markers, 0)
					sends = append(sends, mpi.Isend(c, harness.RandomBytes(m.seed, m.size), 0, m.tag))
					harness.Signal(ctx, t, markers, 0)
				}
				if c.Rank() == 0 {
					harness.AwaitSignal(ctx, t, markers, m.source)
				}
			case action < 8:
				post(pattern, harness.Long)
			case action == 8 && len(model.posted) > 0:
				cancel(random.IntN(len(model.posted)))
			case c.Rank() == 0:
				status, found, err := c.Iprobe(pattern.source, pattern.tag)
				require.NoError(t, err)
				i := slices.IndexFunc(model.messages, pattern.matches)
				if require.Equal(t, i >= 0, found, "step %d", step); found {
					require.Equal(t, model.messages[i].status(), status)
				}
			}
		}
		for len(model.posted) > 0 {
			cancel(0)
		}
		for len(model.messages) > 0 {
			post(&modelReceive{source: mpi.AnySource, tag: mpi.AnyTag}, model.messages[0].size)
		}
		for _, r := range receives {
			status, err := r.request.Wait(ctx)
			if r.want == nil {
				require.ErrorIs(t, err, context.Canceled)
				continue
			}
			require.NoError(t, err)
			require.Equal(t, r.want.status(), status)
			require.True(t, bytes.Equal(harness.RandomBytes(r.want.seed, r.want.size), r.buf[:status.Count]))
		}
		require.NoError(t, mpi.WaitAll(ctx, sends...))
		require.NoError(t, markers.Barrier(ctx))
	})
}

func TestConcurrentReceiversGetEachMessageOnceAndInOrder(t *testing.T) {
	const ranks, goroutines, each = 3, 3, 40
	harness.RunEverywhere(t, ranks, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var running sync.WaitGroup
		var seen [ranks][goroutines][each]atomic.Int32
		for g := range goroutines {
			running.Go(func() {
				random := rand.New(rand.NewPCG(uint64(c.Rank()), uint64(g)))
				for i := range each * ranks {
					message := make([]int, 1+randomSize(random)/8)
					message[len(message)-1] = i / ranks
					assert.NoError(t, mpi.Send(ctx, c, message, i%ranks, g))
				}
			})
			running.Go(func() {
				var next [ranks][goroutines]int
				for got, try := 0, 0; got < each*ranks && ctx.Err() == nil; try++ {
					// Some receives are cancelled at about the time that they match.
					attempt, cancel := context.WithCancel(ctx)
					if try%2 == 0 {
						go cancel()
					}
					message, status, err := mpi.RecvAlloc[int](attempt, c, mpi.AnySource, mpi.AnyTag)
					if cancel(); errors.Is(err, context.Canceled) {
						continue
					}
					if err != nil {
						t.Error(err)
						return
					}
					serial := message[len(message)-1]
					assert.GreaterOrEqual(t, serial, next[status.Source][status.Tag])
					assert.EqualValues(t, 1, seen[status.Source][status.Tag][serial].Add(1))
					next[status.Source][status.Tag] = serial + 1
					got++
				}
			})
		}
		running.Wait()
		require.NoError(t, ctx.Err())
	})
}
