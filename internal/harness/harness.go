// Package harness runs jobs for the tests of mpi and of the packages beneath it.
package harness

import (
	"context"
	"io"
	"math/bits"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/allow"
	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/testsize"
	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

// A Setup is one way to join the ranks of a test.
type Setup struct {
	Name, Transport string
	Options         []mpi.Option
}

// Setups lists those that this build, this host and GORUN_TRANSPORTS allow.
func Setups() []Setup {
	list := []Setup{
		{Name: "shm", Transport: "shm"},
		{Name: "tcp", Transport: "tcp"},
		{Name: "tcp-pairs", Transport: "tcp", Options: []mpi.Option{WithCandidates(self.Transport{}, auxiliary{}, uctmock.PairsOnly{Transport: tcp.Transport{}})}},
		{Name: "ud", Transport: "ud"},
		{Name: "rdma", Transport: "rdma"},
	}
	for i := range list {
		list[i].Options = append(list[i].Options, mpi.WithTransports(list[i].Transport))
	}
	// Pairs differ from plain tcp only in their wire-up, which the engine's own tests cover in either form.
	return slices.DeleteFunc(list, func(s Setup) bool { return !Available(s.Transport) || s.Name == "tcp-pairs" && !testsize.Full })
}

type auxiliary struct{ tcp.Transport }

func (auxiliary) Name() string { return "auxiliary" }

// Available reports whether this build, this host and GORUN_TRANSPORTS allow a transport.
func Available(name string) bool {
	allowed := allow.Parse(bootstrap.SplitList(os.Getenv(bootstrap.EnvTransports)), allow.Unscoped)
	return allowed.PermitsName(name) && slices.ContainsFunc(all.Transports(), func(t uct.Transport) bool {
		if t.Name() != name {
			return false
		}
		devices, err := t.Devices()
		return err == nil && len(devices) > 0
	})
}

// A RankTest is one rank's part in a test. It may use require.
type RankTest func(ctx context.Context, t *testing.T, c *mpi.Comm)

// Timeout only keeps a broken build from hanging. Nothing is meant to take this long.
const Timeout = 40 * time.Second

// Run uses the best transport that is allowed.
func Run(t *testing.T, ranks int, f RankTest, options ...mpi.Option) {
	t.Helper()
	mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
		ctx, cancel := context.WithTimeout(ctx, Timeout)
		defer cancel()
		f(ctx, t, world)
		return nil
	}, append([]mpi.Option{WithWarnings(io.Discard)}, options...)...)
}

// EachSetup runs f as a subtest for each of [Setups].
func EachSetup(t *testing.T, f func(t *testing.T, s Setup)) {
	t.Helper()
	for _, s := range Setups() {
		t.Run(s.Name, func(t *testing.T) { f(t, s) })
	}
}

// RunEverywhere is [Run] on each of [Setups].
func RunEverywhere(t *testing.T, ranks int, f RankTest) {
	t.Helper()
	EachSetup(t, func(t *testing.T, s Setup) { Run(t, ranks, f, s.Options...) })
}

// Long is a size in bytes that needs its receive on every transport.
const Long = 300_000

// RandomBytes returns bytes that depend on the seed alone.
func RandomBytes(seed, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte(elem.Bytes([]int64{int64(seed), 0, 0, 0}))).Read(b)
	return b
}

const signalTag = 1 << 30

// Signal lets a rank go on from [AwaitSignal], which orders two ranks' steps.
func Signal(ctx context.Context, t *testing.T, c *mpi.Comm, to int) {
	t.Helper()
	require.NoError(t, mpi.Send[byte](ctx, c, nil, to, signalTag))
}

// AwaitSignal waits for a rank's [Signal].
func AwaitSignal(ctx context.Context, t *testing.T, c *mpi.Comm, from int) {
	t.Helper()
	_, err := mpi.Recv[byte](ctx, c, nil, from, signalTag)
	require.NoError(t, err)
}

// Send is mpi.Send that must succeed.
func Send[T any](ctx context.Context, t *testing.T, c *mpi.Comm, to, tag int, values ...T) {
	t.Helper()
	require.NoError(t, mpi.Send(ctx, c, values, to, tag))
}

// Receive is mpi.RecvAlloc that must succeed.
func Receive[T any](ctx context.Context, t *testing.T, c *mpi.Comm, from, tag int) []T {
	t.Helper()
	values, _, err := mpi.RecvAlloc[T](ctx, c, from, tag)
	require.NoError(t, err)
	return values
}

// Dup is Comm.Dup that must succeed.
func Dup(ctx context.Context, t *testing.T, c *mpi.Comm) *mpi.Comm {
	t.Helper()
	twin, err := c.Dup(ctx)
	require.NoError(t, err)
	return twin
}

// ErrorOf keeps the error of two results.
func ErrorOf[T any](_ T, err error) error { return err }

// LastError keeps the error of three results.
func LastError[T, U any](_ T, _ U, err error) error { return err }

// Shortly returns a context that ends soon.
func Shortly(ctx context.Context, t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// Cancelled returns a context that has ended.
func Cancelled(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

// Until polls, and makes no call that would drive the rank.
func Until(ctx context.Context, t *testing.T, done func() bool) {
	t.Helper()
	for !done() {
		require.NoError(t, ctx.Err())
		time.Sleep(200 * time.Microsecond)
	}
}

// WarmUp makes calls enough for c to have a shared segment, and checks that it has one wherever shared memory is allowed.
func WarmUp(ctx context.Context, t *testing.T, c *mpi.Comm) (hasSegment bool) {
	t.Helper()
	forcing := &coll.Forcing{Kind: coll.Barrier, Algorithm: "shared"}
	Force(c, forcing)
	defer Force(c, nil)
	for range 17 {
		// Before the barrier, since after the last one the test may kill that rank.
		hasSegment = c.Size() > 1 && TransportTo(c, (c.Rank()+1)%c.Size()) == "shm"
		require.NoError(t, c.Barrier(ctx))
	}
	require.Equal(t, hasSegment, forcing.Taken > 0)
	return hasSegment
}

// WithAndWithoutSegment calls f for new communicators, and for those that have been warmed up.
func WithAndWithoutSegment(t *testing.T, f func(t *testing.T, prepare RankTest)) {
	t.Helper()
	t.Run("messages", func(t *testing.T) { f(t, func(context.Context, *testing.T, *mpi.Comm) {}) })
	if Available("shm") {
		t.Run("segment", func(t *testing.T) {
			f(t, func(ctx context.Context, t *testing.T, c *mpi.Comm) { require.True(t, WarmUp(ctx, t, c)) })
		})
	}
}

// Placements put ranks on hosts.
var Placements = map[string]func(rank int) int{
	"block":       func(rank int) int { return rank / 4 },
	"uneven":      func(rank int) int { return bits.Len(uint(rank + 1)) },
	"round-robin": func(rank int) int { return rank % 3 },
}

// WorldRanks returns the world rank of each rank of c.
func WorldRanks(c *mpi.Comm) (ranks []int) {
	for rank := range c.Size() {
		ranks = append(ranks, c.WorldRank(rank))
	}
	return ranks
}

// CheckMembers checks that c has these world ranks, and that it joins the ranks that it says it does.
func CheckMembers(ctx context.Context, t *testing.T, world, c *mpi.Comm, want ...int) {
	t.Helper()
	require.Equal(t, want, WorldRanks(c))
	got := make([]int, c.Size())
	require.NoError(t, mpi.Allgather(ctx, c, []int{world.Rank()}, got))
	require.Equal(t, want, got)
	Send(ctx, t, c, (c.Rank()+1)%c.Size(), 0, world.Rank())
	status, err := mpi.Recv(ctx, c, got, mpi.AnySource, 0)
	require.NoError(t, err)
	require.Equal(t, got[0], c.WorldRank(status.Source))
}

// AllAre checks the kind of each call's error.
func AllAre(t *testing.T, errs map[string]error, kind error) {
	t.Helper()
	for call, err := range errs {
		require.ErrorIs(t, err, kind, call)
	}
}

// AwaitDeaths waits until c knows of just these deaths.
func AwaitDeaths(ctx context.Context, t *testing.T, c *mpi.Comm, ranks ...int) {
	t.Helper()
	Until(ctx, t, func() bool { return len(c.Failed()) >= len(ranks) })
	require.Equal(t, ranks, c.Failed())
}
