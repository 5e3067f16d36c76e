package proc

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

func TestChildKeepsTheDescriptorAfterItsHighestFile(t *testing.T) {
	testbed.SkipIfShort(t)
	file, err := unix.FcntlInt(2, unix.F_DUPFD_CLOEXEC, 100)
	require.NoError(t, err)
	defer syscall.Close(file)
	inherited, err := unix.FcntlInt(2, unix.F_DUPFD, file+1)
	require.NoError(t, err)
	defer syscall.Close(inherited)

	pid, err := ForkExec("/bin/sh", []string{"sh", "-c", fmt.Sprintf("[ -e /dev/fd/%d ]", inherited)}, &syscall.ProcAttr{Files: []uintptr{0, 1, uintptr(file)}})
	require.NoError(t, err)
	child, err := os.FindProcess(pid)
	require.NoError(t, err)
	state, err := child.Wait()
	require.NoError(t, err)
	assert.True(t, state.Success())
}
