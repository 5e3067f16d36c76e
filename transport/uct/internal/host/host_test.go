package host

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPlacesDifferOnlyByWhatBothSidesKnow(t *testing.T) {
	here := ID{Boot: 1, Name: 2, Network: 3}
	require.NoError(t, here.Shares(here))
	require.NoError(t, here.Shares(ID{1, 9, 3}), "a container with its own host name")
	require.NoError(t, here.Shares(ID{Name: 2}), "no /proc")
	require.ErrorContains(t, here.Shares(ID{Name: 9}), "another host")
	require.ErrorContains(t, here.Shares(ID{9, 2, 3}), "another host")
	require.ErrorContains(t, here.Shares(ID{1, 2, 9}), "another network namespace")
	assert.Equal(t, here, Decode([Size]byte(here.Append(nil))))
}
