//go:build !portable

package ud

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

const probeTimeout = time.Minute

// A worker is an interface, and the endpoints that it has accepted.
type worker struct {
	*iface
	t        testing.TB
	accepted []*recorder
	enter    func() // moves to the worker's network namespace, if it has its own
}

func (w *worker) Progress() int {
	if w.enter != nil {
		w.enter()
	}
	return w.iface.Progress()
}

func testConfig(id uct.WorkerID) uct.Config {
	return uct.Config{Worker: id, Key: []byte("key"), LoopbackOnly: true}
}

func openWorker(t testing.TB, config uct.Config, timeout time.Duration) *worker {
	w := &worker{t: t}
	bell, err := uct.NewBell()
	require.NoError(t, err)
	config.Bell = bell
	config.Accept = func(_ uct.Peer, e uct.Endpoint) uct.Receiver {
		w.accepted = append(w.accepted, &recorder{Endpoint: e})
		return w.accepted[len(w.accepted)-1]
	}
	w.iface, err = open(config, timeout)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, w.Close())
		require.NoError(t, bell.Close())
	})
	return w
}

func (w *worker) connect(to uct.WorkerID, address []byte) *recorder {
	r := new(recorder)
	var err error
	r.Endpoint, err = w.Connect(uct.Peer{Worker: to}, address, r)
	require.NoError(w.t, err)
	return r
}

// join connects w to other, which it looks for at address.
func (w *worker) join(other *worker, address []byte) (near, far *recorder) {
	near, before := w.connect(other.config.Worker, address), len(other.accepted)
	spin(func() bool { return near.connected || near.failure != nil }, w, other)
	require.NoError(w.t, near.failure)
	return near, other.accepted[before]
}

// spin polls the workers, and never arms them.
func spin(done func() bool, workers ...*worker) {
	for deadline := time.Now().Add(probeTimeout); !done(); runtime.Gosched() {
		for _, w := range workers {
			w.Progress()
		}
		if time.Now().After(deadline) {
			workers[0].t.Fatal("gave up waiting")
		}
	}
}

// sleep drives one worker that sleeps whenever it may.
func (w *worker) sleep(done func() bool) {
	alarm := time.AfterFunc(probeTimeout, w.config.Bell.Ring)
	defer func() { require.True(w.t, alarm.Stop(), "a wake-up was lost") }()
	for deadline := time.Now().Add(probeTimeout); !done() && time.Now().Before(deadline); {
		if w.Progress() == 0 && !done() && w.Arm() {
			w.config.Bell.Sleep()
		}
	}
}

var noise = sync.OnceValue(func() []byte {
	b := make([]byte, 1<<20+256)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// exchange sends count messages each way at once, of up to 1<<bits bytes, and checks them.
func exchange(a, b *worker, x, y *recorder, count, bits int) {
	random := rand.New(rand.NewPCG(1, 2))
	var payloads [][]byte
	for i := range count {
		payloads = append(payloads, noise()[i%256:][:random.IntN(1<<random.IntN(bits+1)+1)])
	}
	var next, sent [2]int
	x.messages, y.messages = nil, nil
	spin(func() bool {
		done := true
		for i, r := range []*recorder{x, y} {
			require.NoError(a.t, r.failure)
			for err := error(nil); err == nil && next[i] < count; {
				if sent[i], err = r.Stream(0, uct.Header{A: uint64(next[i])}, payloads[next[i]], sent[i]); err == nil {
					next[i], sent[i] = next[i]+1, 0
				}
			}
			done = r.Flush() == nil && len(r.messages) == count && done
		}
		return done
	}, a, b)
	for _, r := range []*recorder{x, y} {
		for i, m := range r.messages {
			require.True(a.t, m.header.A == uint64(i) && bytes.Equal(m.payload, payloads[i]), "message %d differs", i)
		}
	}
}
