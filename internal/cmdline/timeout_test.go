package cmdline

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheVariableOfOtherLaunchersIsTheDefaultTimeout(t *testing.T) {
	for _, c := range []struct {
		variable, line string
		want           time.Duration
	}{{"10", "a", 10 * time.Second}, {"10", "-timeout 0 a", 0}, {"-1", "a", 0}, {"", "a", 0}} {
		t.Setenv("MPIEXEC_TIMEOUT", c.variable)
		l, err := Parse(strings.Fields(c.line))
		require.NoError(t, err)
		assert.Equal(t, c.want, l.Job.Timeout, c)
	}
	t.Setenv("MPIEXEC_TIMEOUT", "soon")
	_, err := Parse([]string{"a"})
	assert.ErrorContains(t, err, `MPIEXEC_TIMEOUT="soon": want a duration`)
}
