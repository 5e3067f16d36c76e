package cmdline

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOldSpellingsOfPlacementMeanTheNewOnes(t *testing.T) {
	for old, current := range map[string]string{
		"--bynode --nooversubscribe --bind-to-core a": "--map-by node:NOOVERSUBSCRIBE --bind-to core a",
		"--use-hwthread-cpus -nolocal --bysocket a":   "--map-by socket:HWTCPUS:NOLOCAL a",
		"-cpus-per-proc 4 -npersocket 2 a":            "--map-by ppr:2:socket:PE=4 a",
		"-pernode -bind-to-none a":                    "--mapby ppr:1:node --bindto none a",
		"-bind core -bind none -rf ranks a":           "-bind none -rankfile ranks a",
		"-map-by node -n 1 a : -map-by NODE -n 1 b":   "-map-by node -n 1 a : -n 1 b",
	} {
		assertSame(t, current, old)
	}
}

func TestHostsAfterAColonAreThatProgramsAlone(t *testing.T) {
	job := accepted(t, "-n 1 -host a p : -n 1 -host b -host c:2 -f file q : -n 1 r").Job
	assert.Equal(t, []string{"a", "", "b,c:2", ""}, []string{job.Hosts, job.Programs[0].Hosts, job.Programs[1].Hosts, job.Programs[2].Hosts})
	assert.Equal(t, []string{"", "file"}, []string{job.Hostfile, job.Programs[1].Hostfile})
}

func TestFilterThatLaterProgramsInheritGetsAWarning(t *testing.T) {
	assert.Len(t, accepted(t, "-f file -n 1 -host a p : -n 8 q").Warnings, 1)
	assert.Empty(t, accepted(t, "-f file -n 1 -host a p : -n 8 -f file q").Warnings)
	assert.Empty(t, accepted(t, "-allow-run-as-root=false -host a,b -n 1 p : -n 8 q").Warnings)
}

func TestNoPlacementIsDroppedInSilence(t *testing.T) {
	assertRefused(t, map[string]string{
		"--map-by l3cache a":                `--map-by "l3cache": gorun cannot map by "l3cache"`,
		"--map-by= a":                       "want a value",
		"--bind-to board a":                 `cannot bind to "board"`,
		"--rank-by -np 2 a":                 `cannot rank by "-np"`,
		"--bynode --map-by socket a":        "already mapped by node",
		"--rank-by node --rank-by slot a":   "already ranked by node",
		"-n 1 a : -n 1 --map-by socket b":   "put it before the first program",
		"-n 1 a : -n 1 --rank-by node b":    "put it before the first program",
		"-n 1 a : -n 1 --cpus-per-proc 2 b": "put it before the first program",
		"-npersocket 1:core a":              "want a number",
	})
	assert.Equal(t, []string{"the binding to core holds for every program, though it follows a colon"}, accepted(t, "-n 1 a : -n 1 -bind core b").Warnings)
}
