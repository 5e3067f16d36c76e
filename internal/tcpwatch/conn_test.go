package tcpwatch

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestSilenceExpiresOnlyAfterTheLimitAndSeveralTries(t *testing.T) {
	const never = 1000
	expiry := func(at func(tick uint64) Delivery) (tick uint64) {
		var s silence
		for tick = 1; tick < never && !s.expires(at(tick)); tick++ {
			continue
		}
		return tick
	}
	assert.EqualValues(t, ticksPerLimit, expiry(func(i uint64) Delivery { return Delivery{Overdue: true, Tries: i, Answers: 7} }))
	assert.EqualValues(t, 200, expiry(func(i uint64) Delivery { return Delivery{Overdue: true, Tries: 1 + i/100} }), "rare tries")
	assert.EqualValues(t, never, expiry(func(i uint64) Delivery { return Delivery{Overdue: true, Tries: i, Answers: i / 10} }), "a lossy link")
	assert.EqualValues(t, never, expiry(func(uint64) Delivery { return Delivery{Pending: true} }), "a full receiver")
}

func TestPeerThatDoesNotReadIsKept(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	require.NoError(t, err)
	far, err := listener.Accept()
	require.NoError(t, err)
	defer far.Close()

	const size, limit = 32 << 20, 150 * time.Millisecond
	go func() {
		defer near.Close()
		_, _ = Limit(near, limit).Write(make([]byte, size))
	}()
	time.Sleep(8 * limit)
	n, err := io.Copy(io.Discard, far)
	require.NoError(t, err)
	assert.EqualValues(t, size, n)
}
