package slurm

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/leak"
)

func TestMain(m *testing.M) { leak.Main(m) }

func TestNodeListKeepsWidthsAndMultipliesBrackets(t *testing.T) {
	names, err := Expand("a,n[08-10,7],r[0-1]_b[9-10]x")
	require.NoError(t, err)
	assert.Equal(t, strings.Fields("a n08 n09 n10 n7 r0_b9x r0_b10x r1_b9x r1_b10x"), names)
	for _, bad := range []string{"n[1", "n1]", "n[]", "n[2-1]", "n[a]", "n[0-4000000000]", "n[1-999][1-999]"} {
		_, err := Expand(bad)
		assert.Error(t, err, bad)
	}
}

func TestCountsRepeat(t *testing.T) {
	counts, err := Counts("2(x3),1")
	require.NoError(t, err)
	assert.Equal(t, []int{2, 2, 2, 1}, counts)
	for _, bad := range []string{"", "2(x3", "2(3)", "-1", "1(x999999)"} {
		_, err := Counts(bad)
		assert.Error(t, err, bad)
	}
}

func TestOnlySrunMakesAStep(t *testing.T) {
	t.Setenv("SLURM_STEP_NUM_TASKS", "4")
	for id, want := range map[string]int{"0": 4, "12": 4, "": 0, "-5": 0, "-6": 0, "4294967290": 0} {
		t.Setenv("SLURM_STEP_ID", id)
		assert.Equal(t, want, StepTasks(), id)
	}
}

func TestOnlyTheFirstTaskOfAStepWithATerminalIsItsShell(t *testing.T) {
	t.Setenv("SLURM_STEP_ID", "0")
	t.Setenv("SLURM_STEP_NUM_TASKS", "4")
	t.Setenv("SLURM_TASK_PID", "")
	for env, want := range map[[2]string]bool{{"46503", "0"}: false, {"46503", "1"}: true, {"", "0"}: true} {
		t.Setenv("SLURM_PTY_PORT", env[0])
		t.Setenv("SLURM_PROCID", env[1])
		assert.Equal(t, want, OneOfManyTasks(), env)
	}
	assert.True(t, lacksTerminal("7 (a) b) S 1 7 7 0 -1"))
	assert.False(t, lacksTerminal("7 (bash) S 1 7 7 34816 7"))
}

func FuzzListsStayBounded(f *testing.F) {
	f.Add("a,n[01-03,7]")
	f.Add("2(x3),1")
	f.Fuzz(func(t *testing.T, text string) {
		names, _ := Expand(text)
		counts, _ := Counts(text)
		lacksTerminal(text)
		assert.LessOrEqual(t, max(len(names), len(counts)), MaxNodes)
	})
}
