// Package enginetest is what the tests of the engine share with those of the packages on top of it.
// It does not import the engine, so that the engine's own tests can import it.
package enginetest

import (
	"context"
	"flag"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/engine/lane"
	"github.com/gorun-mpi/gorun/internal/engine/wire"
	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/internal/testsize"
)

// Main runs the tests, with property tests seeded and quick, and then checks for leaks.
func Main(m *testing.M) {
	// The command line can override these.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": testsize.Pick("15", "40"), "rapid.nofailfile": "true"} {
		if f := flag.Lookup(name); f != nil {
			if err := f.Value.Set(value); err != nil {
				panic(err)
			}
		}
	}
	leak.Main(m)
}

const (
	// Patience turns a hang into a failure.
	Patience = 40 * time.Second
	// Long is a size that goes by rendezvous on every lane.
	Long = wire.MaxEager + 1
)

// EdgeSizes lie on both sides of each size at which a message travels differently.
var EdgeSizes = []int{0, 1, 2 << 10, 2<<10 + 1, 8 << 10, 8<<10 + 1, 32 << 10, 32<<10 + 1, lane.MinEager, lane.MinEager + 1, wire.MaxEager, Long}

var noise = sync.OnceValue(func() []byte {
	b := make([]byte, 9<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// Content is a payload of up to 8 MiB that differs with its seed. It must not be written.
func Content(seed, size int) []byte { return noise()[seed%4096:][:size:size] }

// Start runs a blocking call on a goroutine.
func Start(call func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- call() }()
	return result
}

// Await receives, and fails the test if ctx ends first.
func Await[T any](ctx context.Context, t testing.TB, from <-chan T) (item T) {
	t.Helper()
	select {
	case item = <-from:
	case <-ctx.Done():
		require.FailNow(t, "nothing came")
	}
	return item
}

// Locked reads under a worker's lock.
func Locked[T any](lock sync.Locker, read func() T) T {
	lock.Lock()
	defer lock.Unlock()
	return read()
}

// Until waits for a condition on a worker's state, without driving the worker.
func Until(ctx context.Context, t testing.TB, lock sync.Locker, what string, holds func() bool) {
	t.Helper()
	for !Locked(lock, holds) {
		require.NoError(t, ctx.Err(), "waiting until %s", what)
		time.Sleep(100 * time.Microsecond)
	}
}

// Field follows a path such as "budget.held" from a pointer to a struct, and panics if there is none.
// It lets a test above the engine see what is left in it, which the product has no call for.
func Field(pointer any, path string) reflect.Value {
	v := reflect.ValueOf(pointer).Elem()
	for name := range strings.SplitSeq(path, ".") {
		v = v.FieldByName(name)
	}
	return reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
}
