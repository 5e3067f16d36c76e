package spin

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestASystemCallIsSleepOnlyOutsideTheLock(t *testing.T) {
	var pipe [2]int
	require.NoError(t, syscall.Pipe(pipe[:]))
	defer syscall.Close(pipe[0])
	var m Mutex
	m.Lock()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for {
			if _, err := syscall.Read(pipe[0], make([]byte, 1)); err != syscall.EINTR {
				return
			}
		}
	}()
	assert.False(t, AwaitIdle(&m, 50*time.Millisecond))
	m.Unlock()
	assert.True(t, AwaitIdle(&m, time.Minute))
	require.NoError(t, syscall.Close(pipe[1]))
	<-done
}
