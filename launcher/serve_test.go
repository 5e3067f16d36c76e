package launcher

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLauncherThatForgotServeIfAgentIsToldSoAndStartsNothing(t *testing.T) {
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	require.NoError(t, err)
	defer output.Close()
	defer served.Store(served.Swap(false))
	stdout, stderr := os.Stdout, os.Stderr
	os.Stdout, os.Stderr = output, output
	job := Job{Programs: []Program{{Ranks: 1, Args: []string{"true"}}}, Hosts: "localhost"}
	status := Run(job)
	job.DryRun = true
	dryStatus := Run(job)
	os.Stdout, os.Stderr = stdout, stderr

	said, err := os.ReadFile(output.Name())
	require.NoError(t, err)
	assert.Equal(t, 2, status)
	assert.Contains(t, string(said), "gorun: this program has not called launcher.ServeIfAgent")
	assert.Zero(t, dryStatus, "a dry run starts no agent")
}
