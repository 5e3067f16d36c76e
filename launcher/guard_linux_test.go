//go:build !portable

package launcher

import (
	"io"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAKilledAgentLeavesNothingAndHarmsNoOtherJob(t *testing.T) {
	input, typed := io.Pipe()
	bystander := shell(t, 1, `cat`)
	bystander.Stdin = input
	other, err := Start(t.Context(), bystander)
	require.NoError(t, err)

	r, line := startTalking(t.Context(), t, shell(t, 1, `setsid sleep 100 & echo $PPID; echo $!; wait`))
	agent, _ := strconv.Atoi(line())
	orphan, _ := strconv.Atoi(line())
	require.Positive(t, min(agent, orphan))
	require.NoError(t, syscall.Kill(agent, syscall.SIGKILL))
	require.EqualError(t, r.Wait().Err, "lost the agent that runs the ranks: it was killed by SIGKILL")
	require.ErrorIs(t, syscall.Kill(orphan, 0), syscall.ESRCH)

	require.NoError(t, typed.Close())
	assert.Equal(t, success, other.Wait())
}
