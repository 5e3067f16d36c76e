package harness

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestEachSetupUsesItsTransport(t *testing.T) {
	require.NotEmpty(t, Setups())
	EachSetup(t, func(t *testing.T, s Setup) {
		Run(t, 2, func(ctx context.Context, t *testing.T, c *mpi.Comm) {
			require.NoError(t, c.Barrier(ctx))
			require.Equal(t, s.Transport, TransportTo(c, 1-c.Rank()))
			require.Equal(t, "self", TransportTo(c, c.Rank()))
		}, s.Options...)
	})
}
