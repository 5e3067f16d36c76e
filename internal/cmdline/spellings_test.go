package cmdline

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/gorun-mpi/gorun/launcher"
)

func TestOtherLaunchersFlagsMakeTheSameJobAsOurs(t *testing.T) {
	allocate(t, "", "")
	for theirs, ours := range map[string]string{
		"--ntasks=2 --label a": "-np 2 -tag-output a",
		"-l -n 2 a":            "-np 2 -tag-output a",
		"-prepend-rank -hostlist b,c -perhost 2 a": "-tag-output -host b,c -ppn 2 a",
		"-hosts b,c -N 2 a":                        "-host b,c -ppn 2 a",
		"-hosts 10.0.0.2 a":                        "-host 10.0.0.2 a",
		"--output TAG --do-not-launch a":           "-tag-output -dry-run a",
		"--prefix /opt --hetero-nodes -K a":        "a",
		"-gwdir /d -n 1 a : -n 1 b":                "-gwdir /d -np 1 a : -np 1 -wdir /d b",
		"-launcher ssh a":                          "-rsh ssh a",
		"-bootstrap rsh a":                         "-rsh rsh a",
		"-launcher-exec '/a b' -launcher ssh a":    `-rsh "'/a b'" a`,
	} {
		assertSame(t, ours, theirs)
	}
}

func TestEnvIsForOneProgramAndWinsOverGenv(t *testing.T) {
	programs := accepted(t, "-env A 1,2 -genv A all -n 1 a : -env B=2 -env C '' -genv D=4 -n 1 b").Job.Programs
	assert.Equal(t, []string{"A=all", "D=4", "A=1,2"}, programs[0].Env)
	assert.Equal(t, []string{"A=all", "D=4", "B=2", "C="}, programs[1].Env)
}

func TestEnvlistLimitsWhatOtherHostsInheritAndYieldsToWhatIsSet(t *testing.T) {
	t.Setenv("ONE", "1")
	t.Setenv("TWO", "2")
	assert.Equal(t, []launcher.Program{
		{Ranks: 1, Args: []string{"a"}, Env: []string{"ONE=1", "TWO=set"}, LoginEnv: true},
		{Ranks: 1, Args: []string{"b"}, Env: []string{"TWO=2", "TWO=set"}, LoginEnv: true},
		{Ranks: 1, Args: []string{"c"}, Env: []string{"TWO=set"}, LoginEnv: true},
		{Ranks: 1, Args: []string{"d"}, Env: []string{"TWO=set"}},
	}, accepted(t, "-genv TWO set -genvlist ONE,UNSET -n 1 a : -envlist TWO -n 1 b : -envnone -n 1 c : -envall -n 1 d").Job.Programs)
	assert.True(t, accepted(t, "-genvnone a").Job.Programs[0].LoginEnv)
	assertSame(t, "a", "-genvall a")
}

func TestStarPassesOnEveryVariableWithThatStart(t *testing.T) {
	t.Setenv("STAR_A", "1")
	t.Setenv("STAR_B", "2")
	assert.ElementsMatch(t, []string{"STAR_A=1", "STAR_B=2"}, accepted(t, "-x STAR_* a").Job.Programs[0].Env)
	assert.Equal(t, []string{"-x STAR_: no such variable is set"}, accepted(t, "-x STAR_ a").Warnings)
}

func TestAllThatIsIgnoredIsSaidInOneLine(t *testing.T) {
	const line = "-demux poll --mca coll ^tuned -v --prtemca state_base_verbose 5 -np 2 a"
	l := accepted(t, line)
	assert.Equal(t, []string{"ignoring what has no effect here: -demux poll; -v; --mca coll ^tuned; --mca state_base_verbose 5"}, l.Warnings)
	assert.Equal(t, accepted(t, "-np 2 a").Job, l.Job)
	assertSame(t, "-np 2 a", "--quiet "+line)
}

func TestRefusedFlagNamesTheNearestThatWeHave(t *testing.T) {
	allocate(t, "", "")
	assertRefused(t, map[string]string{
		"--enable-recovery a":               "--enable-recovery is refused: use -survive",
		"--time=10 a":                       "--time is refused: use -timeout",
		"-c 4 a":                            "launchers differ on it; use -np N",
		"-hostfiel f a":                     "unknown flag -hostfiel; the nearest is -hostfile",
		"-hots b a":                         "the nearest is -host",
		"--tag_output a":                    "the nearest is -tag-output",
		"--oversub a":                       "the nearest is -oversubscribe",
		"-NP 2 a":                           "the nearest is -np",
		"--max-restart 2 a":                 "the nearest is -max-restarts, which is refused: use -respawn",
		"-n4 a":                             "the nearest is -n 4 (as -np)",
		"-N2 a":                             "srun's count of nodes",
		"-frobnicate a":                     "unknown flag -frobnicate; -help-all lists them all",
		"- a":                               "unknown flag -; -help-all",
		"-launcher pdsh a":                  "-rsh takes any command",
		"-launcher slurm a":                 "no Slurm allocation",
		"--output=job.log a":                "use -tag-output and redirect",
		"--kill-on-bad-exit=0 a":            "cannot be turned off",
		"-hosts 2 b c a":                    "as -host a:4,b:4",
		"-rsh -np 2 b c a":                  "want a command",
		"--mca btl=tcp -np 2 a":             "a name and then a value",
		"--mca btl":                         "a name and then a value",
		"-launcher-exec -np 2 -host b a":    "want a program",
		"-env A":                            "want a value after the name",
		"--mca plm_rsh_agent nosuchshell a": "nosuchshell",
	})
}

func TestEveryFlagOfOpenMPIAndHydraIsTakenOrRefusedWithAdvice(t *testing.T) {
	const openMPI5 = `help version verbose parseable report-pid report-uri personality dvm prtemca pmixmca omca gomca tune launch-agent
		max-vm-size debug-daemons debug-daemons-file leave-session-attached tmpdir prefix noprefix allow-run-as-root
		report-child-jobs-separately xterm stop-on-exec stop-in-init stop-in-app timeout report-state-on-timeout get-stack-traces
		spawn-timeout no-aggregate-help np n c N app output stdin preload-files preload-binary s x wdir wd path show-progress pset
		hostfile machinefile default-hostfile host H fwd-environment map-by rank-by bind-to display do-not-launch runtime-options
		enable-recovery max-restarts disable-recovery continuous with-ft initial-errhandler memory-alloc-kinds display-comm
		display-comm-finalize soft arch file mca gmca xml tag-output timestamp-output output-directory output-filename
		merge-stderr-to-stdout display-devel-map display-topo report-bindings display-map display-allocation nolocal oversubscribe
		nooversubscribe use-hwthread-cpus cpu-set cpu-list bind-to-core bynode bycore byslot cpus-per-proc cpus-per-rank npernode
		pernode npersocket ppr amca am rankfile output-proctable debug stream-buffering`
	const hydra = `genv genvlist genvnone genvall f hosts rankmap configfile env envlist envnone envall launcher launcher-exec enable-x
		disable-x rmk topolib membind demux disable-auto-cleanup disable-hostname-propagation errfile-pattern gpus-per-proc hybrid-hosts
		iface info localhost nameserver order-nodes outfile-pattern pmi-port ppn prepend-pattern prepend-rank print-all-exitcodes
		profile skip-launch-node usize`
	assert.Subset(t, names(new(Line).commonFlags(), new(Line).rareFlags(), new(Line).spellings()), strings.Fields(openMPI5+" "+hydra))
}

func TestEveryFlagThatAHelpNamesExists(t *testing.T) {
	l := new(Line)
	for _, f := range append(l.spellings(), l.settings()...) {
		for _, named := range regexp.MustCompile("`-([\\w-]+)").FindAllStringSubmatch(f.help, -1) {
			other, _ := find(named[1], l.commonFlags, l.rareFlags, l.spellings)
			assert.NotNil(t, other.set, "-%s names -%s", f.names, named[1])
		}
	}
}

func TestProfileWithNoValueDoesNotOverwriteTheProgram(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, start := range map[string]string{"script": "#!/bin/sh", "linux": "\x7fELF", "mac": "\xcf\xfa\xed\xfe", "report": "rank"} {
		require.NoError(t, os.WriteFile(name, []byte(start), 0o755))
	}
	assertRefused(t, map[string]string{
		"-n 2 -profile ./script input": "would be overwritten",
		"-n 2 -trace linux input":      "would be overwritten",
		"-n 2 -trace mac input":        "would be overwritten",
	})
	assert.Empty(t, accepted(t, "-n 2 -profile report a").Warnings)
	assert.Contains(t, strings.Join(accepted(t, "-n 2 -trace env ./script").Warnings, ""), "write ./env if you mean that")
}

func TestCapitalNWarnsWhereItLooksLikeACountOfNodes(t *testing.T) {
	allocate(t, "n[1-4]", "4")
	for line, warns := range map[string]bool{
		"-N 4 -n 4 a": true, "-N 4 a": true, "-N 2 -n 16 a": true,
		"-N 4 -n 16 a": false, "-N 2 -n 8 a": false, "-N 8 a": false, "-ppn 4 -n 4 a": false, "-n 32 a": false,
	} {
		assert.Equal(t, warns, strings.Contains(strings.Join(accepted(t, line).Warnings, ""), "not srun's count of nodes"), line)
	}
}

func TestWdirThatMpirunWouldKeepToTheFirstProgramWarns(t *testing.T) {
	l := accepted(t, "-n 1 -wdir /d a : -n 1 b")
	assert.Equal(t, "/d", l.Job.Programs[1].Dir)
	assert.Contains(t, strings.Join(l.Warnings, ""), "write -gwdir for all")
	assert.Empty(t, accepted(t, "-n 1 -wdir /d a : -n 1 -wdir /e b").Warnings)
	assert.Empty(t, accepted(t, "-n 1 -wdir /d a").Warnings)
}
