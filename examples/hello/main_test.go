package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

func TestEveryRankGreetsEveryOther(t *testing.T) {
	testbed.SkipIfShort(t)
	gorun := testbed.Build(t, "./cmd/gorun")
	out, err := exec.Command("go", "run", "-exec", gorun+" -np 4", ".").Output()
	require.NoError(t, err)
	var want []string
	for to := range 4 {
		for from := range 4 {
			if from != to {
				want = append(want, fmt.Sprintf(`rank %d got "hello" from rank %d`, to, from))
			}
		}
	}
	assert.ElementsMatch(t, want, strings.Split(strings.TrimSpace(string(out)), "\n"))
}

func TestTheReadmeShowsThisProgram(t *testing.T) {
	source, err := os.ReadFile("main.go")
	require.NoError(t, err)
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	assert.Contains(t, string(readme), string(source))
}
