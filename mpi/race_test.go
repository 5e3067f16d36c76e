package mpi_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/internal/race"
	"github.com/gorun-mpi/gorun/mpi"
)

var (
	sink     int
	halfSink mpi.Float16
)

// Each of these touches a buffer that a request owns. The operation has mostly ended by then, which is how the bug hides.
var misuses = map[string]func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request{
	"read an Irecv's before its message": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Irecv(c, x, 0, 0)
		sink = x[0]
		_ = mpi.Send(ctx, c, y, 0, 0)
		return r
	},
	"read an Irecv's after its message": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Irecv(c, x, 0, 0)
		_ = mpi.Ssend(ctx, c, y, 0, 0)
		sink = x[0]
		return r
	},
	"read the first of many Irecvs'": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Irecv(c, x, 0, 0)
		for range 500 {
			defer mpi.Irecv(c, make([]int, 1), 0, 1).Cancel()
		}
		_ = mpi.Send(ctx, c, y, 0, 0)
		sink = x[0]
		return r
	},
	"read an Irecv's before receiving from Done": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Irecv(c, x, 0, 0)
		r.Done()
		_ = mpi.Ssend(ctx, c, y, 0, 0)
		r.Done()
		sink = x[0]
		return r
	},
	"read an Irecv's after revoking another Comm": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Irecv(c, x, 0, 0)
		other, _ := c.Dup(ctx)
		other.Revoke()
		_ = mpi.Send(ctx, c, y, 0, 0)
		sink = x[0]
		return r
	},
	"write an Isend's": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Isend(c, x, 0, 0)
		_, _ = mpi.Recv(ctx, c, y, 0, 0)
		x[0] = 1
		return r
	},
	"write an Issend's": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Issend(c, x, 0, 0)
		_, _ = mpi.Recv(ctx, c, y, 0, 0)
		x[0] = 1
		return r
	},
	"write an IsendBlock's": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.IsendBlock(c, x, mpi.Pick(3, 1), 0, 0)
		_, _ = mpi.Recv(ctx, c, y, 0, 0)
		x[2] = 1 // which it does not own
		x[3] = 1
		return r
	},
	"read an IrecvBlock's": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.IrecvBlock(c, x, mpi.Pick(3, 1), 0, 0)
		_ = mpi.Send(ctx, c, y[:2], 0, 0)
		x[2] = 1 // which it does not own
		sink = x[3]
		return r
	},
	"read a Halo's ghost": func(ctx context.Context, c *mpi.Comm, x, _ []int) *mpi.Request {
		r := haloOfFour(ctx, c).Start(x)
		sink = x[1] // which it only reads
		sink = x[3]
		return r
	},
	"write a cell that a Halo sends": func(ctx context.Context, c *mpi.Comm, x, _ []int) *mpi.Request {
		r := haloOfFour(ctx, c).Start(x)
		x[1] = 1
		return r
	},
	"read an Iallreduce's result": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Iallreduce(c, x, y, mpi.Sum)
		_ = c.Barrier(ctx)
		sink = y[0]
		return r
	},
	"write an Iallreduce's operand": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Iallreduce(c, x, y, mpi.Sum)
		_ = c.Barrier(ctx)
		x[0] = 1
		return r
	},
	"read an IallreduceHalf's result": func(ctx context.Context, c *mpi.Comm, _, _ []int) *mpi.Request {
		x := make([]mpi.Float16, 8)
		r := mpi.IallreduceHalf(c, x, x)
		_ = c.Barrier(ctx)
		halfSink = x[0]
		return r
	},
	"read an Ialltoallv's block": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		r := mpi.Ialltoallv(c, [][]int{x}, [][]int{y})
		_ = c.Barrier(ctx)
		sink = y[0]
		return r
	},
	"read an IneighborAlltoallv's block": func(ctx context.Context, c *mpi.Comm, x, y []int) *mpi.Request {
		g, _ := c.Graph(ctx, []int{0})
		r := mpi.IneighborAlltoallv(g, [][]int{x}, [][]int{y})
		_ = g.Barrier(ctx)
		sink = y[0]
		return r
	},
	"read an entry that Igatherv allocates": func(ctx context.Context, c *mpi.Comm, x, _ []int) *mpi.Request {
		blocks := make([][]int, 1)
		r := mpi.Igatherv(c, x, blocks, 0)
		_ = c.Barrier(ctx)
		sink = len(blocks[0])
		return r
	},
}

func haloOfFour(ctx context.Context, c *mpi.Comm) *mpi.Halo[int] {
	ring, _ := c.Cart(ctx, []int{1}, []bool{true})
	halo, _ := mpi.NewHalo[int](ctx, ring, []int{4}, 1)
	return halo
}

func init() {
	for name, misuse := range misuses {
		programs[name] = program(func(ctx context.Context, c *mpi.Comm) error {
			return mpi.WaitAll(ctx, misuse(ctx, c, make([]int, 4), make([]int, 4)))
		})
	}
}

func TestRaceDetectorSeesThatAPendingRequestOwnsItsBuffers(t *testing.T) {
	if !race.Enabled {
		t.Skip("it needs -race")
	}
	for name := range misuses {
		output, status := runProgram(t, name)
		assert.Equal(t, 66, status, name)
		assert.Equal(t, 1, strings.Count(output, "DATA RACE"), "%s: %s", name, output)
		assert.Regexp(t, `(?s)pendingRequest.*gorun/mpi\.(I|\(\*Halo)`, output, name)
	}
}

// The detector fails this test if it raises a false alarm.
func TestEveryWayToSeeARequestDoneGivesItsBuffersBack(t *testing.T) {
	ways := map[string]func(ctx context.Context, r *mpi.Request) error{
		"Wait":    func(ctx context.Context, r *mpi.Request) error { return harness.ErrorOf(r.Wait(ctx)) },
		"WaitAll": func(ctx context.Context, r *mpi.Request) error { return mpi.WaitAll(ctx, r) },
		"WaitAny": func(ctx context.Context, r *mpi.Request) error {
			return harness.LastError(mpi.WaitAny(ctx, []*mpi.Request{r}))
		},
		"Done": func(_ context.Context, r *mpi.Request) error { <-r.Done(); return nil },
		"Test": func(_ context.Context, r *mpi.Request) error {
			for {
				if _, done, err := r.Test(); done {
					return err
				}
			}
		},
		"another goroutine": func(ctx context.Context, r *mpi.Request) (err error) {
			var waiter sync.WaitGroup
			waiter.Go(func() { _, err = r.Wait(ctx) })
			waiter.Wait()
			return err
		},
	}
	harness.RunEverywhere(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		for name, await := range ways {
			for _, size := range []int{1, harness.Long} {
				out, in, sum := harness.RandomBytes(1, size), make([]byte, size), harness.RandomBytes(2, size)
				for _, r := range []*mpi.Request{
					mpi.Irecv(c, in, 0, 0), mpi.Isend(c, out, 0, 0), mpi.Ibcast(c, out, 0), mpi.Iallreduce(c, sum, sum, mpi.Sum),
				} {
					assert.Equal(t, harness.RandomBytes(1, 1), out[:1], "what is only sent may be read")
					require.NoError(t, await(ctx, r), name)
				}
				require.Equal(t, out, in, name)
				require.Equal(t, harness.RandomBytes(2, size), sum, name)
				out[0], in[0], sum[0] = 0, 0, 0
			}
		}
	})
}

func TestReceivesPostedIntoOneBufferKeepWhatMatched(t *testing.T) {
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		buf := []int{0, 0}
		unmatched, matched := mpi.Irecv(c, buf, 0, 0), mpi.Irecv(c, buf, 0, 1)
		harness.Send(ctx, t, c, 0, 1, 7)
		require.NoError(t, mpi.WaitAll(ctx, matched))
		require.True(t, unmatched.Cancel())
		assert.Equal(t, []int{7, 0}, buf)
	})
}

func TestCancelRevokeAndFinalizeGiveBuffersBack(t *testing.T) {
	buffers := make([][1]int, 5)
	harness.Run(t, 1, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		require.True(t, mpi.Irecv(c, buffers[0][:], 0, 0).Cancel())
		buffers[0][0] = 1

		twin := harness.Dup(ctx, t, c)
		mpi.Irecv(twin, buffers[1][:], 0, 0)
		mpi.Isend(twin, buffers[2][:], 0, 1)
		twin.Revoke()
		buffers[1][0], buffers[2][0] = 1, 1

		require.Error(t, mpi.WaitAll(ctx, mpi.Isend(twin, buffers[3][:], 0, 0)))
		buffers[3][0] = 1

		mpi.Irecv(c, buffers[4][:], 0, 0)
		harness.Send(ctx, t, c, 0, 0, 1)
	})
	assert.Equal(t, [][1]int{{1}, {1}, {1}, {1}, {1}}, buffers)
}
