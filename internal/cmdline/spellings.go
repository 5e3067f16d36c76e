package cmdline

import (
	"cmp"
	"errors"
	"os"
	"strconv"
	"strings"
)

// spellings are the flags of Open MPI, Hydra, Intel MPI and srun. A row with no action is refused, and its help names
// the nearest that gorun has. docs/mpirun.md has the same rows in the same words.
func (l *Line) spellings() []flag {
	return []flag{
		// Ranks and hosts
		{"n ntasks", "N", "as `-np`", l.as("np")},
		{"H hostlist machine machines machinelist", "LIST", "as `-host`", l.as("host")},
		{"hosts", "LIST", "as `-host`, but MS-MPI's count of hosts is refused", l.setHostsButNoCount},
		{"f machinefile", "FILE", "as `-hostfile`", l.as("hostfile")},
		{"configfile app", "FILE", "read the programs from this file, one a line", l.setConfigFile},

		// Mapping and binding
		{"npernode perhost grr ntasks-per-node", "N", "as `-ppn`", l.as("ppn")},
		{"N", "N", "as `-ppn`, with a warning if it looks like srun's count of nodes", l.setRanksPerHostButNotNodes},
		{"map-by mapby", "HOW", "deal ranks out by `slot`, `node`, `socket`, `numa`, `core`, `hwthread` or `ppr:N:WHAT`", l.setMapping},
		{"rank-by rankby", "HOW", "number them by `slot`, `node`, `fill`, `span`, `socket`, `numa`, `core` or `hwthread`", l.setRanking},
		{"bind-to bindto", "WHAT", "as `-bind`", l.as("bind")},
		{"rankfile rf", "FILE", "place and bind each rank as this file says", l.setRankfile},
		{"report-bindings", "", "say to which processors each rank is bound", into(&l.Job.ReportBindings, parseSwitch)},
		{"byslot", "", "as `-map-by slot`", l.short("map-by", "slot")},
		{"bynode rr", "", "as `-map-by node`", l.short("map-by", "node")},
		{"bycore", "", "as `-map-by core`", l.short("map-by", "core")},
		{"bysocket", "", "as `-map-by socket`", l.short("map-by", "socket")},
		{"pernode", "", "as `-map-by ppr:1:node`", l.short("map-by", "ppr:1:node")},
		{"npersocket", "N", "as `-map-by ppr:N:socket`", l.mapByCount("ppr:%d:socket")},
		{"cpus-per-proc cpus-per-rank", "N", "as `-map-by :PE=N`", l.mapByCount(":PE=%d")},
		{"use-hwthread-cpus", "", "count hardware threads in place of cores", l.short("map-by", ":HWTCPUS")},
		{"nolocal skip-launch-node", "", "run no rank on this host", l.short("map-by", ":NOLOCAL")},
		{"nooversubscribe", "", "refuse to give a host more ranks than it has slots", l.short("map-by", ":NOOVERSUBSCRIBE")},
		{"oversubscribe", "", "let `PE=N` share cores; more ranks than slots are always allowed", l.short("map-by", ":OVERSUBSCRIBE")},
		{"bind-to-core", "", "as `-bind core`", l.short("bind", "core")},
		{"bind-to-socket", "", "as `-bind socket`", l.short("bind", "socket")},
		{"bind-to-none", "", "as `-bind none`", l.short("bind", "none")},

		// Environment and directory
		{"env", "NAME VALUE", "set a variable for the ranks of this program", l.setVariable(&l.program)},
		{"genv", "NAME VALUE", "set a variable for the ranks of every program", l.setVariable(&l.shared)},
		{"envlist", "NAMES", "of gorun's variables, give this program only these on other hosts", l.inheritList(len(l.Job.Programs))},
		{"envnone", "", "the same, with none but those that start with `GORUN_`", l.inherit(len(l.Job.Programs), []string{})},
		{"envall", "", "the same, with all, which is the default", l.inherit(len(l.Job.Programs), nil)},
		{"genvlist", "NAMES", "as `-envlist`, for each program that has none of those three", l.inheritList(everyProgram)},
		{"genvnone", "", "as `-envnone`, likewise", l.inherit(everyProgram, []string{})},
		{"genvall", "", "as `-envall`, likewise", l.inherit(everyProgram, nil)},
		{"wd", "DIR", "as `-wdir`", l.as("wdir")},
		{"gwdir chdir", "DIR", "run every program in this directory", into(&l.shared.Dir, parseDirectory)},

		// Input and output
		{"l prepend-rank label", "", "as `-tag-output`", l.as("tag-output")},
		{"output", "tag", "as `-tag-output`; other values are refused", l.setOutput},
		{"q quiet", "", "do not say what is ignored", into(&l.quiet, parseSwitch)},
		{"do-not-launch", "", "as `-dry-run`", l.as("dry-run")},
		{"V", "", "as `-version`", l.as("version")},

		// Reaching hosts, and settings
		{"launcher bootstrap", "NAME", "reach hosts by `ssh`, `rsh` or `slurm`, or with `fork` run all here", l.setLauncher},
		{"launcher-exec bootstrap-exec", "PATH", "run this program in place of ssh", into(&l.shell.command, parseProgram)},
		{"mca gmca omca gomca prtemca pmixmca", "NAME VALUE", "apply the setting if it has a meaning here, or else ignore it", l.setMCA},

		// What gorun does anyway
		{"allow-run-as-root", "", "nothing: it is always allowed", nothing},
		{"prefix launch-agent", "PATH", "nothing: gorun copies itself to each host, and passes on its `PATH`", nothing},
		{"noprefix preload-binary", "", "nothing: gorun copies itself and the program where a host lacks them", always},
		{"hetero-nodes", "", "nothing: each host looks at its own cores", always},
		{"disable-x", "", "nothing: X is never forwarded", always},
		{"enable-auto-cleanup disable-recovery kill-on-bad-exit K", "", "nothing: the first failure ends the job", always},
		{"ordered-output", "", "nothing: output is merged by whole lines", always},
		{"report-state-on-timeout", "", "nothing: a timeout says where each rank stood", always},

		// Tuning and diagnostics, which change no result
		{"v verbose d debug debug-devel debug-daemons debug-daemons-file leave-session-attached", "", "ignored", ignored},
		{"display-map display-devel-map display-allocation print-rank-map", "", "ignored; `-dry-run` shows where ranks would run", ignored},
		{"display-comm display-comm-finalize show-progress print-all-exitcodes get-stack-traces", "", "ignored", ignored},
		{"enable-hostname-propagation disable-hostname-propagation fwd-mpirun-port no-aggregate-help", "", "ignored", ignored},
		{"pmi-port p parseable parsable report-child-jobs-separately", "", "ignored", ignored},
		{"display demux rmk topolib localhost usize membind memory-alloc-kinds", "VALUE", "ignored", ignored},
		{"tmpdir max-vm-size spawn-timeout stream-buffering personality mpi", "VALUE", "ignored", ignored},

		// Refused
		{"c", "", "refused: launchers differ on it; use `-np N` for ranks, or `-map-by slot:PE=N` for each rank's cores", nil},
		{"s", "", "refused: launchers differ on it; use `-stdin` for input, and nothing to copy or to oversubscribe", nil},
		{"cpus-per-task", "", "refused: use `-map-by slot:PE=N`", nil},
		{"cpu-bind binding affinity", "", "refused: use `-bind-to`", nil},
		{"m distribution order-nodes", "", "refused: use `-map-by`, and list the hosts in the order that you want", nil},
		{"cpu-set cpu-list slot-list", "", "refused: use `-rankfile`, or start gorun under `taskset`", nil},
		{"ppr", "", "refused: use `-map-by ppr:N:WHAT`", nil},
		{"rankmap", "", "refused: use `-rankfile`", nil},
		{"w nodelist nodes exclude default-hostfile add-host add-hostfile", "", "refused: name the hosts with `-host` or `-hostfile`", nil},
		{"soft arch pset", "", "refused: use `-np` and `-host`", nil},
		{"file multi-prog", "", "refused: use `-configfile`", nil},
		{"g gpus-per-proc gpu-subdevs-per-proc gpus gpus-per-task gres", "", "refused: ask the batch system for GPUs, or choose one by `GORUN_LOCAL_RANK`", nil},
		{"export genvexcl envexcl genvuser envuser fwd-environment", "", "refused: use `-x` or `-genvlist`", nil},
		{"path gpath", "", "refused: give the program's path, or use `-x PATH=...`", nil},
		{"hybrid-hosts set-cwd-to-session-dir preload-files", "", "refused: gorun copies only the program; use `-wdir` for a directory that each host has", nil},
		{"i input", "", "refused: use `-stdin`, or redirect gorun's input", nil},
		{"o e error outfile errfile outfile-pattern errfile-pattern output-filename output-directory output-from", "", "refused: use `-tag-output`, and redirect gorun's output", nil},
		{"prepend-pattern timestamp-output xml xterm", "", "refused: use `-tag-output`", nil},
		{"merge-stderr-to-stdout", "", "refused: put `2>&1` after the command", nil},
		{"t time", "", "refused: use `-timeout`, for which a bare number is seconds", nil},
		{"disable-auto-cleanup enable-recovery with-ft continuous no-kill initial-errhandler", "", "refused: use `-survive`", nil},
		{"max-restarts", "", "refused: use `-respawn`", nil},
		{"runtime-options", "", "refused: use `-timeout`, `-survive`, `-respawn` or `-dry-run`", nil},
		{"ompi-server nameserver dvm report-uri", "", "refused: use `-open` and `-join`", nil},
		{"tune am amca", "", "refused: give each setting with `-mca`", nil},
		{"enable-x", "", "refused: pass on a display that the hosts can reach with `-x DISPLAY`", nil},
		{"stop-on-exec stop-in-init stop-in-app output-proctable report-pid gdb", "", "refused: use `-stall` to find a hang, or start each rank under a debugger", nil},
		{"info display-topo", "", "refused: run `gorun info`", nil},
	}
}

// as returns the action of another flag.
func (l *Line) as(name string) func(string) error {
	return func(value string) error {
		f, _ := find(name, l.commonFlags, l.rareFlags, l.spellings)
		return f.set(value)
	}
}

func nothing(string) error { return nil }

// always is the action of a switch that asks for what gorun does anyway.
func always(value string) error {
	on, err := parseSwitch(value)
	if err == nil && !on {
		return errors.New("it cannot be turned off")
	}
	return err
}

// errIgnored is no failure: it puts a flag in the one line that says what is ignored.
var errIgnored = errors.New("ignored")

func ignored(string) error { return errIgnored }

// setHostsButNoCount keeps MS-MPI's "-hosts 2 a b ./prog" from running the program a on the host 2.
func (l *Line) setHostsButNoCount(value string) error {
	if _, err := strconv.Atoi(value); err == nil {
		return errors.New("want a list of hosts, and not their number; write MS-MPI's -hosts 2 a 4 b 4 as -host a:4,b:4")
	}
	list, _ := l.hostScope()
	return addHosts(list, value)
}

func (l *Line) setRanksPerHostButNotNodes(value string) error {
	l.perHostOrNodes, _ = strconv.Atoi(value)
	return l.as("ppn")(value)
}

// warnOfNodeCount speaks up when -N fits srun's meaning better than mpirun's, and the two would place ranks differently.
func (l *Line) warnOfNodeCount() {
	n, ranks := l.perHostOrNodes, 0
	nodes, _ := strconv.Atoi(cmp.Or(os.Getenv("SLURM_JOB_NUM_NODES"), os.Getenv("SLURM_NNODES")))
	for _, p := range l.Job.Programs {
		ranks += p.Ranks
	}
	if n > 0 && n <= nodes && nodes > 1 && (ranks > n*nodes || n == nodes && ranks != n*nodes) {
		l.warn("-N %d gives each host %[1]d slots, and is not srun's count of nodes; write -ppn %[1]d if you mean that", n)
	}
}

func (l *Line) setOutput(value string) error {
	if !strings.EqualFold(value, "tag") {
		return errors.New("want tag; for a file, use -tag-output and redirect gorun's output")
	}
	l.Job.TagOutput = true
	return nil
}
