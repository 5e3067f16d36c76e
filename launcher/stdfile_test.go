package launcher

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFileThatTurnsNonBlockingLosesNothing(t *testing.T) {
	var pipe [2]int
	require.NoError(t, syscall.Pipe(pipe[:]))
	from, to := os.NewFile(uintptr(pipe[0]), "from"), os.NewFile(uintptr(pipe[1]), "to")
	defer from.Close()
	for _, fd := range pipe {
		require.NoError(t, syscall.SetNonblock(fd, true))
	}
	_, err := from.Read([]byte{0})
	require.ErrorIs(t, err, syscall.EAGAIN, "package os alone does not wait")

	sent := make([]byte, 1<<20)
	rand.Read(sent)
	written := make(chan error, 1)
	go func() {
		defer to.Close()
		_, err := stdFile{to}.Write(sent)
		written <- err
	}()
	got, err := io.ReadAll(stdFile{from})
	require.NoError(t, err)
	require.NoError(t, <-written)
	same := bytes.Equal(sent, got)
	assert.True(t, same, "got %d bytes", len(got))
}
