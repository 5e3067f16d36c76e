package pmi

import (
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/proc"
)

func offer(t *testing.T, fd int) {
	for _, entry := range Environment(fd, 1, 2, 1, 2, func(string) bool { return false }) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

func TestOnlyGorunsOwnOfferIsDeclined(t *testing.T) {
	server, ours, err := NewSocket()
	require.NoError(t, err)
	defer server.Close()
	defer syscall.Close(ours)
	others, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	require.NoError(t, err)
	defer syscall.Close(others[0])
	defer syscall.Close(others[1])

	offer(t, others[0])
	assert.False(t, Decline(), "a launcher under gorun has set its own socket")
	assert.Equal(t, strconv.Itoa(others[0]), os.Getenv(EnvFile))

	syscall.CloseOnExec(others[0])
	assert.True(t, Decline(), "a wrapper closed the socket, and the program has reused its number")

	offer(t, ours)
	require.True(t, proc.IsInherited(ours))
	assert.True(t, Decline())
	assert.False(t, proc.IsInherited(ours))
	for _, entry := range Environment(ours, 1, 2, 1, 2, func(string) bool { return false }) {
		assert.NotContains(t, os.Environ(), entry)
	}
}
