package uct

import (
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

func newBell(t *testing.T) *Bell {
	bell, err := NewBell()
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, bell.Close()) })
	return bell
}

// sleeper closes the channel once a Sleep has returned with done true.
func sleeper(bell *Bell, done func() bool) <-chan struct{} {
	woke := make(chan struct{})
	go func() {
		defer close(woke)
		for bell.Sleep(); !done(); {
			bell.Sleep()
		}
	}()
	return woke
}

func requireWakes(t *testing.T, woke <-chan struct{}) {
	t.Helper()
	select {
	case <-woke:
	case <-time.After(30 * time.Second):
		t.Fatal("the sleeper did not wake")
	}
}

func always() bool { return true }

func TestRingBeforeSleepIsNotLost(t *testing.T) {
	bell := newBell(t)
	for range 3 {
		bell.Ring()
		bell.Ring()
		requireWakes(t, sleeper(bell, always))
	}
}

func TestNoRingOfManyIsLost(t *testing.T) {
	bell := newBell(t)
	for range 500 {
		var rings atomic.Int32
		woke := sleeper(bell, func() bool { return rings.Load() == 3 })
		for range 3 {
			go func() { rings.Add(1); bell.Ring() }()
		}
		requireWakes(t, woke)
	}
}

func TestSleepLastsUntilAWatchedDescriptorIsReady(t *testing.T) {
	bell := newBell(t)
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	defer w.Close()
	require.NoError(t, bell.Watch(int(r.Fd()), false))
	woke := sleeper(bell, always)
	time.Sleep(10 * time.Millisecond)
	_, err = w.WriteString("x")
	require.NoError(t, err)
	requireWakes(t, woke)

	// The descriptor is still readable, but a withdrawn watch must not keep the sleeper turning.
	require.NoError(t, bell.Watch(int(r.Fd()), false))
	bell.Unwatch(int(r.Fd()))
	var turns atomic.Int32
	var stop atomic.Bool
	woke = sleeper(bell, func() bool { turns.Add(1); return stop.Load() })
	time.Sleep(10 * time.Millisecond)
	assert.Less(t, turns.Load(), int32(10))

	// A watch counts for a sleep that is under way.
	stop.Store(true)
	require.NoError(t, bell.Watch(int(w.Fd()), true))
	requireWakes(t, woke)
}

func TestCloseWakesTheSleeperAndRingStaysSafe(t *testing.T) {
	for range 50 {
		bell := newBell(t)
		woke := sleeper(bell, always)
		var ringers sync.WaitGroup
		ringers.Go(func() { assert.NoError(t, bell.Close()) })
		requireWakes(t, woke)
		ringers.Go(bell.Ring)
		ringers.Wait()
		bell.Ring()
		bell.Sleep()
		require.Error(t, bell.Watch(0, false))
	}
}
