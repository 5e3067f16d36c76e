//go:build !linux || portable

package ud

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestPortableBuildSaysWhyItHasNoDatagrams(t *testing.T) {
	_, err := Transport{}.Devices()
	require.ErrorIs(t, err, errors.ErrUnsupported)
	_, err = Transport{}.Open(uct.Config{})
	require.ErrorContains(t, err, "needs Linux")
}
