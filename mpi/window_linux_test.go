//go:build !portable

package mpi_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/mpi"
)

func TestFreedWindowKeepsItsAddressesOnlyWhileItIsReachable(t *testing.T) {
	run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		w, err := mpi.NewWindow[byte](ctx, c, 32<<20+c.Rank()) // too long for later mappings to fill
		require.NoError(t, err)
		require.NoError(t, w.Put(ctx, []byte{1}, c.Rank(), 0))
		pages := wholePages(w.Local())
		require.NoError(t, w.Free(ctx))
		collected := func() bool {
			runtime.GC()
			return errors.Is(unix.Msync(pages, unix.MS_ASYNC), unix.ENOMEM)
		}
		for range 3 {
			assert.False(t, collected())
		}
		runtime.KeepAlive(w)
		assert.Eventually(t, collected, patience, time.Millisecond)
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
	run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
		accesses := []func(*mpi.Window[int64], context.Context, []int64, int, int) error{
			(*mpi.Window[int64]).Put, (*mpi.Window[int64]).Get, (*mpi.Window[int64]).Accumulate,
		}
		for i := range 2 * len(accesses) {
			w, err := mpi.NewWindow[int64](ctx, c, length)
			require.NoError(t, err)
			require.NoError(t, w.Flush(ctx, i%2)) // which maps that part
			started := make(chan struct{})
			var racing sync.WaitGroup
			racing.Go(func() {
				buffer := make([]int64, length)
				close(started)
				_ = accesses[i/2](w, ctx, buffer, i%2, 0) // it may come before Free or after
			})
			<-started
			require.NoError(t, w.Free(ctx))
			runtime.GC()
			racing.Wait()
		}
	}, mpi.WithTransports("shm"))
}
