package mpi_test

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/bootstrap"
	"github.com/gorun-mpi/gorun/internal/coll"
	"github.com/gorun-mpi/gorun/internal/elem"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/uctmock"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
	"github.com/gorun-mpi/gorun/transport/uct"
	"github.com/gorun-mpi/gorun/transport/uct/all"
	"github.com/gorun-mpi/gorun/transport/uct/self"
	"github.com/gorun-mpi/gorun/transport/uct/tcp"
)

func TestMain(m *testing.M) {
	if name := os.Getenv(programVariable); name != "" {
		programs[name]()
		return
	}
	leak.Main(m)
}

// A setup is one way to join the ranks of a test.
type setup struct {
	name, transport string
	options         []mpi.Option
}

// setups lists those that this build, this host and GORUN_TRANSPORTS allow.
func setups() []setup {
	list := []setup{
		{name: "shm", transport: "shm"},
		{name: "tcp", transport: "tcp"},
		{name: "tcp-pairs", transport: "tcp", options: []mpi.Option{mpi.WithCandidates(self.Transport{}, auxiliary{}, uctmock.PairsOnly{Transport: tcp.Transport{}})}},
		{name: "ud", transport: "ud"},
		{name: "rdma", transport: "rdma"},
	}
	for i := range list {
		list[i].options = append(list[i].options, mpi.WithTransports(list[i].transport))
	}
	return slices.DeleteFunc(list, func(s setup) bool { return !available(s.transport) })
}

type auxiliary struct{ tcp.Transport }

func (auxiliary) Name() string { return "auxiliary" }

func available(name string) bool {
	allowed := bootstrap.SplitList(os.Getenv(bootstrap.EnvTransports))
	return (allowed == nil || slices.Contains(allowed, name)) && slices.ContainsFunc(all.Transports(), func(t uct.Transport) bool {
		if t.Name() != name {
			return false
		}
		devices, err := t.Devices()
		return err == nil && len(devices) > 0
	})
}

// A rankTest is one rank's part in a test. It may use require.
type rankTest func(ctx context.Context, t *testing.T, c *mpi.Comm)

// patience only keeps a broken build from hanging. Nothing is meant to take this long.
const patience = 40 * time.Second

// run uses the best transport that is allowed.
func run(t *testing.T, ranks int, f rankTest, options ...mpi.Option) {
	t.Helper()
	mpitest.Run(t, ranks, func(ctx context.Context, world *mpi.Comm) error {
		ctx, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		f(ctx, t, world)
		return nil
	}, append([]mpi.Option{mpi.WithWarnings(io.Discard)}, options...)...)
}

func eachSetup(t *testing.T, f func(t *testing.T, s setup)) {
	t.Helper()
	for _, s := range setups() {
		t.Run(s.name, func(t *testing.T) { f(t, s) })
	}
}

func runEverywhere(t *testing.T, ranks int, f rankTest) {
	t.Helper()
	eachSetup(t, func(t *testing.T, s setup) { run(t, ranks, f, s.options...) })
}

// long is a size in bytes that needs its receive on every transport.
const long = 300_000

// noise returns bytes that depend on the seed alone.
func noise(seed, size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte(elem.Bytes([]int64{int64(seed), 0, 0, 0}))).Read(b)
	return b
}

// signal and awaitSignal order two ranks' steps.
const signalTag = 1 << 30

func signal(ctx context.Context, t *testing.T, c *mpi.Comm, to int) {
	t.Helper()
	require.NoError(t, mpi.Send[byte](ctx, c, nil, to, signalTag))
}

func awaitSignal(ctx context.Context, t *testing.T, c *mpi.Comm, from int) {
	t.Helper()
	_, err := mpi.Recv[byte](ctx, c, nil, from, signalTag)
	require.NoError(t, err)
}

func send[T any](ctx context.Context, t *testing.T, c *mpi.Comm, to, tag int, values ...T) {
	t.Helper()
	require.NoError(t, mpi.Send(ctx, c, values, to, tag))
}

func receive[T any](ctx context.Context, t *testing.T, c *mpi.Comm, from, tag int) []T {
	t.Helper()
	values, _, err := mpi.RecvAlloc[T](ctx, c, from, tag)
	require.NoError(t, err)
	return values
}

func dup(ctx context.Context, t *testing.T, c *mpi.Comm) *mpi.Comm {
	t.Helper()
	twin, err := c.Dup(ctx)
	require.NoError(t, err)
	return twin
}

func errorOf[T any](_ T, err error) error { return err }

func lastError[T, U any](_ T, _ U, err error) error { return err }

// shortly returns a context that ends soon.
func shortly(ctx context.Context, t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func cancelled(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}

// until polls, and makes no call that would drive the rank.
func until(ctx context.Context, t *testing.T, done func() bool) {
	t.Helper()
	for !done() {
		require.NoError(t, ctx.Err())
		time.Sleep(200 * time.Microsecond)
	}
}

// warmUp makes calls enough for c to have a board, and checks that it has one wherever shared memory is allowed.
func warmUp(ctx context.Context, t *testing.T, c *mpi.Comm) (hasBoard bool) {
	t.Helper()
	board := &coll.Forcing{Kind: coll.Barrier, Algorithm: "board"}
	c.Force(board)
	defer c.Force(nil)
	for range 17 {
		// Before the barrier, since after the last one the test may kill that rank.
		hasBoard = c.Size() > 1 && c.TransportTo((c.Rank()+1)%c.Size()) == "shm"
		require.NoError(t, c.Barrier(ctx))
	}
	require.Equal(t, hasBoard, board.Taken > 0)
	return hasBoard
}

// onAndOffTheBoard calls f for new communicators, and for those that have been warmed up.
func onAndOffTheBoard(t *testing.T, f func(t *testing.T, prepare rankTest)) {
	t.Helper()
	t.Run("messages", func(t *testing.T) { f(t, func(context.Context, *testing.T, *mpi.Comm) {}) })
	if available("shm") {
		t.Run("board", func(t *testing.T) {
			f(t, func(ctx context.Context, t *testing.T, c *mpi.Comm) { require.True(t, warmUp(ctx, t, c)) })
		})
	}
}

func TestEachSetupUsesItsTransport(t *testing.T) {
	require.NotEmpty(t, setups())
	eachSetup(t, func(t *testing.T, s setup) {
		run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			require.NoError(t, c.Barrier(ctx))
			require.Equal(t, s.transport, c.TransportTo(1-c.Rank()))
			require.Equal(t, "self", c.TransportTo(c.Rank()))
		}, s.options...)
	})
}
