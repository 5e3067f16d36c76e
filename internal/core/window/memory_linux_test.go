//go:build !portable

package window_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/harness"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestFreedWindowThatIsKeptHoldsNoAddresses(t *testing.T) {
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, err := mpi.NewWindow[byte](ctx, c, 8<<20+c.Rank()) // too long for later mappings to fill
		require.NoError(t, err)
		require.NoError(t, w.Put(ctx, []byte{1}, c.Rank(), 0))
		pages := wholePages(w.Local())
		require.NoError(t, w.Free(ctx))
		assert.Eventually(t, func() bool {
			runtime.GC()
			return errors.Is(unix.Msync(pages, unix.MS_ASYNC), unix.ENOMEM)
		}, harness.Timeout, time.Millisecond)
		assert.Nil(t, w.Local())
	}, mpi.WithTransports("shm"))
}

func addressSpace(t *testing.T) (bytes uint64) {
	t.Helper()
	statm, err := os.ReadFile("/proc/self/statm")
	require.NoError(t, err)
	_, err = fmt.Sscan(string(statm), &bytes)
	require.NoError(t, err)
	return bytes * uint64(os.Getpagesize())
}

func TestFreeGivesAddressesBackAtOnceUnderALimit(t *testing.T) {
	const size = 256 << 20
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_AS, &limit))
	defer func() { require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &limit)) }()
	// Each of the two ranks maps both parts. The rest is for new threads.
	require.NoError(t, unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: min(limit.Cur, addressSpace(t)+12*size), Max: limit.Max}))

	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		var kept []*mpi.Window[byte]
		for range 14 {
			w, err := mpi.NewWindow[byte](ctx, c, size)
			require.NoError(t, err)
			kept = append(kept, w)
			require.NoError(t, errors.Join(w.Put(ctx, []byte{1}, 0, size-1), w.Put(ctx, []byte{1}, 1, size-1), w.Fence(ctx)))
			before := addressSpace(t)
			require.NoError(t, errors.Join(w.Free(ctx), c.Barrier(ctx)))
			require.Less(t, addressSpace(t), before-3*size)
			require.NoError(t, c.Barrier(ctx))
		}
		runtime.KeepAlive(kept)
	}, mpi.WithTransports("shm"))
}

// wholePages drops what lies before the first page boundary, which is all that Msync refuses.
func wholePages(b []byte) []byte {
	for errors.Is(unix.Msync(b, unix.MS_ASYNC), unix.EINVAL) {
		b = b[64:]
	}
	return b
}

func TestWindowAccessThatRacesWithFreeAndACollectionDoesNotCrash(t *testing.T) {
	const length = 1 << 18
	harness.Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		accesses := []func(*mpi.Window[int64], context.Context, []int64, int, int) error{
			(*mpi.Window[int64]).Put, (*mpi.Window[int64]).Get, (*mpi.Window[int64]).Accumulate,
		}
		for i := range 4 * len(accesses) {
			w, err := mpi.NewWindow[int64](ctx, c, length)
			require.NoError(t, err)
			require.NoError(t, w.Flush(ctx, i%2)) // which maps that part
			buffer := w.Local()
			if i%4 < 2 {
				buffer = make([]int64, length)
			}
			started := make(chan struct{})
			var racing sync.WaitGroup
			racing.Go(func() {
				close(started)
				_ = accesses[i/4](w, ctx, buffer, i%2, 0) // it may come before Free or after
			})
			<-started
			require.NoError(t, w.Free(ctx))
			runtime.GC()
			racing.Wait()
		}
	}, mpi.WithTransports("shm"))
}
