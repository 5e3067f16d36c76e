package mpi_test

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/testbed"
)

func TestFastPathsCallTheCoreOnlyToExplainAnError(t *testing.T) {
	testbed.SkipIfShort(t)
	assembly, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-S", "./testdata/fastpaths").CombinedOutput()
	require.NoError(t, err, "%s", assembly)

	fastPath := regexp.MustCompile(`^\S*/mpi\.(Send|Recv|Isend|Irecv|Sendrecv|\(\*Mailbox\[go\.shape\.int\]\)\.Post|\(\*Window\[go\.shape\.int\]\)\.(Put|Get|FetchAdd|Swap|Update|Flush))(\[go\.shape\.int\])? STEXT`)
	callsCore := regexp.MustCompile(`CALL\s+\S*/internal/core\b`)
	function, found := "", 0
	for line := range strings.Lines(string(assembly)) {
		if !strings.HasPrefix(line, "\t") {
			if function = fastPath.FindString(line); function != "" {
				found++
			}
		} else if function != "" && callsCore.MatchString(line) {
			assert.Contains(t, line, ".Explain", "%s; see inline.go", function)
		}
	}
	assert.Equal(t, 12, found)
}
