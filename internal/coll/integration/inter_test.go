package integration

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

// sides splits c before a rank. It returns this rank's group, and the other.
func sides(c *mpi.Comm, split int) (local, remote coll.Ranks) {
	local, remote = coll.Ranks{Size: split}, coll.Ranks{First: split, Size: c.Size() - split}
	if c.Rank() >= split {
		return remote, local
	}
	return local, remote
}

func interCall(kind coll.Kind, in coll.Inter, send, recv []int64) *coll.Call {
	return &coll.Call{
		Signature: coll.Signature{Kind: kind, Root: coll.None, Type: coll.Untyped, Count: coll.None},
		Unit:      8, Send: elem.Bytes(send), Recv: elem.Bytes(recv), Uneven: &coll.Uneven{Inter: &in},
		// This shows the shape of the tree, as well as the order.
		Op: elem.OpOf(func(dst, a, b []int64) {
			for i := range dst {
				dst[i] = 3*a[i] + b[i]
			}
		}),
	}
}

func TestCallsBetweenGroupsGiveEachSideTheOthersData(t *testing.T) {
	t.Parallel()
	const split = 2
	vector := func(first int64, step, count int) []int64 {
		v := make([]int64, count)
		for i := range v {
			v[i] = first + int64(i*step)
		}
		return v
	}
	harness.Run(t, 7, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		local, remote := sides(c, split)
		both, me := coll.Inter{Local: local, To: remote, From: remote}, c.Rank()-local.First
		// The last rank is the root, of a broadcast to the first group and a reduction from it.
		down, up := coll.Inter{Local: local, Root: coll.None}, coll.Inter{Local: local, Root: coll.None}
		if root := (coll.Ranks{First: c.Size() - 1, Size: 1}); c.Rank() < split {
			down.From, up.To, down.Root, up.Root = root, root, root.First, root.First
		} else if c.Rank() == root.First {
			down.To, up.From, down.Root, up.Root = remote, remote, root.First, root.First
		}
		for round, count := range []int{0, 5, 5, 33_000, 33_000} {
			run := func(call *coll.Call) {
				if round%2 == 0 {
					require.NoError(t, harness.Core(c).Run(ctx, call))
				} else {
					require.NoError(t, harness.ErrorOf(harness.Core(c).Start(call).Wait(ctx)))
				}
			}
			// 0∘1, and ((2∘3) ∘ 4) ∘ (5∘6)
			send, want := vector(int64(c.Rank()), 1, count), vector(1, 4, count)
			if c.Rank() < split {
				want = vector(3*(3*(3*2+3)+4)+3*5+6, 3*(3*4+1)+4, count)
			}
			recv := make([]int64, count)
			run(interCall(coll.InterAllreduce, both, send, recv))
			require.True(t, slices.Equal(want, recv))

			each := count / local.Size
			call := interCall(coll.InterReduceScatter, both, send, recv[:each])
			call.Counts = slices.Repeat([]int{each}, local.Size)
			run(call)
			require.True(t, slices.Equal(want[me*each:][:each], recv[:each]))

			clear(recv)
			run(interCall(coll.InterReduce, up, send, recv))
			require.True(t, up.From.Size == 0 || slices.Equal(want, recv))
			run(interCall(coll.InterBcast, down, send, recv))
			require.True(t, down.From.Size == 0 || slices.Equal(vector(6, 1, count), recv))

			call = interCall(coll.InterAlltoall, both, nil, nil)
			for i := range remote.Size {
				call.Uneven.Send = append(call.Uneven.Send, coll.Block{Bytes: []byte{byte(me), byte(i)}, Count: 2})
				call.Uneven.Recv = append(call.Uneven.Recv, coll.Block{Bytes: make([]byte, 2), Count: 2})
			}
			run(call)
			for i, b := range call.Uneven.Recv {
				require.Equal(t, []byte{byte(i), byte(me)}, b.Bytes)
			}
		}
	})
}

// The lengths differ by whole pieces, so that each message alone would fit.
func TestVectorsOfDifferentLengthsBetweenGroupsAreAMismatch(t *testing.T) {
	t.Parallel()
	const piece = 32 << 10
	for _, counts := range [][2]int{{piece, 2 * piece}, {2 * piece, piece}} {
		harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			local, remote := sides(c, 1)
			buffer := make([]int64, counts[c.Rank()])
			if c.Rank() == 0 {
				_ = harness.Core(c).Run(ctx, interCall(coll.InterBcast, coll.Inter{Local: local, To: remote}, buffer, nil))
				assert.Error(t, c.Barrier(ctx))
				return
			}
			err := harness.Core(c).Run(ctx, interCall(coll.InterBcast, coll.Inter{Local: local, From: remote}, nil, buffer))
			assert.ErrorContains(t, err, fmt.Sprintf("rank 0 sent in InterBcast of %d bytes", 8*counts[0]))
		})
	}
}

func TestRootsThatDifferBetweenGroupsAreAMismatch(t *testing.T) {
	t.Parallel()
	const none = coll.None
	for name, roots := range map[string][4]int{
		"the first rank names another": {0, none, 1, 0},
		"a later rank names another":   {0, none, 0, 1},
		"two are roots":                {0, 1, 0, 0},
		"the root does not know":       {none, none, 0, 0},
		"a receiver stays out":         {0, none, 0, none},
		"each names the other group":   {2, 2, 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, 4, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
				local, remote := sides(c, 2)
				in := coll.Inter{Local: local, Root: roots[c.Rank()]}
				if in.Root == c.Rank() {
					in.To = remote
				} else if in.Root != none {
					in.From = coll.Ranks{First: in.Root, Size: 1}
				}
				_, err := harness.Core(c).Start(interCall(coll.InterBcast, in, make([]int64, 1), make([]int64, 1))).Wait(ctx)
				if err == nil { // a rank may finish before the one that is wrong has told it
					err = c.Barrier(ctx)
				}
				assert.ErrorContains(t, err, "for the root")
			})
		})
	}
}

func TestRepeatedEdgesCarryTheirBlocksInTurn(t *testing.T) {
	t.Parallel()
	harness.Run(t, 3, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		me, next, previous := c.Rank(), (c.Rank()+1)%3, (c.Rank()+2)%3
		edges := coll.NewRepeatingNeighbours([]int{next, me, mpi.ProcNull, next, me}, []int{me, mpi.ProcNull, previous, previous, me})
		for round := range 40 { // which takes messages back along the edges that lead one way
			u, got := &coll.Uneven{Neighbours: edges}, make([]byte, 5)
			for i := range got {
				u.Send = append(u.Send, coll.Block{Bytes: []byte{byte(10*me + i + round)}, Count: 1})
				u.Recv = append(u.Recv, coll.Block{Bytes: got[i : i+1], Count: 1})
			}
			call := &coll.Call{Signature: coll.Signature{Kind: coll.NeighborAlltoallv, Root: coll.None}, Unit: 1, Uneven: u}
			require.NoError(t, harness.ErrorOf(harness.Core(c).Start(call).Wait(ctx)))
			own, theirs := byte(10*me+round), byte(10*previous+round)
			require.Equal(t, []byte{own + 1, 0, theirs, theirs + 3, own + 4}, got)
		}
	})
}
