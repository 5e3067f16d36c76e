package spin

import (
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestWorkInASystemCallIsNotSleep(t *testing.T) {
	random, err := syscall.Open("/dev/urandom", syscall.O_RDONLY, 0)
	require.NoError(t, err)
	defer syscall.Close(random)
	var calls atomic.Int64
	var stop atomic.Bool
	done, room := make(chan struct{}), make([]byte, 32<<20)
	go func() {
		defer close(done)
		for !stop.Load() {
			calls.Add(1)
			_, _ = syscall.Read(random, room)
		}
	}()
	var m Mutex
	for judged := 0; judged < 3; { // between two calls, the work may move to a thread that was seen asleep
		before := calls.Load()
		if idle := AwaitIdle(&m, 5*time.Millisecond); before > 0 && calls.Load() == before {
			assert.False(t, idle)
			judged++
		}
	}
	stop.Store(true)
	<-done
	assert.True(t, AwaitIdle(&m, time.Minute))
}
