package launcher

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/agent"
)

func TestRanksOfOneMachineAreNumberedThroughAllItsNames(t *testing.T) {
	job := Job{Programs: []Program{{Ranks: 8, Args: []string{"x"}}}}
	plans := job.plans(layout{hostOf: []int{0, 1, 2, 0, 3, 2, 4, 5}}, "secret")
	shareMachines(plans, []agent.Machine{{ID: "a"}, {ID: "b"}, {ID: "a"}, {ID: "a", User: 1}, {}, {}})
	var got []string
	for _, plan := range plans {
		got = append(got, fmt.Sprint(plan.Machine, plan.LocalRanks, plan.Neighbours))
	}
	assert.Equal(t, []string{"0 [0 2] 3", "1 [] 0", "0 [1 4] 3", "3 [3] 4", "4 [] 0", "5 [] 0"}, got)
}

func TestEachProgramRunsOnItsOwnChoiceOfHosts(t *testing.T) {
	write := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	x := []string{"x"}
	for want, job := range map[string]Job{
		"a b a":           {Hosts: "a", Programs: []Program{{Ranks: 1, Args: x}, {Ranks: 1, Args: x, Hosts: "b"}, {Ranks: 1, Args: x}}},
		"me@b me@b c c d": {Hostfile: write("a\nme@b\nc\n"), Hosts: "b", Programs: []Program{{Ranks: 2, Args: x}, {Ranks: 2, Args: x, Hosts: "c"}, {Ranks: 1, Args: x, Hostfile: write("d")}}},
		"a b a b":         {Hosts: "a,b", MapBy: "ppr:2:node", RankBy: "node", Programs: []Program{{Args: x}}},
		"b a":             {MapBy: "rankfile:FILE=" + write("rank 1=a\nrank 0=b"), Programs: []Program{{Args: x}}},
	} {
		l, err := job.place()
		require.NoError(t, err)
		var logins []string
		for _, host := range l.hostOf {
			logins = append(logins, l.hosts[host].Login())
		}
		assert.Equal(t, want, strings.Join(logins, " "))
		assert.Positive(t, job.Programs[0].Ranks)
	}
}
