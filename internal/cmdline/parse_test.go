package cmdline

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/remote"
)

// parse reads a line whose arguments may be quoted, outside any allocation unless the test has made one.
func parse(t *testing.T, text string) (*Line, error) {
	t.Helper()
	args, err := remote.SplitCommand(text)
	require.NoError(t, err)
	return Parse(args)
}

func accepted(t *testing.T, text string) *Line {
	t.Helper()
	l, err := parse(t, text)
	require.NoError(t, err, text)
	return l
}

// assertSame checks that two lines make the same job, with no warning.
func assertSame(t *testing.T, ours, theirs string) {
	t.Helper()
	l := accepted(t, theirs)
	assert.Equal(t, accepted(t, ours).Job, l.Job, theirs)
	assert.Empty(t, l.Warnings, theirs)
}

func assertRefused(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		_, err := parse(t, text)
		assert.ErrorContains(t, err, want, text)
	}
}

// allocate makes the environment that of a Slurm allocation, or of none if nodes is empty.
func allocate(t *testing.T, nodes, count string) {
	t.Setenv("SLURM_JOB_NODELIST", nodes)
	t.Setenv("SLURM_JOB_NUM_NODES", count)
	t.Setenv("SLURM_NNODES", count)
}

func FuzzCommandLine(f *testing.F) {
	f.Add("-np 2 -x A=b -genv C d ./a x : --n=3 -wdir / -- b : c")
	f.Add("- -genv  -timeout .")
	f.Add("0")
	f.Add("--mca btl ^tcp,sm -mca btl_tcp_if_exclude lo,a -mca mca_base_env_list A=1;B* -l -launcher ssh -env A b -mapby4 a")
	f.Fuzz(func(t *testing.T, text string) {
		line, err := Parse(strings.Split(text, " "))
		if err != nil || line.Reply != "" {
			return
		}
		require.NotEmpty(t, line.Job.Programs)
		for _, p := range line.Job.Programs {
			// A job's only program may have no -np: its hosts or its allocation then say how many.
			assert.True(t, p.Ranks > 0 || p.Ranks == 0 && len(line.Job.Programs) == 1, "%d ranks", p.Ranks)
			assert.Contains(t, text, strings.Join(p.Args, " "))
		}
	})
}
