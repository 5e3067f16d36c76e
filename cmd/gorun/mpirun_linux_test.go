//go:build !portable

package main

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/internal/cmdline"
	"github.com/gorun-mpi/gorun/internal/cores"
)

// scriptLines come from public job scripts, with their hosts and programs replaced. Host a is
// gorun's own, and each host has two cores. A rank is written as its host, and any cores that it is bound to.
var scriptLines = []struct{ line, ranks, variable, says string }{
	{line: "-n 2 --map-by core --bind-to core ./prog", ranks: "a:0 a:1"},
	{line: "-np 2 --map-by slot:PE=1 ./prog", ranks: "a:0 a:1"},
	{line: "-np 4 --map-by ppr:4:node --mca coll ^tuned ./prog", ranks: "a a a a", says: "gorun: warning: ignoring what has no effect here: --mca coll \\^tuned\n"},
	{line: "--hostfile hosts --rank-by node --map-by ppr:1:node:PE=2 ./prog", ranks: "a:0-1 b:0-1"},
	{line: "--report-bindings --bind-to none --map-by slot -np 4 ./prog", ranks: "a a a a", says: "(gorun: rank [0-3] on localhost is not bound\n){4}"},
	{line: "-np 4 -npernode 2 --bind-to numa --map-by ppr:2:node -hostfile hosts ./prog", ranks: "a:0-1 a:0-1 b:0-1 b:0-1"},
	{line: "--hostfile hosts -n 4 --bind-to CORE ./prog", ranks: "a:0 a:1 b:0 b:1"},
	{line: "-np 4 -machinefile hosts -mca btl tcp,self,sm ./prog", ranks: "a a b b", variable: "GORUN_TRANSPORTS=self,shm,tcp"},
	{line: "-np 2 --hostfile hosts --mca btl_tcp_if_include eth0 --hetero-nodes --use-hwthread-cpus --prefix /opt ./prog", ranks: "a a", variable: "GORUN_IFACE=ip:eth0"},
	{line: "-np 2 --bynode --nooversubscribe --bind-to-core -x LD_PRELOAD ./prog", ranks: "a:0 a:1", variable: "LD_PRELOAD=:"},
	{line: "-n 1 -host a ./prog : -n 1 -host b ./prog", ranks: "a b"},
	{line: "-f hosts -n 1 -env KMP_AFFINITY verbose,scatter ./prog", ranks: "a", variable: "KMP_AFFINITY=verbose,scatter"},
	{line: "-l -launcher ssh -f hosts -n 2 ./prog", ranks: "a a"},
	{line: "-f hosts -configfile programs", ranks: "a a b"},
	{line: "-np 2 -nolocal -machinefile hosts ./prog", ranks: "b b"},
	{line: "-rankfile ranks ./prog", ranks: "b:0-1 a:1"},
}

// A scriptFolder is the current directory, with the files that scriptLines name.
type scriptFolder struct {
	hosts map[string]string // the real names of a and b
	cpus  map[string]string // the kernel's list for "0", "1" and "0-1"
}

func newScriptFolder(t *testing.T) scriptFolder {
	first, second := twoCores(t)
	here, err := os.Hostname()
	require.NoError(t, err)
	both := slices.Concat(cores.Available().Topology().Split(cores.Core)[:2]...)
	t.Chdir(t.TempDir())
	t.Setenv("LD_PRELOAD", ":") // a list of no libraries
	for name, text := range map[string]string{
		"hosts":    here + " slots=2\nhost2 slots=2\n",
		"ranks":    "rank 0=host2 slot=0-1\nrank 1=" + here + " slot=1\n",
		"programs": "-n 1 ./prog\n-n 2 ./prog\n",
	} {
		require.NoError(t, os.WriteFile(name, []byte(text), 0o644))
	}
	return scriptFolder{map[string]string{"a": here, "b": "host2"}, map[string]string{"0": first, "1": second, "0-1": cores.FormatList(both.Numbers())}}
}

func (f scriptFolder) args(line string) []string {
	return strings.Fields(strings.NewReplacer("-host a", "-host "+f.hosts["a"], "-host b", "-host "+f.hosts["b"]).Replace(line))
}

func (f scriptFolder) gorun(t *testing.T, line string) *job {
	return command(t, "taskset", append([]string{"-c", f.cpus["0-1"], gorunPath}, f.args(line)...)...)
}

func TestLinesOfJobScriptsPlaceRanksAsTheirLaunchersDo(t *testing.T) {
	f := newScriptFolder(t)
	for _, c := range scriptLines {
		want := "^"
		for rank, place := range strings.Fields(c.ranks) {
			host, bound, isBound := strings.Cut(place, ":")
			name := regexp.QuoteMeta(f.hosts[host])
			if host == "a" {
				name += "|localhost"
			}
			if want += fmt.Sprintf(`rank %d on (%s): \./prog`, rank, name); isBound {
				want += ", bound to CPUs? " + f.cpus[bound] + " .*"
			}
			want += "\n"
		}
		r := f.gorun(t, "-dry-run -report-bindings "+c.line).run()
		assert.Zero(t, r.status, "%s: %s", c.line, r.stderr)
		assert.Regexp(t, want+"$", r.stdout, c.line)

		l, err := cmdline.Parse(f.args(c.line))
		require.NoError(t, err)
		assert.Equal(t, strings.HasPrefix(c.line, "-l "), l.Job.TagOutput, c.line)
		if c.variable != "" {
			assert.Contains(t, append(l.Job.Programs[0].Env,
				"GORUN_TRANSPORTS="+strings.Join(l.Job.Transports, ","), "GORUN_IFACE="+strings.Join(l.Job.Interfaces, ",")), c.variable)
		}
	}
}
