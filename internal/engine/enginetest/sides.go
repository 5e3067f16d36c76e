package enginetest

import (
	"context"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gorun-mpi/gorun/internal/engine/wire"
)

// Adopt closes a worker when the test ends. It returns the context for that worker's calls, which ends first.
func Adopt(t testing.TB, worker io.Closer) context.Context {
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(func() {
		cancel()
		assert.NoError(t, worker.Close())
	})
	return ctx
}

// Sides makes the two sides of a test, in the types of the package that is tested.
type Sides[S any] struct {
	Open    func(testing.TB, Setup) S
	Connect func(a, b S) (_, _ S)
}

// Join opens two sides and connects them. With [ToItself] they are one.
func (sides Sides[S]) Join(t testing.TB, s Setup) (a, b S) {
	a = sides.Open(t, s)
	b = a
	if s.Expected != wire.Self {
		b = sides.Open(t, s)
	}
	return sides.Connect(a, b)
}

// OnEverySetup runs a subtest for each of [Setups].
func (sides Sides[S]) OnEverySetup(t *testing.T, test func(t *testing.T, a, b S)) {
	sides.On(t, Setups(), test)
}

// BetweenWorkers leaves out the setup in which a and b are one.
func (sides Sides[S]) BetweenWorkers(t *testing.T, test func(t *testing.T, a, b S)) {
	sides.On(t, Setups()[1:], test)
}

// On runs a subtest for each of these setups.
func (sides Sides[S]) On(t *testing.T, setups []Setup, test func(t *testing.T, a, b S)) {
	for _, s := range setups {
		t.Run(s.Name, func(t *testing.T) {
			a, b := sides.Join(t, s)
			test(t, a, b)
		})
	}
}
