package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
	"github.com/gorun-mpi/gorun/mpi"
	"github.com/gorun-mpi/gorun/mpi/mpitest"
)

func TestMain(m *testing.M) { leak.Main(m) }

func output(t *testing.T, args ...string) string {
	var out strings.Builder
	mpitest.Run(t, 2, func(ctx context.Context, c *mpi.Comm) error { return run(ctx, c, args, &out) })
	return out.String()
}

func TestEveryKindGetsTheRightDataAndATime(t *testing.T) {
	valuesInStep = 3000
	args := []string{"0", "heap", "-"}
	for name := range new(bench).kinds() {
		args = append(args, name+":24")
	}
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	args = append(args, "load:1000", "save:1000", "savethin:216", "loadthin:216")
	rounds := output(t, args...)
	for _, workload := range args[3:] {
		assert.Regexp(t, `(?m)^`+workload+` \d+\.\d+ 0 0$`, rounds)
	}
	left, _ := os.ReadDir(dir)
	assert.Empty(t, left)
}

func TestTheProbeRunsBeforeAndAfterARound(t *testing.T) {
	if testing.Short() {
		t.Skip("the probe spins, which is slow unless both ranks have a core")
	}
	file := filepath.Join(t.TempDir(), "line")
	require.NoError(t, os.WriteFile(file, make([]byte, 8), 0o600))
	assert.Regexp(t, `^first:8 \d+\.\d+ [1-9]\d* [1-9]\d*\n$`, output(t, "0", "alloc", file, "first:8"))
}
