package qos

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/transport/uct"
)

func TestMain(m *testing.M) { leak.Main(m) }

func set(t *testing.T, values ...string) {
	for i, name := range []string{"GORUN_RDMA_TRAFFIC_CLASS", "GORUN_RDMA_SERVICE_LEVEL", "UCX_IB_TRAFFIC_CLASS", "UCX_IB_SL"} {
		t.Setenv(name, values[i])
	}
}

func TestOwnVariablesWinOverThoseOfUCX(t *testing.T) {
	for values, want := range map[[4]string]Marks{
		{}:                       {},
		{"106", "15", "", ""}:    {106, 15},
		{"", "", "106", "3"}:     {106, 3},
		{"0", "", "106", "AUTO"}: {},
	} {
		set(t, values[:]...)
		marks, err := Read(false)
		require.NoError(t, err)
		assert.Equal(t, want, marks, values)
	}
}

func TestValueThatThePortCannotCarryIsAnError(t *testing.T) {
	for values, want := range map[[4]string]string{
		{"256", "", "", ""}: `GORUN_RDMA_TRAFFIC_CLASS="256": want a number from 0 to 255`,
		{"", "8", "", ""}:   `GORUN_RDMA_SERVICE_LEVEL="8": want a number from 0 to 7`,
		{"", "", "", "-1"}:  `UCX_IB_SL="-1"`,
	} {
		set(t, values[:]...)
		_, err := Read(true)
		require.ErrorIs(t, err, uct.ErrConfig)
		assert.ErrorContains(t, err, want)
	}
}
