// Package cmdline reads gorun's command line into a job.
//
// gorun's own flags are in flags.go, and the spellings of other launchers in spellings.go. Package flag cannot read
// them: some take two values, and flags resume after a colon.
package cmdline

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/launcher"
)

// A Line is gorun's arguments, as far as they have been read.
type Line struct {
	Job      launcher.Job
	Reply    string   // unless empty, what to print in place of running a job: the help or the version
	Warnings []string // what the user should hear before the job starts

	rest    []string
	shared  launcher.Program // the Env and Dir of every program
	program launcher.Program // the one being read

	configFile string // lists the programs, unless it is empty
	inFile     bool   // its lines are being read

	// What finish needs.
	inherited        map[int][]string // by program: see inherit
	mca              []setting
	flagged          launcher.Job // the job before the settings are applied
	shell            shell
	ignored          []string
	mapping          string // the value of -map-by, without what other flags add
	quiet            bool
	mpich            bool
	perHostOrNodes   int  // the value of -N
	sharedByPosition bool // a -wdir is for all programs only because it precedes the first
}

// Parse reads the arguments that follow gorun's name.
func Parse(args []string) (*Line, error) {
	l := &Line{Job: launcher.Job{Grace: defaultGrace, HostTimeout: defaultHostTimeout, Stall: defaultStall}}
	l.inherited = map[int][]string{}
	err := l.readTimeoutVariable()
	if err == nil {
		err = l.read(args)
	}
	if err == nil && l.Reply == "" && l.configFile != "" {
		err = l.readConfigFile()
	}
	if err != nil || l.Reply != "" {
		return l, err
	}
	return l, l.finish()
}

// readTimeoutVariable takes the default limit from where Hydra and Open MPI do. A negative one is none.
func (l *Line) readTimeoutVariable() (err error) {
	const name = "MPIEXEC_TIMEOUT"
	if value := os.Getenv(name); value != "" && value[0] != '-' {
		if l.Job.Timeout, err = parseDuration(value); err != nil {
			return fmt.Errorf("%s=%q: %w", name, value, err)
		}
	}
	return nil
}

// read takes flags and programs. With a file of programs, it may end in flags.
func (l *Line) read(args []string) error {
	l.rest = args
	for more := true; more; {
		literal, err := l.readFlags()
		if err != nil || l.Reply != "" || len(l.rest) == 0 && l.configFile != "" {
			return err
		}
		if more, err = l.readProgram(literal); err != nil {
			return err
		}
	}
	return nil
}

// finish settles what depends on more than one flag.
func (l *Line) finish() error {
	if err := l.applySettings(); err != nil {
		return err
	}
	command, err := l.shell.remoteShell()
	switch {
	case err != nil:
		return err
	case command == nil && l.shell.args != nil:
		l.ignored = append(l.ignored, "the remote shell's arguments, since srun starts the agents")
	case l.Job.RemoteShell == nil:
		l.Job.RemoteShell = command
	case command != nil:
		l.ignored = append(l.ignored, "any remote shell but that of -rsh")
	}
	l.share()
	if err := l.preloadLibrary(); err != nil {
		return err
	}
	l.warnOfNodeCount()
	l.warnOfSharedFilter()
	l.warnOfLostProgram()
	if len(l.ignored) > 0 && !l.quiet {
		l.warn("ignoring what has no effect here: %s", strings.Join(l.ignored, "; "))
	}
	return nil
}

// warnOfLostProgram catches Hydra's "-profile python script.py", which would run the script by itself.
func (l *Line) warnOfLostProgram() {
	for _, file := range []string{l.Job.Profile, l.Job.Trace} {
		if file == "" || strings.Contains(file, "/") {
			continue
		}
		if _, err := exec.LookPath(file); err == nil {
			l.warn("%s is taken for the file that -profile or -trace writes, and not for the program; write ./%[1]s if you mean that", file)
		}
	}
}

func (l *Line) next() (arg string, ok bool) {
	if len(l.rest) == 0 {
		return "", false
	}
	arg, l.rest = l.rest[0], l.rest[1:]
	return arg, true
}

// readFlags reads up to a program's name, and reports whether "--" led to it.
func (l *Line) readFlags() (literal bool, err error) {
	for len(l.rest) > 0 && strings.HasPrefix(l.rest[0], "-") && l.Reply == "" {
		arg, _ := l.next()
		if arg == "--" {
			return true, nil
		}
		if err := l.readFlag(arg); err != nil {
			return false, err
		}
	}
	return false, nil
}

func (l *Line) readFlag(arg string) error {
	typed, value, hasValue := strings.Cut(arg, "=")
	name := strings.TrimPrefix(typed[1:], "-")
	f, known := find(name, l.commonFlags, l.rareFlags, l.spellings)
	switch {
	case !known:
		return l.unknown(typed, name)
	case f.set == nil:
		return fmt.Errorf("%s is %s", typed, plain(f.help))
	case hasValue:
	case f.value == "":
		value = "true"
	default:
		if value, hasValue = l.next(); !hasValue {
			return fmt.Errorf("%s needs a value: %s %s", typed, typed, f.value)
		}
	}
	if err := f.set(value); errors.Is(err, errIgnored) {
		if f.value != "" {
			typed += " " + value
		}
		l.ignored = append(l.ignored, typed)
	} else if err != nil {
		return fmt.Errorf("%s %q: %w", typed, value, err)
	}
	return nil
}

// find returns the flag of this name. It builds no more tables than it must search.
func find(name string, tables ...func() []flag) (f flag, known bool) {
	for _, table := range tables {
		for _, f := range table() {
			if slices.Contains(strings.Fields(f.names), name) {
				return f, true
			}
		}
	}
	return flag{}, false
}

func (l *Line) warn(format string, args ...any) {
	l.Warnings = append(l.Warnings, fmt.Sprintf(format, args...))
}

// readProgram reads a name and its arguments, and reports whether a colon follows.
func (l *Line) readProgram(literal bool) (more bool, err error) {
	p := l.program
	p.Args, l.rest, l.program = l.rest, nil, launcher.Program{}
	if colon := slices.Index(p.Args, ":"); colon >= 0 && !literal {
		p.Args, l.rest, more = p.Args[:colon], p.Args[colon+1:], true
	}
	hint := ""
	if len(l.Job.Programs) > 0 && !l.inFile {
		hint = ` after ":" (to pass ":" as an argument, put -- before the program)`
	}
	switch {
	case len(p.Args) == 0:
		return false, errors.New("no program to run" + hint)
	case p.Ranks == 0 && (more || len(l.Job.Programs) > 0):
		return false, fmt.Errorf("how many ranks of %s? Put -np N before it%s", p.Args[0], hint)
	case len(l.Job.Programs) == 1 && l.Job.Programs[0].Ranks == 0: // an earlier line of a file
		return false, fmt.Errorf("how many ranks of %s, which comes before this? Put -np N before it", l.Job.Programs[0].Args[0])
	}
	l.Job.Programs = append(l.Job.Programs, p)
	return more, nil
}
