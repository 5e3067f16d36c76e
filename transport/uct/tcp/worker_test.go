package tcp

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

var testKey = []byte("the key of this job")

func tryOpen(t *testing.T, config uct.Config) (*iface, error) {
	bell, err := uct.NewBell()
	require.NoError(t, err)
	t.Cleanup(func() { _ = bell.Close() })
	config.Worker, config.Bell = max(config.Worker, 1), bell
	f, err := Transport{}.Open(config)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = f.Close() })
	return f.(*iface), nil
}

func openWorker(t *testing.T, config uct.Config) *iface {
	f, err := tryOpen(t, config)
	require.NoError(t, err)
	return f
}

// drive makes progress on the workers until done.
func drive(t *testing.T, done func() bool, workers ...*iface) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(100 * time.Microsecond) {
		require.True(t, time.Now().Before(deadline), "gave up waiting")
		for _, f := range workers {
			f.Progress()
		}
	}
}
