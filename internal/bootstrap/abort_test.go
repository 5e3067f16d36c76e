package bootstrap

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestFailureNamesItsRankOnce(t *testing.T) {
	for reason, want := range map[string]string{
		"mpi: rank 1: Recv: no":                    "Recv: no",
		"mpi: rank 1: Send: no\nmpi: rank 1: Recv": "Send: no\nRecv",
		"mpi: rank 0 (world rank 1): Recv: no":     "as rank 0 of a communicator: Recv: no",
		"mpi: rank 1 (world rank 2): Recv: no":     "mpi: rank 1 (world rank 2): Recv: no",
		"mpi: rank 12: Recv: no":                   "mpi: rank 12: Recv: no",
		"out of cheese\n":                          "out of cheese",
	} {
		assert.Equal(t, "rank 1 failed: "+want, DescribeAbort(1, 1, reason))
	}
}
