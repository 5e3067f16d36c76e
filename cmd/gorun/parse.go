package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gorun-mpi/gorun/launcher"
)

// A commandLine is gorun's arguments, as far as they have been read. Package
// flag cannot read them: -genv takes two values, and flags resume after a colon.
type commandLine struct {
	job           launcher.Job
	help, version bool
	unset         []string // names that -x could not pass on

	rest    []string
	shared  launcher.Program // the Env and Dir of every program
	program launcher.Program // the one being read
}

func parse(args []string) (*commandLine, error) {
	l := &commandLine{rest: args, job: launcher.Job{Grace: defaultGrace, HostTimeout: defaultHostTimeout, Stall: defaultStall}}
	for more := true; more; {
		literal, err := l.readFlags()
		if err != nil || l.help || l.version {
			return l, err
		}
		if more, err = l.readProgram(literal); err != nil {
			return l, err
		}
	}
	for i := range l.job.Programs {
		p := &l.job.Programs[i]
		p.Env, p.Dir = slices.Concat(l.shared.Env, p.Env), cmp.Or(p.Dir, l.shared.Dir)
	}
	return l, nil
}

// scope is where -x and -wdir apply: everywhere, if they precede the first program.
func (l *commandLine) scope() *launcher.Program {
	if len(l.job.Programs) == 0 {
		return &l.shared
	}
	return &l.program
}

func (l *commandLine) next() (arg string, ok bool) {
	if len(l.rest) == 0 {
		return "", false
	}
	arg, l.rest = l.rest[0], l.rest[1:]
	return arg, true
}

// readFlags reads up to a program's name, and reports whether "--" led to it.
func (l *commandLine) readFlags() (literal bool, err error) {
	for len(l.rest) > 0 && strings.HasPrefix(l.rest[0], "-") && !l.help && !l.version {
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

func (l *commandLine) readFlag(arg string) error {
	typed, value, hasValue := strings.Cut(arg, "=")
	name := strings.TrimPrefix(typed[1:], "-")
	flags := l.flags()
	i := slices.IndexFunc(flags, func(f flag) bool { return slices.Contains(f.names, name) })
	switch {
	case i < 0:
		return fmt.Errorf("unknown flag %s", typed)
	case hasValue:
	case flags[i].value == "":
		value = "true"
	default:
		if value, hasValue = l.next(); !hasValue {
			return fmt.Errorf("%s needs a value: %s %s", typed, typed, flags[i].value)
		}
	}
	if err := flags[i].set(value); err != nil {
		return fmt.Errorf("%s %q: %w", typed, value, err)
	}
	return nil
}

// readProgram reads a name and its arguments, and reports whether a colon follows.
func (l *commandLine) readProgram(literal bool) (more bool, err error) {
	p := l.program
	p.Args, l.rest, l.program = l.rest, nil, launcher.Program{}
	if colon := slices.Index(p.Args, ":"); colon >= 0 && !literal {
		p.Args, l.rest, more = p.Args[:colon], p.Args[colon+1:], true
	}
	hint := ""
	if len(l.job.Programs) > 0 {
		hint = ` after ":" (to pass ":" as an argument, put -- before the program)`
	}
	switch {
	case len(p.Args) == 0:
		return false, errors.New("no program to run" + hint)
	case p.Ranks == 0 && (more || len(l.job.Programs) > 0):
		return false, fmt.Errorf("how many ranks of %s? Put -np N before it%s", p.Args[0], hint)
	}
	l.job.Programs = append(l.job.Programs, p)
	return more, nil
}
